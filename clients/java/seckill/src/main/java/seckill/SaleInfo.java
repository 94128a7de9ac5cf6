package seckill;

import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A sale's totals and {@link SaleSettings}, as SECKILL.INFO names them.
 *
 * @param stock the sum of the available, held and sold units
 * @param queue the orders on the waiting list
 * @param queued their units
 * @param backlog events that wait for the stream
 * @param commitment the SHA-256 of the draw's seed, in hex
 * @param seed that seed, once the draw is made
 * @param now the server's clock
 * @param kind null unless its units have names
 * @param renews when the limit's next period begins
 */
public record SaleInfo(State state, long stock, long available, long held, long sold, long lost, long shortfall,
    long orders, long buyers, long queue, long queued, long backlog, boolean paused, @Nullable Long version,
    @Nullable Long limit, @Nullable Instant start, @Nullable Instant end, @Nullable Duration hold,
    @Nullable Duration late, @Nullable Duration retain, @Nullable String stream, @Nullable Long maxQueue,
    @Nullable String commitment, @Nullable String seed, Instant now, @Nullable Kind kind, @Nullable Duration period,
    @Nullable Instant renews) {

  /** Whether a sale takes purchases, or why not. */
  public enum State { NOTSTARTED, OPEN, PAUSED, ENDED }

  /** What a sale's named units are. */
  public enum Kind { SEATS, CODES }

  static SaleInfo of(Reply map) {
    if (!"sale".equals(map.field("type").text())) {
      throw new SeckillException("WRONGTYPE the key is not a sale", null);
    }
    return new SaleInfo(
        map.field("state").constant(State.class),
        map.field("stock").number(),
        map.field("available").number(),
        map.field("held").number(),
        map.field("sold").number(),
        map.field("lost").number(),
        map.field("shortfall").number(),
        map.field("orders").number(),
        map.field("buyers").number(),
        map.field("queue").number(),
        map.field("queued").number(),
        map.field("backlog").number(),
        map.field("paused").number() == 1,
        map.field("version").orNull(Reply::number),
        map.field("limit").orNull(Reply::number),
        map.field("start").orNull(Reply::time),
        map.field("end").orNull(Reply::time),
        map.field("hold").orNull(Reply::duration),
        map.field("late").orNull(Reply::duration),
        map.field("retain").orNull(Reply::duration),
        map.field("stream").orNull(Reply::text),
        map.field("maxqueue").orNull(Reply::number),
        map.field("commitment").orNull(Reply::text),
        map.field("seed").orNull(Reply::text),
        map.field("now").time(),
        map.field("kind").orNull(kind -> kind.constant(Kind.class)),
        map.field("period").orNull(Reply::duration),
        map.field("renews").orNull(Reply::time));
  }
}
