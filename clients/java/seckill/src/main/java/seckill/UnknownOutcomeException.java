package seckill;

import org.jspecify.annotations.Nullable;

/** A write may or may not have been made. It is not a refusal: repeat it with the same id to find out. */
public final class UnknownOutcomeException extends SeckillException {
  private static final long serialVersionUID = 1;

  private final String id;

  UnknownOutcomeException(String id, String reason, @Nullable Throwable cause) {
    super("the outcome for " + id + " is unknown: " + reason, cause);
    this.id = id;
  }

  /** The order id. A write that has none gives its restock id, version or token, or else its key. */
  public String id() {
    return id;
  }
}
