package seckill;

import org.jspecify.annotations.Nullable;

/** A failure. Unless it is a subclass that says otherwise, the call changed nothing. */
public class SeckillException extends RuntimeException {
  private static final long serialVersionUID = 1;

  SeckillException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
