package seckill;

import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One change of an order.
 *
 * @param entry its place in the stream
 * @param order null for a purchase that a raw command made without an order id
 * @param quantity the order's units after the change
 * @param deadline when a hold ends
 * @param delta by how much an amendment changed the quantity
 * @param id that amendment's id
 * @param noRestock whether the units given back were {@link Returned#LOST}
 * @param from the state before, for an amendment and for an order that was queued or expired
 * @param units the order's seats or codes
 * @param deliveries how often it has come, counting this time
 */
public record Event(Id entry, Kind kind, String sale, @Nullable String order, @Nullable String buyer, long quantity,
    Instant at, @Nullable Instant deadline, @Nullable String data, long delta, @Nullable String id,
    boolean noRestock, Order.@Nullable State from, List<String> units, String stream, long deliveries) {

  /** What happened. */
  public enum Kind { QUEUED, HELD, EXTENDED, AMENDED, SOLD, CANCELLED, EXPIRED, REFUNDED }

  /** A stream entry's id. Of two events, the later has the greater. */
  public record Id(long millis, long sequence) implements Comparable<Id> {
    private static final Comparator<Id> ORDER = Comparator.comparingLong(Id::millis).thenComparingLong(Id::sequence);

    static Id of(Reply id) {
      var parts = id.text().split("-");
      return new Id(Long.parseLong(parts[0]), Long.parseLong(parts[1]));
    }

    @Override
    public int compareTo(Id other) {
      return ORDER.compare(this, other);
    }

    @Override
    public String toString() {
      return millis + "-" + sequence;
    }
  }

  /** The order's state after this event. */
  public Order.State state() {
    return switch (kind) {
      case EXTENDED -> Order.State.HELD;
      case AMENDED -> from;
      default -> Order.State.valueOf(kind.name());
    };
  }

  static Event of(String stream, Reply entry, long deliveries) {
    var map = entry.at(1);
    if (map.field("event").isNil()) {
      throw new IllegalArgumentException("the entry is not a sale's event: it has no field \"event\"");
    }
    var units = map.field("units");
    return new Event(
        Id.of(entry.at(0)),
        map.field("event").constant(Kind.class),
        map.field("sale").text(),
        map.field("order").orNull(Reply::text),
        map.field("buyer").orNull(Reply::text),
        map.field("quantity").number(),
        map.field("at").time(),
        map.field("deadline").orNull(Reply::time),
        map.field("data").orNull(Reply::text),
        map.field("delta").number(),
        map.field("id").orNull(Reply::text),
        map.field("norestock").number() == 1,
        map.field("from").orNull(state -> state.constant(Order.State.class)),
        units.isNil() || units.text().isEmpty() ? List.of() : List.of(units.text().split("\n")),
        stream,
        deliveries);
  }
}
