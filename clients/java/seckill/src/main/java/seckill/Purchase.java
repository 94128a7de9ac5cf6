package seckill;

import java.time.Duration;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Who buys, and on what terms: {@code Purchase.by("ann").order("o1")}. Each method gives a changed copy. */
public final class Purchase {
  private static final Purchase ANONYMOUS = new Purchase(null, null, null, null, false, null, List.of());

  private record Guard(String key, String token) {}

  private final @Nullable String buyer;
  private final @Nullable String order;
  private final @Nullable String data;
  private final @Nullable Long holdMs;
  private final boolean queues;
  private final @Nullable Guard guard;
  /** The arguments that choose its seats. */
  private final List<Object> choice;

  private Purchase(@Nullable String buyer, @Nullable String order, @Nullable String data, @Nullable Long holdMs,
      boolean queues, @Nullable Guard guard, List<Object> choice) {
    this.buyer = buyer;
    this.order = order;
    this.data = data;
    this.holdMs = holdMs;
    this.queues = queues;
    this.guard = guard;
    this.choice = choice;
  }

  /** A purchase that counts against this buyer's limit. */
  public static Purchase by(String buyer) {
    return new Purchase(Checks.id("a buyer", buyer), null, null, null, false, null, List.of());
  }

  /** A purchase with no buyer, which a sale with a limit rejects. */
  public static Purchase anonymous() {
    return ANONYMOUS;
  }

  /** Names the order, so that a second click is the same purchase. Without it, each call makes a random id. */
  public Purchase order(String id) {
    return new Purchase(buyer, Checks.id("an order id", id), data, holdMs, queues, guard, choice);
  }

  /** Stores up to 1,024 bytes of your own with the order and in its events. */
  public Purchase data(String text) {
    return new Purchase(buyer, order, Checks.text("data", text, 1024), holdMs, queues, guard, choice);
  }

  /** Holds the units this long, in place of the sale's own hold. Zero sells them at once. */
  public Purchase hold(Duration length) {
    return new Purchase(buyer, order, data, Checks.millis("a hold", length, 0), queues, guard, choice);
  }

  /** Joins the waiting list if the sale is sold out. A cart cannot. */
  public Purchase orQueue() {
    return new Purchase(buyer, order, data, holdMs, true, guard, choice);
  }

  /** Buys only if {@link Lease#token} holds that lock now. A cart cannot. */
  public Purchase whileHolding(String lockKey, String token) {
    var held = new Guard(lockKey, Checks.id("a token", token));
    return new Purchase(buyer, order, data, holdMs, queues, held, choice);
  }

  /** Buys these seats or none. In a cart they are the first sale's. */
  public Purchase pick(List<String> seats) {
    Checks.number("the number of seats", seats.size(), 1, 1024);
    return new Purchase(buyer, order, data, holdMs, queues, guard, Options.counted("PICK", seats));
  }

  /** Buys seats that are side by side in one row, in place of any {@link #pick}. */
  public Purchase together() {
    return new Purchase(buyer, order, data, holdMs, queues, guard, List.of("TOGETHER"));
  }

  String orderOrNew() {
    return order == null ? UUID.randomUUID().toString() : order;
  }

  @Nullable Long holdMs() {
    return holdMs;
  }

  boolean queues() {
    return queues;
  }

  boolean needsLock() {
    return guard != null;
  }

  boolean fitsBatch() {
    return guard == null && choice.isEmpty();
  }

  /** As the options of DECR or MDECR. */
  Request addTo(Request request, String id) {
    request.with("ORDER", id).option("BUYER", buyer).option("HOLD", holdMs).option("DATA", data);
    request.flag("QUEUE", queues).with(choice.toArray());
    return guard == null ? request : request.with("LOCK", guard.key, guard.token);
  }

  /** As its four arguments of BATCH, in wire format. */
  String batchArguments(String id, long quantity) {
    var wire = new StringBuilder(128);
    Request.appendArgument(wire, Long.toString(quantity));
    Request.appendArgument(wire, buyer == null ? "" : buyer);
    Request.appendArgument(wire, id);
    return Request.appendArgument(wire, data == null ? "" : data).toString();
  }
}
