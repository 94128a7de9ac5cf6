package seckill;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A lock and its oldest holder.
 *
 * @param token null while the lock is only kept after its release
 * @param ttl what is left of the lease
 * @param watchdog how much longer the server renews it by itself
 */
public record LockInfo(boolean shared, long holders, long waiters, @Nullable String token, long fence,
    Duration ttl, long entries, @Nullable Duration watchdog) {

  static LockInfo of(Reply map) {
    if (!"lock".equals(map.field("type").text())) {
      throw new SeckillException("WRONGTYPE the key is not a lock", null);
    }
    return new LockInfo(
        "shared".equals(map.field("mode").text()),
        map.field("holders").number(),
        map.field("waiters").number(),
        map.field("token").orNull(Reply::text),
        map.field("fence").number(),
        map.field("ttl").duration(),
        map.field("entries").number(),
        map.field("watchdog").orNull(Reply::duration));
  }
}
