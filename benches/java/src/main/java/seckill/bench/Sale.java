package seckill.bench;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.HdrHistogram.Histogram;
import org.redisson.api.RBucket;
import org.redisson.client.codec.StringCodec;
import redis.clients.jedis.Connection;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.Protocol.Command;
import redis.clients.jedis.util.SafeEncoder;

/** A whole sale by each way, on a counter named after it. The ways take their buyers in turns. */
final class Sale {
  /** A way to buy one unit, which tells whether it got one, and its sale's records. */
  private record Way(String name, Predicate<Jedis> buy, AtomicInteger winners, Histogram nanos) {
    Way(String name, Predicate<Jedis> buy) {
      this(name, buy, new AtomicInteger(), new Histogram(2));
    }
  }

  private final Crowd crowd;

  Sale(Crowd crowd) {
    this.crowd = crowd;
  }

  void measure(int rounds, int units, int buyers) throws InterruptedException {
    for (Way way : openSales(units)) {
      serve(way, buyers / 50); // Warms up the JIT compiler.
    }
    List<Way> ways = openSales(units);
    for (int round = 0; round < rounds; round++) {
      for (Way way : ways) {
        Crowd.Round served = serve(way, buyers / rounds);
        Samples.print(way.name(), "seconds", served.seconds());
        Samples.print(way.name(), "per_second", served.turns() / served.seconds());
      }
      Collections.rotate(ways, 1);
    }
    for (Way way : ways) {
      Samples.check(way.nanos().getTotalCount() == buyers, way.name() + " missed buyers");
      Samples.check(way.winners().get() == units, way.name() + " sold " + way.winners());
      Samples.check(crowd.admin.get(way.name()).equals("0"), way.name() + " has stock left");
      Samples.printPercentiles(way.name(), way.nanos());
    }
  }

  private List<Way> openSales(int units) {
    String counterSha = crowd.loadScript("counter");
    List<Way> ways = new ArrayList<>();
    ways.add(new Way("module", jedis -> isOk(jedis.sendCommand(Seckill.DECR, "module", "1"))));
    ways.add(
        new Way(
            "lua", jedis -> isOk(jedis.sendCommand(Command.EVALSHA, counterSha, "1", "lua", "1"))));
    ways.add(new Way("watch", jedis -> buyWatching(jedis.getConnection(), "watch")));
    ways.add(new Way("set-nx", underPolledLock("set-nx")));
    ways.add(new Way("redisson", underRedissonLock("redisson")));
    ways.add(new Way("redisson-look", afterLooking("redisson-look")));
    ways.forEach(way -> crowd.admin.set(way.name(), Integer.toString(units)));
    return ways;
  }

  private Crowd.Round serve(Way way, int buyers) throws InterruptedException {
    AtomicInteger queue = new AtomicInteger(buyers);
    Crowd.Round round =
        crowd.run(
            turns -> queue.getAndDecrement() > 0,
            jedis -> {
              long start = System.nanoTime();
              if (way.buy().test(jedis)) {
                way.winners().incrementAndGet();
              }
              return System.nanoTime() - start;
            });
    way.nanos().add(round.nanos());
    return round;
  }

  private static boolean isOk(Object reply) {
    String status = SafeEncoder.encode((byte[]) ((List<?>) reply).get(0));
    Samples.check(status.equals("OK") || status.equals("SOLDOUT"), status);
    return status.equals("OK");
  }

  /** Pipelined, so that a loser pays one round trip: its UNWATCH goes with the next WATCH. */
  private static boolean buyWatching(Connection connection, String key) {
    while (true) {
      connection.sendCommand(Command.UNWATCH);
      connection.sendCommand(Command.WATCH, key);
      connection.sendCommand(Command.GET, key);
      if (Long.parseLong(SafeEncoder.encode((byte[]) connection.getMany(3).get(2))) == 0) {
        return false;
      }
      connection.sendCommand(Command.MULTI);
      connection.sendCommand(Command.DECR, key);
      connection.sendCommand(Command.EXEC);
      if (connection.getMany(3).get(2) != null) {
        return true;
      }
    }
  }

  private Predicate<Jedis> underPolledLock(String key) {
    return under(
        Mutex.polling(key + ":lock", crowd.loadScript("unlock")),
        jedis -> {
          long stock = Long.parseLong(jedis.get(key));
          if (stock > 0) {
            jedis.set(key, Long.toString(stock - 1));
          }
          return stock > 0;
        });
  }

  private Predicate<Jedis> underRedissonLock(String key) {
    RBucket<String> counter = crowd.redisson.getBucket(key, StringCodec.INSTANCE);
    return under(
        Mutex.redisson(crowd.redisson.getLock(key + ":lock")),
        jedis -> {
          long stock = Long.parseLong(counter.get());
          if (stock > 0) {
            counter.set(Long.toString(stock - 1));
          }
          return stock > 0;
        });
  }

  /** Redisson at its best: a buyer who sees no stock never asks for the lock. */
  private Predicate<Jedis> afterLooking(String key) {
    RBucket<String> counter = crowd.redisson.getBucket(key, StringCodec.INSTANCE);
    Predicate<Jedis> buy = underRedissonLock(key);
    return jedis -> Long.parseLong(counter.get()) > 0 && buy.test(jedis);
  }

  private static Predicate<Jedis> under(Mutex mutex, Predicate<Jedis> buy) {
    return jedis -> {
      Runnable release = mutex.acquire(jedis);
      try {
        return buy.test(jedis);
      } finally {
        release.run();
      }
    };
  }
}
