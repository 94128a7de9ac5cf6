package seckill.shedlock;

import static java.lang.System.Logger.Level.WARNING;

import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import net.javacrumbs.shedlock.core.AbstractSimpleLock;
import net.javacrumbs.shedlock.core.ClockProvider;
import net.javacrumbs.shedlock.core.ExtensibleLockProvider;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.SimpleLock;
import seckill.Lease;
import seckill.LockLostException;
import seckill.Seckill;

/**
 * ShedLock on seckill's locks. Only durations reach the server, so the machines' clocks need not agree. As ShedLock
 * expects, a job that outlasts {@code lockAtMostFor} is not interrupted. An extension never shortens a lock.
 */
public final class SeckillLockProvider implements ExtensibleLockProvider {
  private static final System.Logger LOG = System.getLogger(SeckillLockProvider.class.getName());
  private static final Duration SHORTEST_LEASE = Duration.ofMillis(1);

  private final Seckill seckill;
  private final String keyPrefix;

  /** Keeps each lock at "shedlock:" and its name. */
  public SeckillLockProvider(Seckill seckill) {
    this(seckill, "shedlock:");
  }

  /** Keeps each lock at {@code keyPrefix} and its name. */
  public SeckillLockProvider(Seckill seckill, String keyPrefix) {
    this.seckill = seckill;
    this.keyPrefix = keyPrefix;
  }

  @Override
  public Optional<SimpleLock> lock(LockConfiguration configuration) {
    var lock = seckill.lock(keyPrefix + configuration.getName())
        .lease(until(configuration.getLockAtMostUntil(), SHORTEST_LEASE))
        .withoutRenewal()
        .onLost(lease -> LOG.log(WARNING, "{0} is reaching its lockAtMostFor", configuration.getName()));
    try {
      return lock.tryAcquire(Duration.ZERO).map(lease -> new HeldLock(configuration, lease));
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
      return Optional.empty();
    }
  }

  private static Duration until(Instant time, Duration atLeast) {
    var left = Duration.between(ClockProvider.now(), time);
    return left.compareTo(atLeast) > 0 ? left : atLeast;
  }

  private static final class HeldLock extends AbstractSimpleLock {
    private final Lease lease;

    HeldLock(LockConfiguration configuration, Lease lease) {
      super(configuration);
      this.lease = lease;
    }

    @Override
    protected void doUnlock() {
      try {
        lease.closeAndKeep(until(lockConfiguration.getLockAtLeastUntil(), Duration.ZERO));
      } catch (LockLostException lost) {
        // The job has run, so an exception here would only hide its result.
        LOG.log(WARNING, lost.getMessage());
      }
    }

    @Override
    protected Optional<SimpleLock> doExtend(LockConfiguration configuration) {
      try {
        lease.extend(until(configuration.getLockAtMostUntil(), SHORTEST_LEASE));
        return Optional.of(new HeldLock(configuration, lease));
      } catch (LockLostException lost) {
        return Optional.empty();
      }
    }
  }
}
