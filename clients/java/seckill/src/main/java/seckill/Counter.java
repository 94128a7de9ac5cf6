package seckill;

import java.time.Duration;

/** A plain integer string that counts stock. It has no orders, so taking from it is not safe to repeat. */
public final class Counter {
  private final String key;
  private final Sender sender;

  Counter(String key, Sender sender) {
    Checks.utf8Length(key);
    this.key = key;
    this.sender = sender;
  }

  /** This counter, with another time limit for each call. */
  public Counter within(Duration timeout) {
    return new Counter(key, sender.within(Checks.nanos("a timeout", timeout)));
  }

  /**
   * Takes all of {@code quantity} or nothing.
   *
   * @throws UnknownOutcomeException if the reply was lost. It is never resent, since that could take twice.
   */
  public Outcome.Taken take(long quantity) {
    var request = Request.on("SECKILL.DECR", key).with(Checks.number("a quantity", quantity, 1, Checks.MAX_NUMBER));
    var call = sender.call(key, () -> request, key,
        reply -> new Outcome.Taken(reply.at(0).status(), reply.at(1).number(), reply.at(2).number()));
    call.resend = Call.Resend.UNLESS_MADE;
    return sender.start("SECKILL.DECR", call).await();
  }
}
