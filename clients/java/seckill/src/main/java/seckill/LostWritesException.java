package seckill;

/**
 * The server may have lost writes, so it refuses this call until it is sure of its data again. The call changed
 * nothing. The message names the way out.
 */
public final class LostWritesException extends SeckillException {
  private static final long serialVersionUID = 1;

  LostWritesException(String message, Throwable cause) {
    super(message, cause);
  }
}
