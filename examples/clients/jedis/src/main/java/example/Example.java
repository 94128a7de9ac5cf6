package example;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeoutException;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.UnifiedJedis;

/** Buys a unit and works under a lock, with Jedis. Usage: Example HOST PORT [cluster]. */
public final class Example {
  private static final long LEASE_MS = 30_000;
  private static final Duration WAIT = Duration.ofSeconds(15);

  /** Work under a lock. It runs renew at least once a lease, which throws if the lock is lost. */
  @FunctionalInterface
  interface Work {
    void run(long fence, Runnable renew);
  }

  private Example() {}

  /** Naming the key routes the command in a cluster. */
  static CommandArguments command(String name, String key, Object... args) {
    return new CommandArguments(() -> name.getBytes(UTF_8)).key(key).addObjects(args);
  }

  /** Gives the status. The order id makes a resend harmless, so OK is a win even if nothing was taken. */
  static String buy(UnifiedJedis jedis, String sale, String buyer, String order) {
    var decr = command("SECKILL.DECR", sale, 1, "BUYER", buyer, "ORDER", order);
    var reply = (List<?>) jedis.executeCommand(decr);
    return new String((byte[]) reply.get(0), UTF_8);
  }

  /** Waits for the lock and runs the work. */
  static void withLock(UnifiedJedis jedis, String key, Duration wait, Work work)
      throws InterruptedException, TimeoutException {
    // Our own token, so that a resent LOCK does not wait for itself.
    var token = UUID.randomUUID().toString();
    Runnable renew =
        () -> {
          if ((Long) jedis.executeCommand(command("SECKILL.RENEW", key, token, LEASE_MS)) == 0) {
            throw new IllegalStateException(key + " was lost");
          }
        };
    try {
      work.run(acquire(jedis, key, token, wait), renew);
      renew.run(); // Shows that the lock was held to the end.
    } finally {
      // Also when LOCK failed, since it may have been granted.
      jedis.executeCommand(command("SECKILL.UNLOCK", key, token));
    }
  }

  /** Polls: BLOCK would ignore an interrupt, and keep a pooled connection that the holder needs. */
  private static long acquire(UnifiedJedis jedis, String key, String token, Duration wait)
      throws InterruptedException, TimeoutException {
    var end = System.nanoTime() + wait.toNanos();
    do {
      var grant = (List<?>) jedis.executeCommand(command("SECKILL.LOCK", key, LEASE_MS, "TOKEN", token));
      if (grant != null) {
        return (Long) grant.get(1);
      }
      Thread.sleep(ThreadLocalRandom.current().nextLong(20, 100));
    } while (System.nanoTime() - end < 0);
    throw new TimeoutException(key + " stayed busy");
  }

  /** Runs the example. */
  public static void main(String[] args) throws InterruptedException, TimeoutException {
    var address = new HostAndPort(args[0], Integer.parseInt(args[1]));
    var cluster = args.length > 2 && args[2].equals("cluster");
    try (var jedis = cluster ? RedisClusterClient.create(address) : RedisClient.create(address)) {
      System.out.println("purchase: " + buy(jedis, "sale:phone", "buyer-1", "order-1"));
      withLock(jedis, "lock:invoice", WAIT, (fence, renew) -> System.out.println("fence: " + fence));
    }
  }
}
