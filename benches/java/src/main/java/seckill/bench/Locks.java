package seckill.bench;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.Recorder;
import org.redisson.api.RLock;
import org.redisson.api.RPermitExpirableSemaphore;
import org.redisson.api.RReadWriteLock;
import redis.clients.jedis.Jedis;

/** Locks of each kind, which every thread wants all the time. */
final class Locks {
  private static final int WRITERS = 5;
  private static final int PERMITS = 10;
  private static final int LOCKS = 10;

  /** A turn takes something and lets it go, and gives how long it waited. */
  private record Way(String name, ToLongFunction<Jedis> turn) {}

  private final Crowd crowd;
  private final Recorder writersNanos = new Recorder(2);

  Locks(Crowd crowd) {
    this.crowd = crowd;
  }

  void measure(int rounds, int roundMs) throws InterruptedException {
    List<Way> ways = ways();
    for (Way way : ways) {
      crowd.runFor(2 * roundMs, way.turn()); // Warms up the JIT compiler.
    }
    for (int round = 0; round < rounds; round++) {
      for (Way way : ways) {
        writersNanos.reset();
        Crowd.Round everyone = crowd.runFor(roundMs, way.turn());
        Samples.printRound(way.name(), everyone);
        Histogram writers = writersNanos.getIntervalHistogram();
        if (writers.getTotalCount() > 0) {
          Samples.printRound(way.name() + "-writers", new Crowd.Round(everyone.seconds(), writers));
        }
      }
      Collections.rotate(ways, 1);
    }
  }

  private List<Way> ways() {
    RReadWriteLock document = crowd.redisson.getReadWriteLock("redisson-document");
    List<Way> ways = new ArrayList<>();
    ways.add(semaphore("module-lock", 1, Mutex.blocking("lock")));
    ways.add(semaphore("redisson-lock", 1, Mutex.redisson(crowd.redisson.getLock("redisson"))));
    ways.add(
        readWrite("module-read-write", Mutex.shared("document", 0), Mutex.blocking("document")));
    ways.add(
        readWrite(
            "redisson-read-write",
            Mutex.redisson(document.readLock()),
            Mutex.redisson(document.writeLock())));
    ways.add(semaphore("module-semaphore", PERMITS, Mutex.shared("permits", PERMITS)));
    ways.add(semaphore("redisson-semaphore", PERMITS, expirableSemaphore()));
    ways.add(pairs("module-multi", Mutex::several));
    ways.add(pairs("redisson-multi", this::multiLock));
    return ways;
  }

  private Way readWrite(String name, Mutex read, Mutex write) {
    AtomicInteger readers = new AtomicInteger();
    AtomicInteger writers = new AtomicInteger();
    return new Way(
        name,
        jedis -> {
          if (crowd.placeOf(jedis) >= WRITERS) {
            return read.hold(jedis, () -> isAmong(readers, () -> writers.get() == 0));
          }
          long waited =
              write.hold(jedis, () -> isAmong(writers, () -> writers.get() + readers.get() == 1));
          writersNanos.recordValue(waited);
          return waited;
        });
  }

  private static Way semaphore(String name, int permits, Mutex permit) {
    AtomicInteger holders = new AtomicInteger();
    return new Way(
        name, jedis -> permit.hold(jedis, () -> isAmong(holders, () -> holders.get() <= permits)));
  }

  /** Each turn wants two different locks, chosen at random. */
  private static Way pairs(String name, Function<List<String>, Mutex> both) {
    List<AtomicInteger> holders = Stream.generate(AtomicInteger::new).limit(LOCKS).toList();
    return new Way(
        name,
        jedis -> {
          int first = ThreadLocalRandom.current().nextInt(LOCKS);
          int second = (first + ThreadLocalRandom.current().nextInt(1, LOCKS)) % LOCKS;
          AtomicInteger one = holders.get(first);
          AtomicInteger other = holders.get(second);
          BooleanSupplier isAlone = () -> one.get() == 1 && other.get() == 1;
          Mutex mutex = both.apply(List.of(name + ":" + first, name + ":" + second));
          return mutex.hold(jedis, () -> isAmong(one, () -> isAmong(other, isAlone)));
        });
  }

  /** Counts this thread among some holders while it checks who else is there. */
  private static boolean isAmong(AtomicInteger holders, BooleanSupplier isAllowed) {
    holders.incrementAndGet();
    try {
      return isAllowed.getAsBoolean();
    } finally {
      holders.decrementAndGet();
    }
  }

  private Mutex expirableSemaphore() {
    RPermitExpirableSemaphore semaphore = crowd.redisson.getPermitExpirableSemaphore("expirable");
    semaphore.trySetPermits(PERMITS);
    return jedis -> {
      String permit =
          semaphore
              .acquireAsync(Mutex.LEASE_MS, TimeUnit.MILLISECONDS)
              .toCompletableFuture()
              .join();
      return () -> semaphore.release(permit);
    };
  }

  /** Redisson at its best: in any other order, two threads deadlock until one of them gives up. */
  private Mutex multiLock(List<String> keys) {
    RLock[] locks = keys.stream().sorted().map(crowd.redisson::getLock).toArray(RLock[]::new);
    return Mutex.redisson(crowd.redisson.getMultiLock(locks));
  }
}
