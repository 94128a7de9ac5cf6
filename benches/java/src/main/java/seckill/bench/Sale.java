package seckill.bench;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;
import java.util.function.LongSupplier;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.Pipeline;
import redis.clients.jedis.Protocol.Command;
import redis.clients.jedis.util.SafeEncoder;

/** For each way, a sale with ample stock and one with none. They take their buyers in turns. */
final class Sale {
  private static final long AMPLE = 100_000_000;

  /** A sale. {@code buy} takes a new buyer's id, and tells whether that buyer got a unit. */
  record Way(String name, long stock, BiPredicate<Jedis, String> buy, LongSupplier orders) {}

  private final Crowd crowd;
  private final AtomicLong buyers = new AtomicLong();

  Sale(Crowd crowd) {
    this.crowd = crowd;
  }

  void measure(int rounds, int roundMs) throws InterruptedException, SQLException {
    try (Database database = new Database(crowd)) {
      List<Way> ways = new ArrayList<>();
      for (long stock : List.of(AMPLE, 0L)) {
        String phase = stock > 0 ? "-selling" : "-sold-out";
        ways.add(module("module" + phase, stock));
        ways.add(lua("lua" + phase, stock));
        ways.add(database.open("postgresql" + phase, stock));
        ways.add(underLock("redisson" + phase, stock));
      }
      for (Way way : ways) {
        serve(way, 2 * roundMs); // Warms up the JIT compiler.
      }
      for (int round = 0; round < rounds; round++) {
        for (Way way : ways) {
          Samples.printRound(way.name(), serve(way, roundMs));
        }
        Collections.rotate(ways, 1);
      }
    }
  }

  private Crowd.Round serve(Way way, int ms) throws InterruptedException {
    long before = way.orders().getAsLong();
    boolean hasStock = way.stock() > 0;
    Crowd.Round round =
        crowd.runFor(
            ms,
            jedis -> {
              long start = System.nanoTime();
              boolean hasWon = way.buy().test(jedis, "buyer-" + buyers.incrementAndGet());
              Samples.check(hasWon == hasStock, "a buyer got the wrong answer");
              return System.nanoTime() - start;
            });
    long stored = way.orders().getAsLong() - before;
    Samples.check(stored == (hasStock ? round.turns() : 0), way.name() + " stored " + stored);
    return round;
  }

  private Way module(String key, long stock) {
    crowd.admin.sendCommand(Seckill.CREATE, key, Long.toString(stock), "LIMIT", "1");
    return new Way(
        key,
        stock,
        (jedis, id) -> isOk(jedis.sendCommand(Seckill.DECR, key, "BUYER", id, "ORDER", id)),
        () -> {
          List<?> sales = (List<?>) crowd.admin.sendCommand(Seckill.STOCK, key);
          return stock - (Long) ((List<?>) sales.get(0)).get(1);
        });
  }

  private Way lua(String key, long stock) {
    String sha = crowd.loadScript("purchase");
    crowd.admin.hset(key, "available", Long.toString(stock));
    crowd.admin.hset(key, "limit", "1");
    return new Way(
        key,
        stock,
        (jedis, id) -> isOk(jedis.sendCommand(Command.EVALSHA, sha, "1", key, "1", id, id)),
        () -> stock - Long.parseLong(crowd.admin.hget(key, "available")));
  }

  private static boolean isOk(Object reply) {
    String status = SafeEncoder.encode((byte[]) ((List<?>) reply).get(0));
    Samples.check(status.equals("OK") || status.equals("SOLDOUT"), status);
    return status.equals("OK");
  }

  /** The lock at its best: a buyer who sees no stock never asks for it. */
  private Way underLock(String key, long stock) {
    crowd.admin.set(key, Long.toString(stock));
    Mutex mutex = Mutex.redisson(crowd.redisson.getLock(key + ":lock"));
    return new Way(
        key,
        stock,
        (jedis, id) -> !jedis.get(key).equals("0") && buyUnder(mutex, jedis, key, id),
        () -> stock - Long.parseLong(crowd.admin.get(key)));
  }

  private static boolean buyUnder(Mutex mutex, Jedis jedis, String key, String id) {
    Runnable release = mutex.acquire(jedis);
    try (Pipeline writes = new Pipeline(jedis)) {
      long left = Long.parseLong(jedis.get(key));
      if (left > 0) {
        writes.set(key, Long.toString(left - 1));
        writes.hset(key + ":orders", id, id);
      }
      return left > 0;
    } finally {
      release.run();
    }
  }
}
