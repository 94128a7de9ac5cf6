package seckill;

import java.util.List;

/** A lock was lost, or could not be shown to be held. Another holder may have had it since. */
public final class LockLostException extends SeckillException {
  private static final long serialVersionUID = 1;

  LockLostException(List<String> keys, long fence) {
    super("lost the lock on " + keys + " with fence " + fence, null);
  }
}
