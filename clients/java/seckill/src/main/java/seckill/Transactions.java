package seckill;

/** Ties locks to a framework's transactions. The Spring Boot starter provides it for Spring's. */
@FunctionalInterface
public interface Transactions {
  /**
   * Joins the calling thread's transaction, or gives false if it has none.
   *
   * @param beforeCommit throws if the transaction must roll back
   * @param afterEnd runs after the commit or the rollback
   */
  boolean join(Runnable beforeCommit, Runnable afterEnd);
}
