package seckill;

import org.jspecify.annotations.Nullable;

/** No server could take the call in time. It changed nothing, and may be tried again. */
public final class UnavailableException extends SeckillException {
  private static final long serialVersionUID = 1;

  UnavailableException(String reason, @Nullable Throwable cause) {
    super("no server took the call: " + reason, cause);
  }
}
