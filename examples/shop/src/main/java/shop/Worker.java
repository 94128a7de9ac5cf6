package shop;

import java.util.List;
import java.util.Locale;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.CommandLineRunner;
import org.springframework.context.annotation.Profile;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Component;
import seckill.Event;
import seckill.EventReader;
import seckill.Order;
import seckill.Seckill;

/** Copies the sales' events to PostgreSQL. A crash can repeat events, but not lose them. */
@Component
@Profile("worker")
class Worker implements CommandLineRunner {
  // Only a newer event changes a row, which makes a repeated or a late one harmless.
  private static final String UPSERT =
      """
      INSERT INTO orders (sale, id, buyer, quantity, state, deadline_ms, data, entry_ms, entry_seq)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (sale, id) DO UPDATE
      SET quantity = excluded.quantity, state = excluded.state, deadline_ms = excluded.deadline_ms,
          entry_ms = excluded.entry_ms, entry_seq = excluded.entry_seq
      WHERE (orders.entry_ms, orders.entry_seq) < (excluded.entry_ms, excluded.entry_seq)
      """;
  // Only an order's first events have the quantity that was asked for, and they too may come late.
  private static final String SET_ORDERED = "UPDATE orders SET ordered = ? WHERE sale = ? AND id = ?";

  private final EventReader reader;
  private final JdbcTemplate database;

  Worker(Seckill seckill, JdbcTemplate database, Settings settings, @Value("${shop.worker:worker-1}") String name) {
    this.reader = seckill.events(settings.stream(), "database", name).trimming();
    this.database = database;
  }

  @Override
  public void run(String... args) throws InterruptedException {
    reader.runInBatches(this::store);
  }

  private void store(List<Event> events) {
    database.batchUpdate(UPSERT, events.stream().map(Worker::row).toList());
    database.batchUpdate(SET_ORDERED, events.stream()
        .filter(event -> event.kind() == Event.Kind.QUEUED || event.kind() == Event.Kind.HELD)
        .map(event -> new Object[] {event.quantity(), event.sale(), event.order()})
        .toList());
  }

  private static Object[] row(Event event) {
    return new Object[] {
      event.sale(),
      event.order(),
      event.buyer(),
      event.quantity(),
      event.state().name().toLowerCase(Locale.ROOT),
      event.state() == Order.State.HELD ? event.deadline().toEpochMilli() : null,
      event.data(),
      event.entry().millis(),
      event.entry().sequence()
    };
  }
}
