package seckill.bench;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;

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
    Samples.printRound(way.name(), round);
  }

  private Crowd.Round contend(Way way, int roundMs) throws InterruptedException {
    return crowd.runFor(roundMs, jedis -> way.mutex().hold(jedis, this::isAlone));
  }

  private boolean isAlone() {
    holders.incrementAndGet();
    if (lastHolder.getAndSet(Thread.currentThread()) != Thread.currentThread()) {
      changesOfThread.incrementAndGet();
    }
    return holders.getAndDecrement() == 1;
  }
}
