package example;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeoutException;
import java.util.function.LongConsumer;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.UnifiedJedis;

/** Buys a unit and works under a lock, with Jedis. Usage: Example HOST PORT [cluster]. */
public final class Example {
  private static final long LEASE_MS = 30_000;
  private static final long WAIT_MS = 30_000;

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

  /** Waits for the lock and runs the work with its fence. */
  static void withLock(UnifiedJedis jedis, String key, LongConsumer work) throws TimeoutException {
    // Our own token, so that a resent LOCK does not wait for itself.
    var token = UUID.randomUUID().toString();
    // Without blocking(), the socket timeout of 2 seconds would cut the wait short.
    var lock = command("SECKILL.LOCK", key, LEASE_MS, "TOKEN", token, "BLOCK", WAIT_MS).blocking();
    var grant = (List<?>) jedis.executeCommand(lock);
    if (grant == null) {
      throw new TimeoutException(key + " stayed busy");
    }
    try {
      work.accept((Long) grant.get(1));
    } finally {
      jedis.executeCommand(command("SECKILL.UNLOCK", key, token));
    }
  }

  /** Runs the example. */
  public static void main(String[] args) throws TimeoutException {
    var address = new HostAndPort(args[0], Integer.parseInt(args[1]));
    var cluster = args.length > 2 && args[2].equals("cluster");
    try (var jedis = cluster ? RedisClusterClient.create(address) : RedisClient.create(address)) {
      System.out.println("purchase: " + buy(jedis, "sale:phone", "buyer-1", "order-1"));
      withLock(jedis, "lock:invoice", fence -> System.out.println("fence: " + fence));
    }
  }
}
