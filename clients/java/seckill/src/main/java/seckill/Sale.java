package seckill;

import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One sale. Every write is resent until it is answered or {@link Seckill.Builder#timeout} has passed. An interrupt
 * ends the wait early, with the same exceptions as the timeout, and stays set on the thread.
 */
public final class Sale {
  private final String key;
  private final Link link;
  private final Merger merger;

  Sale(String key, Link link, Merger merger) {
    Checks.utf8Length(key);
    this.key = key;
    this.link = link;
    this.merger = merger;
  }

  /** Creates the sale, or leaves it untouched and gives false if it exists, perhaps by a try that was resent. */
  public boolean create(long stock, SaleSettings settings) {
    return link.write(settings.addTo(request("CREATE").with(stock)), key).number() == 1;
  }

  /** Changes the settings that are named. */
  public void alter(SaleSettings settings) {
    link.write(settings.addTo(request("ALTER")), key);
  }

  /** Adds units, or withdraws them if {@code delta} is negative, once for each {@code id}. */
  public Outcome.Restocked restock(long delta, String id) {
    var reply = link.write(request("RESTOCK").with(delta, Checks.id("a restock id", id)), id);
    return new Outcome.Restocked(reply.at(0).status(), reply.at(1).number(), reply.at(2).number());
  }

  /** Sets all that the sale has had to sell, sold and lost units included. {@code version} must rise. */
  public Outcome.Counted setStock(long total, long version) {
    var reply = link.write(request("SETSTOCK").with(total, version), Long.toString(version));
    return new Outcome.Counted(reply.at(0).status(), reply.at(1).number(), reply.at(2).number());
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
    var reply = link.write(request("EXTEND", order).with(Checks.millis("an extension", time, 1)), order);
    return new Outcome.Extended(reply.at(0).status(), reply.at(1).orNull(Reply::time));
  }

  /** Changes an order's quantity, once for each {@code id}. For a sold order, it is a partial refund. */
  public Outcome.Amended amend(String order, long delta, String id, Returned units) {
    var request = request("AMEND", order).with(delta, Checks.id("an amendment id", id));
    var reply = link.write(units.addTo(request), order);
    return new Outcome.Amended(reply.at(0).status(), reply.at(1).number(), reply.at(2).number());
  }

  /** The sale's totals and settings, if it exists. */
  public Optional<SaleInfo> info() {
    return Optional.ofNullable(link.read(request("INFO")).orNull(SaleInfo::of));
  }

  /** An order, if the sale knows it. */
  public Optional<Order> order(String id) {
    return Optional.ofNullable(link.read(request("ORDER", id)).orNull(Order::of));
  }

  /** A buyer's totals and newest orders, if the sale knows the buyer. */
  public Optional<Buyer> buyer(String id) {
    return Optional.ofNullable(link.read(request("BUYER").with(Checks.id("a buyer", id))).orNull(Buyer::of));
  }

  /** All orders, oldest first, fetched a page at a time as the stream is read. */
  public Stream<Order> orders() {
    return scan(null);
  }

  /** As {@link #orders()}, but only those in this state. */
  public Stream<Order> orders(Order.State state) {
    return scan(state.name());
  }

  private Call<Outcome.Bought> start(Purchase purchase, long quantity) {
    Checks.number("a quantity", quantity, 1, Checks.MAX_NUMBER);
    if (!purchase.needsLock()) {
      return merger.buy(key, purchase, quantity);
    }
    var order = purchase.orderOrNew();
    var request = purchase.addTo(request("DECR").with(quantity), order);
    return link.call(request, order, reply -> Outcome.Bought.of(order, reply));
  }

  private Outcome.Settled settle(Request request, String order) {
    var reply = link.write(request, order);
    return new Outcome.Settled(reply.at(0).status(), reply.at(1).number());
  }

  private Stream<Order> scan(@Nullable String state) {
    return Stream.iterate(page("0", state), Objects::nonNull, page -> next(page, state))
        .flatMap(page -> page.at(1).items().stream())
        .map(Order::of);
  }

  private @Nullable Reply next(Reply page, @Nullable String state) {
    var cursor = page.at(0).text();
    return "0".equals(cursor) ? null : page(cursor, state);
  }

  private Reply page(String cursor, @Nullable String state) {
    return link.read(request("SCAN").with(cursor, "COUNT", 500).option("STATE", state));
  }

  private Request request(String command) {
    return Request.on("SECKILL." + command, key);
  }

  private Request request(String command, String order) {
    return request(command).with(Checks.id("an order id", order));
  }
}
