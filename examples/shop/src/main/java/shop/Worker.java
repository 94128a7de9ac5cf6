package shop;

import java.time.Duration;
import java.util.List;
import org.springframework.boot.CommandLineRunner;
import org.springframework.context.annotation.DependsOn;
import org.springframework.context.annotation.Profile;
import org.springframework.data.redis.connection.stream.Consumer;
import org.springframework.data.redis.connection.stream.MapRecord;
import org.springframework.data.redis.connection.stream.ReadOffset;
import org.springframework.data.redis.connection.stream.RecordId;
import org.springframework.data.redis.connection.stream.StreamOffset;
import org.springframework.data.redis.connection.stream.StreamReadOptions;
import org.springframework.data.redis.core.StreamOperations;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Component;

/**
 * Copies the sale's events to PostgreSQL. An entry is acknowledged only after its row is committed, so a
 * crash can repeat entries but not lose them. Any failure ends the process, for its supervisor to restart.
 */
@Component
@Profile("worker")
@DependsOn("sale")
class Worker implements CommandLineRunner {
  private static final String GROUP = "database";
  // The name stays the same across restarts, since unacknowledged entries belong to it.
  private static final Consumer CONSUMER = Consumer.from(GROUP, "worker-1");
  private static final StreamReadOptions BATCH =
      StreamReadOptions.empty().count(100).block(Duration.ofSeconds(2));

  // Only a newer entry changes a row, which makes a repeated one harmless.
  private static final String UPSERT =
      """
      INSERT INTO orders (sale, id, buyer, quantity, state, entry_ms, entry_seq)
      VALUES (?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (sale, id) DO UPDATE
      SET state = excluded.state, entry_ms = excluded.entry_ms, entry_seq = excluded.entry_seq
      WHERE (orders.entry_ms, orders.entry_seq) < (excluded.entry_ms, excluded.entry_seq)
      """;

  private final StreamOperations<String, String, String> streams;
  private final JdbcTemplate database;
  private final String stream;

  Worker(StringRedisTemplate redis, JdbcTemplate database, Settings settings) {
    this.streams = redis.opsForStream();
    this.database = database;
    this.stream = settings.stream();
  }

  @Override
  public void run(String... args) {
    if (streams.groups(stream).stream().noneMatch(group -> group.groupName().equals(GROUP))) {
      streams.createGroup(stream, ReadOffset.from("0"), GROUP);
    }
    while (true) {
      // Unacknowledged entries come first. A crash leaves them, and so does a read whose reply was lost.
      var entries = read(ReadOffset.from("0"));
      if (entries.isEmpty()) {
        entries = read(ReadOffset.lastConsumed());
      }
      if (!entries.isEmpty()) {
        store(entries);
      }
    }
  }

  @SuppressWarnings("unchecked") // read() takes generic varargs.
  private List<MapRecord<String, String, String>> read(ReadOffset offset) {
    return streams.read(CONSUMER, BATCH, StreamOffset.create(stream, offset));
  }

  private void store(List<MapRecord<String, String, String>> entries) {
    database.batchUpdate(UPSERT, entries.stream().map(Worker::row).toList());
    var ids = entries.stream().map(MapRecord::getId).toArray(RecordId[]::new);
    streams.acknowledge(stream, GROUP, ids);
    // No other group reads this stream, so it need not keep them.
    streams.delete(stream, ids);
  }

  private static Object[] row(MapRecord<String, String, String> entry) {
    var fields = entry.getValue();
    var event = fields.get("event");
    return new Object[] {
      fields.get("sale"),
      fields.get("order"),
      fields.get("buyer"),
      Long.valueOf(fields.get("quantity")),
      event.equals("extended") ? "held" : event,
      entry.getId().getTimestamp(),
      entry.getId().getSequence()
    };
  }
}
