package seckill;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An order, or one line of a cart.
 *
 * @param quantity its units, after any amendments
 * @param ordered the units that were first asked for
 * @param deadline when its hold ends
 * @param late until when it can be confirmed although it has expired
 * @param position its place on the waiting list, from 1; null before a draw
 * @param units its seats or codes
 */
public record Order(String id, State state, @Nullable String buyer, long quantity, long ordered, Instant created,
    @Nullable Instant deadline, @Nullable Instant late, @Nullable Long position, @Nullable String data,
    List<String> units) {

  /** Where an order is in its life. */
  public enum State { QUEUED, HELD, SOLD, CANCELLED, EXPIRED, REFUNDED }

  static Order of(Reply map) {
    return new Order(
        map.field("order").text(),
        map.field("state").constant(State.class),
        map.field("buyer").orNull(Reply::text),
        map.field("quantity").number(),
        map.field("ordered").number(),
        map.field("created").time(),
        map.field("deadline").orNull(Reply::time),
        map.field("late").orNull(Reply::time),
        map.field("position").orNull(Reply::number),
        map.field("data").orNull(Reply::text),
        map.field("units").texts());
  }
}
