package seckill.bench;

import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.redisson.api.RLock;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.params.SetParams;

/** A way to take a lock. All have the same fixed lease, so none pays for a watchdog. */
interface Mutex {
  long LEASE_MS = 60_000;

  /** Waits for the lock, and gives the action that releases it. */
  Runnable acquire(Jedis jedis);

  static Mutex blocking(String key) {
    String lease = Long.toString(LEASE_MS);
    return jedis -> {
      String token = newToken();
      Object grant = jedis.sendCommand(Seckill.LOCK, key, lease, "TOKEN", token, "BLOCK", "0");
      Samples.check(grant != null, "LOCK gave up");
      return () -> checkReleased(jedis.sendCommand(Seckill.UNLOCK, key, token));
    };
  }

  /** Retries after a millisecond or two, at random so that the threads do not move in step. */
  static Mutex polling(String key, String unlockSha) {
    SetParams ifFree = SetParams.setParams().nx().px(LEASE_MS);
    return jedis -> {
      String token = newToken();
      while (jedis.set(key, token, ifFree) == null) {
        LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(1_000_000, 2_000_000));
      }
      return () -> checkReleased(jedis.evalsha(unlockSha, List.of(key), List.of(token)));
    };
  }

  static Mutex redisson(RLock lock) {
    return jedis -> {
      lock.lock(LEASE_MS, TimeUnit.MILLISECONDS);
      return lock::unlock;
    };
  }

  private static String newToken() {
    return Long.toHexString(ThreadLocalRandom.current().nextLong());
  }

  private static void checkReleased(Object reply) {
    Samples.check(Long.valueOf(1).equals(reply), "the lock was lost before its release");
  }
}
