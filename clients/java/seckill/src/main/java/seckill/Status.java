package seckill;

/** What a write of a sale came to. Only {@link #OK} means that it is done, now or by an earlier try. */
public enum Status {
  /** Done. */
  OK,
  /** The order is on the waiting list. */
  QUEUED,
  /** Too few units are available. */
  SOLDOUT,
  /** A unit that was picked is not free. */
  TAKEN,
  /** The buyer's limit would be passed. */
  LIMIT,
  /** The waiting list is full. */
  FULL,
  /** The sale has not started. */
  NOTSTARTED,
  /** The sale has ended. */
  ENDED,
  /** The sale is paused. */
  PAUSED,
  /** The sale or the order is unknown. */
  NOTFOUND,
  /** The id has been used with other arguments. */
  CONFLICT,
  /** The token does not hold the lock that the purchase names. */
  NOTOWNER,
  /** The order is sold. */
  SOLD,
  /** The order is cancelled. */
  CANCELLED,
  /** The order has expired. */
  EXPIRED,
  /** The order is refunded. */
  REFUNDED,
  /** An amendment would give back more units than the order has. */
  EXCEEDED,
  /** The sale has a stock count with a higher version, or the order is past the imported state. */
  STALE
}
