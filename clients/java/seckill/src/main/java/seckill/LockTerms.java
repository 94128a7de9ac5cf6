package seckill;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What a lock asks of the server, and the commands that say so.
 *
 * @param sharedMax null for an exclusive lock, and 0 for any number of holders
 * @param longestMs for how long after the grant it is renewed: 0 for not at all, and Long.MAX_VALUE for ever
 * @param onLost null to interrupt the thread that took the lock
 */
record LockTerms(List<String> keys, long ttlMs, @Nullable Integer sharedMax, long longestMs,
    @Nullable Consumer<Lease> onLost) {

  boolean isShared() {
    return sharedMax != null;
  }

  boolean renews() {
    return longestMs > 0;
  }

  long ttlNanos() {
    return MILLISECONDS.toNanos(ttlMs);
  }

  Request lock(String token) {
    return request("LOCK").with(ttlMs, "TOKEN", token).option("SHARED", sharedMax);
  }

  Request unlock(String token, @Nullable String entry) {
    return request("UNLOCK").with(token).option("ENTRY", entry);
  }

  Request renew(String token, long ms) {
    return request("RENEW").with(token, ms);
  }

  /**
   * Has the server renew for one more lease by itself. That is a margin for a holder that stalls, and no more,
   * since a frozen process keeps its connection open. It never reaches past the longest time.
   */
  Request watched(Request request, long heldNanos) {
    long ms = Math.min(ttlMs, longestMs - NANOSECONDS.toMillis(heldNanos + 999_999));
    return ms > 0 ? request.with("WATCHDOG", ms) : request;
  }

  private Request request(String verb) {
    return keys.size() == 1 ? Request.on("SECKILL." + verb, keys.get(0)) : Request.onAll("SECKILL.M" + verb, keys);
  }
}
