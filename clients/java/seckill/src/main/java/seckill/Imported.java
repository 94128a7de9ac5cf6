package seckill;

import java.time.Instant;
import java.util.List;
import java.util.Locale;

/**
 * An order as your database has it, for {@link Sale#importOrder}:
 * {@code Imported.order("o1", Order.State.SOLD, 2).buyer("ann")}. Each method gives a changed copy.
 */
public final class Imported {
  final String id;
  private final Order.State state;
  private final long quantity;
  private final Options options;

  private Imported(String id, Order.State state, long quantity, Options options) {
    this.id = id;
    this.state = state;
    this.quantity = quantity;
    this.options = options;
  }

  /** An order in any state but queued. One that is held needs a {@link #deadline}. */
  public static Imported order(String id, Order.State state, long quantity) {
    return new Imported(Checks.id("an order id", id), state, quantity, Options.NONE);
  }

  /** Whose it is. */
  public Imported buyer(String buyer) {
    return with(options.set("BUYER", Checks.id("a buyer", buyer)));
  }

  /** When its hold ends. */
  public Imported deadline(Instant time) {
    return with(options.set("DEADLINE", time.toEpochMilli()));
  }

  /** The units that were first asked for, if it has been amended, so that a resent purchase is still a repeat. */
  public Imported ordered(long units) {
    return with(options.set("ORDERED", units));
  }

  /** The purchase's own data. */
  public Imported data(String text) {
    return with(options.set("DATA", Checks.text("data", text, 1024)));
  }

  /** Its seats or codes. */
  public Imported units(List<String> names) {
    return with(options.put("PICK", Options.counted("PICK", names)));
  }

  Request addTo(Request request) {
    return options.addTo(request.with(id, state.name().toLowerCase(Locale.ROOT), quantity));
  }

  private Imported with(Options changed) {
    return new Imported(id, state, quantity, changed);
  }
}
