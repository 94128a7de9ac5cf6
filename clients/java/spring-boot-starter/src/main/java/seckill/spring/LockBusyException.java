package seckill.spring;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A {@link Locked} method did not run, because its wait for the lock ended or was interrupted. */
public final class LockBusyException extends RuntimeException {
  private static final long serialVersionUID = 1;

  LockBusyException(List<String> keys, @Nullable InterruptedException cause) {
    super("did not get the lock on " + keys, cause);
  }
}
