package seckill;

/** Hears how calls end, for metrics. It runs on Lettuce's I/O thread, so it must neither block nor throw. */
@FunctionalInterface
public interface StatusListener {
  /**
   * Is called once for each write that answers with a {@link Status}, each wait for a lock, and each lock that is lost.
   *
   * @param command the server's command in lower case and without its prefix, such as "decr" or "lock"
   * @param status a {@link Status}; OK, BUSY or LOST for a lock; or UNKNOWN, UNAVAILABLE, LOSTWRITES or ERROR
   */
  void ended(String command, String status);
}
