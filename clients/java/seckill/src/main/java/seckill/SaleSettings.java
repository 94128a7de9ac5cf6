package seckill;

import java.time.Duration;
import java.time.Instant;
import java.util.List;

/**
 * A sale's settings: {@code SaleSettings.none().limit(1)}. Each method gives a changed copy. In
 * {@link Sale#alter}, 0, {@link Duration#ZERO}, {@link Instant#EPOCH} or "" removes that setting.
 */
public final class SaleSettings {
  private final Options arguments;

  private SaleSettings(Options arguments) {
    this.arguments = arguments;
  }

  /** Settings that name nothing yet. */
  public static SaleSettings none() {
    return new SaleSettings(Options.NONE);
  }

  /** The most units that one buyer may have. */
  public SaleSettings limit(long units) {
    return set("LIMIT", Checks.number("a limit", units, 0, Checks.MAX_NUMBER));
  }

  /** When purchases start, by the server's clock. */
  public SaleSettings start(Instant time) {
    return set("START", time.toEpochMilli());
  }

  /** When purchases end, by the server's clock. */
  public SaleSettings end(Instant time) {
    return set("END", time.toEpochMilli());
  }

  /** How long a purchase holds its units until it is confirmed. */
  public SaleSettings hold(Duration length) {
    return set("HOLD", Checks.millis("a hold", length, 0));
  }

  /** How long after its deadline an expired hold can still be confirmed, if the units are there. */
  public SaleSettings late(Duration window) {
    return set("LATE", Checks.millis("a late window", window, 0));
  }

  /** How long an unchanged order or restock id is remembered. */
  public SaleSettings retain(Duration time) {
    return set("RETAIN", Checks.millis("a time to retain", time, 0));
  }

  /** The stream that gets the sale's events. */
  public SaleSettings stream(String key) {
    return set("STREAM", key);
  }

  /** The most orders on the waiting list. */
  public SaleSettings maxQueue(long orders) {
    return set("MAXQUEUE", Checks.number("a queue's length", orders, 0, Checks.MAX_NUMBER));
  }

  /** Stops purchases, or lets them go on. */
  public SaleSettings paused(boolean isPaused) {
    return put("PAUSE", isPaused ? "PAUSE" : "RESUME");
  }

  /** Draws lots among the orders that queue before the start. It needs a limit and a start, and is final. */
  public SaleSettings draw() {
    return put("DRAW", "DRAW");
  }

  /** Gives every unit a name, which {@link Sale#addUnits} adds. It is only for a new sale, whose stock must be 0. */
  public SaleSettings kind(SaleInfo.Kind kind) {
    return put("KIND", kind.name());
  }

  /** Renews the {@link #limit} in periods of this length, of which one begins at {@code from}. Only for a new sale. */
  public SaleSettings period(Duration length, Instant from) {
    return put("PERIOD", "PERIOD", Checks.millis("a period", length, 1), from.toEpochMilli());
  }

  Request addTo(Request request) {
    return arguments.addTo(request);
  }

  private SaleSettings set(String keyword, Object value) {
    return put(keyword, keyword, value);
  }

  private SaleSettings put(String setting, Object... words) {
    return new SaleSettings(arguments.put(setting, List.of(words)));
  }
}
