package seckill;

import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One sale. Every write is resent until it is answered or {@link Seckill.Builder#timeout} has passed. An interrupt
 * ends the wait early, with the same exceptions as the timeout, and stays set on the thread.
 */
public final class Sale {
  private final String key;
  private final Sender sender;

  Sale(String key, Sender sender) {
    Checks.utf8Length(key);
    this.key = key;
    this.sender = sender;
  }

  /** This sale, with another time limit for each call: {@code sale.within(limit).buy(purchase, 1)}. */
  public Sale within(Duration timeout) {
    return new Sale(key, sender.within(Checks.nanos("a timeout", timeout)));
  }

  /** Creates the sale, or leaves it untouched and gives false if it exists, perhaps by a try that was resent. */
  public boolean create(long stock, SaleSettings settings) {
    return sender.write(settings.addTo(request("CREATE").with(stock)), key).await().number() == 1;
  }

  /** Changes the settings that are named. */
  public void alter(SaleSettings settings) {
    sender.write(settings.addTo(request("ALTER")), key).await();
  }

  /** Adds units, or withdraws them if {@code delta} is negative, once for each {@code id}. */
  public Outcome.Restocked restock(long delta, String id) {
    return sender.change(request("RESTOCK").with(delta, Checks.id("a restock id", id)), id, Outcome.Restocked::of);
  }

  /** Appends 1 to 4,096 codes, or one row of seats, once for each {@code id}. Earlier units are sold first. */
  public Outcome.Restocked addUnits(String id, List<String> names) {
    Checks.number("the number of units", names.size(), 1, 4096);
    var request = request("ADDUNITS").with(Checks.id("an id", id)).with(Options.counted("UNITS", names).toArray());
    return sender.change(request, id, Outcome.Restocked::of);
  }

  /** Sets all that the sale has had to sell, sold and lost units included. {@code version} must rise. */
  public Outcome.Counted setStock(long total, long version) {
    return sender.change(request("SETSTOCK").with(total, version), Long.toString(version), Outcome.Counted::of);
  }

  /** Makes an order what your database says it is, to repair a sale. It sends no event, and is safe to repeat. */
  public Outcome.Counted importOrder(Imported order) {
    return sender.change(order.addTo(request("IMPORT")), order.id, Outcome.Counted::of);
  }

  /** Takes all of {@code quantity} or nothing. Concurrent purchases travel in one command, and stand alone. */
  public Outcome.Bought buy(Purchase purchase, long quantity) {
    return start(purchase, quantity).await();
  }

  /**
   * As {@link #buy}. The future usually completes on Lettuce's I/O thread, so do not block in its callbacks.
   * Cancelling it stops further tries, but one that was sent may still succeed.
   */
  public CompletableFuture<Outcome.Bought> buyAsync(Purchase purchase, long quantity) {
    return start(purchase, quantity);
  }

  /** Turns a held order into a sold one. */
  public Outcome.Settled confirm(String order) {
    return settle(request("CONFIRM", order), order);
  }

  /** As {@link #confirm}, with a future like {@link #buyAsync}'s. */
  public CompletableFuture<Outcome.Settled> confirmAsync(String order) {
    var request = request("CONFIRM", order);
    return sender.start(request.name.text(), sender.call(key, () -> request, order, Outcome.Settled::of));
  }

  /** Cancels a held or queued order. It never undoes a sold one. */
  public Outcome.Settled cancel(String order) {
    return settle(request("CANCEL", order), order);
  }

  /** Refunds a whole order. */
  public Outcome.Settled refund(String order, Returned units) {
    return settle(units.addTo(request("REFUND", order)), order);
  }

  /** Keeps an order held until at least {@code time} from now. */
  public Outcome.Extended extend(String order, Duration time) {
    return sender.change(request("EXTEND", order).with(Checks.millis("an extension", time, 1)), order,
        reply -> new Outcome.Extended(reply.at(0).status(), reply.at(1).orNull(Reply::time)));
  }

  /** Changes an order's quantity, once for each {@code id}. For a sold order, it is a partial refund. */
  public Outcome.Amended amend(String order, long delta, String id, Returned units) {
    return amend(order, delta, id, units, List.of());
  }

  /** Gives back the seats in {@code drop} and takes those in {@code pick}, in one step and once for each {@code id}. */
  public Outcome.Amended swap(String order, List<String> drop, List<String> pick, String id, Returned units) {
    var seats = Options.counted("DROP", drop);
    seats.addAll(Options.counted("PICK", pick));
    return amend(order, pick.size() - drop.size(), id, units, seats);
  }

  /** The sale's totals and settings, if it exists. */
  public Optional<SaleInfo> info() {
    return Optional.ofNullable(sender.read(request("INFO")).orNull(SaleInfo::of));
  }

  /** An order, if the sale knows it. */
  public Optional<Order> order(String id) {
    return Optional.ofNullable(sender.read(request("ORDER", id)).orNull(Order::of));
  }

  /** A buyer's totals and newest orders, if the sale knows the buyer. */
  public Optional<Buyer> buyer(String id) {
    return Optional.ofNullable(sender.read(request("BUYER").with(Checks.id("a buyer", id))).orNull(Buyer::of));
  }

  /** All orders, oldest first, fetched a page at a time as the stream is read. */
  public Stream<Order> orders() {
    return pages("SCAN", null).map(Order::of);
  }

  /** As {@link #orders()}, but only those in this state. */
  public Stream<Order> orders(Order.State state) {
    return pages("SCAN", state.name()).map(Order::of);
  }

  /** All seats or codes in the order they were added, fetched a page at a time as the stream is read. */
  public Stream<Unit> units() {
    return pages("UNITS", null).map(Unit::of);
  }

  /** A bit for each seat, in the order of {@link #units} and highest bit first. It is set if the seat is free. */
  public Optional<byte[]> seatMap() {
    return Optional.ofNullable(sender.read(request("SEATMAP")).orNull(Reply::bytes));
  }

  private Call<Outcome.Bought> start(Purchase purchase, long quantity) {
    Checks.number("a quantity", quantity, 1, Checks.MAX_NUMBER);
    var order = purchase.orderOrNew();
    var alone = purchase.fitsBatch() ? null : purchase.addTo(request("DECR").with(quantity), order);
    var call = sender.call(key, () -> alone, order, reply -> Outcome.Bought.of(order, reply));
    if (alone == null) {
      var terms = new Flight.Terms(key, purchase.holdMs(), purchase.queues());
      call.share = new Flight.Share(terms, purchase.batchArguments(order, quantity));
    }
    return sender.start("SECKILL.DECR", call);
  }

  private Outcome.Settled settle(Request request, String order) {
    return sender.change(request, order, Outcome.Settled::of);
  }

  private Outcome.Amended amend(String order, long delta, String id, Returned units, List<Object> seats) {
    var request = request("AMEND", order).with(delta, Checks.id("an amendment id", id)).with(seats.toArray());
    return sender.change(units.addTo(request), order,
        reply -> new Outcome.Amended(reply.at(0).status(), reply.at(1).number(), reply.at(2).number()));
  }

  private Stream<Reply> pages(String command, @Nullable String state) {
    Function<String, Reply> from =
        cursor -> sender.read(request(command).with(cursor, "COUNT", 500).option("STATE", state));
    UnaryOperator<Reply> next = page -> "0".equals(page.at(0).text()) ? null : from.apply(page.at(0).text());
    return Stream.iterate(from.apply("0"), Objects::nonNull, next).flatMap(page -> page.at(1).items().stream());
  }

  private Request request(String command) {
    return Request.on("SECKILL." + command, key);
  }

  private Request request(String command, String order) {
    return request(command).with(Checks.id("an order id", order));
  }
}
