package seckill.bench;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import redis.clients.jedis.Jedis;

/** One lock that every thread wants all the time. */
final class Contention {
  private record Way(String name, Mutex mutex) {}

  private final Crowd crowd;
  private final AtomicInteger holders = new AtomicInteger();
  private final AtomicReference<Thread> lastHolder = new AtomicReference<>();
  private final AtomicLong changesOfThread = new AtomicLong();

  Contention(Crowd crowd) {
    this.crowd = crowd;
  }

  void measure(int rounds, int roundMs) throws InterruptedException {
    List<Way> ways = new ArrayList<>();
    ways.add(new Way("module", Mutex.blocking("blocking")));
    ways.add(new Way("redisson", Mutex.redisson(crowd.redisson.getLock("redisson"))));
    ways.add(new Way("redisson-fair", Mutex.redisson(crowd.redisson.getFairLock("fair"))));
    ways.add(new Way("set-nx", Mutex.polling("polled", crowd.loadScript("unlock"))));
    for (Way way : ways) {
      contend(way, 3 * roundMs); // Warms up the JIT compiler.
    }
    for (int round = 0; round < rounds; round++) {
      for (Way way : ways) {
        sample(way, roundMs);
      }
      Collections.rotate(ways, 1);
    }
  }

  private void sample(Way way, int roundMs) throws InterruptedException {
    changesOfThread.set(0);
    long commandsBefore = crowd.commandsProcessed();
    Crowd.Round round = contend(way, roundMs);
    double grants = round.turns();
    Samples.print(way.name(), "commands", (crowd.commandsProcessed() - commandsBefore) / grants);
    Samples.print(way.name(), "changed_percent", 100 * changesOfThread.get() / grants);
    Samples.printPercentiles(way.name(), round.nanos());
    Samples.print(way.name(), "per_second", grants / round.seconds());
  }

  private Crowd.Round contend(Way way, int roundMs) throws InterruptedException {
    long end = System.nanoTime() + roundMs * 1_000_000L;
    AtomicLong turns = new AtomicLong();
    // The first turn is taken however late the threads start.
    return crowd.run(
        () -> turns.getAndIncrement() == 0 || System.nanoTime() < end, jedis -> hold(way, jedis));
  }

  /** Takes the lock and lets it go, and gives how long it waited. */
  private long hold(Way way, Jedis jedis) {
    long start = System.nanoTime();
    Runnable release = way.mutex().acquire(jedis);
    try {
      final long waited = System.nanoTime() - start;
      Samples.check(holders.incrementAndGet() == 1, "two threads hold the lock");
      if (lastHolder.getAndSet(Thread.currentThread()) != Thread.currentThread()) {
        changesOfThread.incrementAndGet();
      }
      holders.decrementAndGet();
      return waited;
    } finally {
      release.run();
    }
  }
}
