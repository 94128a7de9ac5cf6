package seckill.bench;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.redisson.api.RLock;
import redis.clients.jedis.Jedis;

/** A way to take a lock. All have the same fixed lease, so none pays for a watchdog. */
interface Mutex {
  long LEASE_MS = 60_000;

  /** Waits for the lock, and gives the action that releases it. */
  Runnable acquire(Jedis jedis);

  /** Takes the lock, checks who else holds it, lets it go, and gives how long it waited. */
  default long hold(Jedis jedis, BooleanSupplier hasRightCompany) {
    long start = System.nanoTime();
    Runnable release = acquire(jedis);
    try {
      long waited = System.nanoTime() - start;
      Samples.check(hasRightCompany.getAsBoolean(), "too many threads hold the lock");
      return waited;
    } finally {
      release.run();
    }
  }

  static Mutex blocking(String key) {
    return module(List.of(key), List.of());
  }

  static Mutex shared(String key, int max) {
    return module(List.of(key), List.of("SHARED", Integer.toString(max)));
  }

  static Mutex several(List<String> keys) {
    return module(keys, List.of());
  }

  private static Mutex module(List<String> keys, List<String> options) {
    boolean isOne = keys.size() == 1;
    List<String> head = new ArrayList<>(keys);
    if (!isOne) {
      head.add(0, Integer.toString(keys.size()));
    }
    String lease = Long.toString(LEASE_MS);
    return jedis -> {
      String token = newToken();
      String[] lock = join(head, List.of(lease, "TOKEN", token, "BLOCK", "0"), options);
      Object grant = jedis.sendCommand(isOne ? Seckill.LOCK : Seckill.MLOCK, lock);
      Samples.check(grant != null, "LOCK gave up");
      String[] unlock = join(head, List.of(token), List.of());
      return () ->
          checkReleased(
              jedis.sendCommand(isOne ? Seckill.UNLOCK : Seckill.MUNLOCK, unlock), keys.size());
    };
  }

  private static String[] join(List<String> head, List<String> middle, List<String> tail) {
    List<String> all = new ArrayList<>(head);
    all.addAll(middle);
    all.addAll(tail);
    return all.toArray(String[]::new);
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

  private static void checkReleased(Object reply, long keys) {
    Samples.check(Long.valueOf(keys).equals(reply), "the lock was lost before its release");
  }
}
