package seckill;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The answer to a write. Go by its status: a write that was resent may answer as a repeat, which moves 0 units.
 * In a cart's answer, {@code refusedBy} is the key that refused. {@code names} are the order's seats or codes.
 */
public sealed interface Outcome {
  /** What the write came to. */
  Status status();

  /** Whether the status is {@link Status#OK}. */
  default boolean isOk() {
    return status() == Status.OK;
  }

  /** A purchase from one sale. {@code order} is the caller's id, or the one that was made for it. */
  record Bought(Status status, String order, long available, long taken, List<String> names) implements Outcome {
    static Bought of(String order, Reply reply) {
      return new Bought(reply.at(0).status(), order, reply.at(1).number(), reply.at(2).number(), reply.at(3).texts());
    }
  }

  /** Units taken from a plain counter. */
  record Taken(Status status, long available, long taken) implements Outcome {}

  /** An order confirmed, cancelled or refunded. */
  record Settled(Status status, long units) implements Outcome {
    static Settled of(Reply reply) {
      return new Settled(reply.at(0).status(), reply.at(1).number());
    }
  }

  /** A hold made longer. */
  record Extended(Status status, @Nullable Instant deadline) implements Outcome {}

  /** An order changed: it now has {@code quantity}, and {@code units} moved. */
  record Amended(Status status, long quantity, long units) implements Outcome {}

  /** Stock added or withdrawn. */
  record Restocked(Status status, long available, long added) implements Outcome {
    static Restocked of(Reply reply) {
      return new Restocked(reply.at(0).status(), reply.at(1).number(), reply.at(2).number());
    }
  }

  /** A stock count or an imported order. {@code shortfall} is how many more units are promised than exist. */
  record Counted(Status status, long available, long shortfall) implements Outcome {
    static Counted of(Reply reply) {
      return new Counted(reply.at(0).status(), reply.at(1).number(), reply.at(2).number());
    }
  }

  /** A cart bought, settled or amended. {@code units} is the sum over its lines. */
  record CartChanged(Status status, String order, @Nullable String refusedBy, long units, List<String> names)
      implements Outcome {}

  /** A cart's holds made longer. {@code deadline} is the earliest. */
  record CartExtended(Status status, @Nullable String refusedBy, @Nullable Instant deadline) implements Outcome {}
}
