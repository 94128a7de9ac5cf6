package seckill;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.function.Consumer;

/**
 * A lock on one key or several, exclusive unless it is made {@link #shared} or a {@link #semaphore}. It is only a
 * description, so it is cheap to make and safe to share, and each setting gives a changed copy.
 *
 * <p>{@link #acquire} gives a {@link Lease}, and every call is a new contender. The methods of {@link Lock} belong
 * to the calling thread instead, which re-enters when it locks the same keys again. Either way the lease is renewed
 * while it is held. If the lock is lost, the thread that took it is interrupted, and unlocking throws
 * {@link LockLostException} and takes the interrupt back.
 */
public final class FencedLock implements Lock {
  /** The two sides of one lock. A writer may take the read lock too, but a reader cannot take the write lock. */
  public record ReadWrite(FencedLock readLock, FencedLock writeLock) implements ReadWriteLock {}

  private final Locks locks;
  private final LockTerms terms;

  FencedLock(Locks locks, LockTerms terms) {
    this.locks = locks;
    this.terms = terms;
  }

  /** How long the lock outlives a holder that dies, and how long an outage it can ride out. By default 30 s. */
  public FencedLock lease(Duration length) {
    long ttlMs = Checks.millis("a lease", length, 1);
    return with(new LockTerms(terms.keys(), ttlMs, terms.sharedMax(), terms.longestMs(), terms.onLost()));
  }

  /** Lets the lease run out, unless {@link Lease#extend} is called. */
  public FencedLock withoutRenewal() {
    return with(new LockTerms(terms.keys(), terms.ttlMs(), terms.sharedMax(), 0, terms.onLost()));
  }

  /** Stops renewing this long after the grant. The lease then runs out, so a holder that hangs loses the lock. */
  public FencedLock longest(Duration time) {
    long longestMs = Checks.millis("a longest time", time, 1);
    return with(new LockTerms(terms.keys(), terms.ttlMs(), terms.sharedMax(), longestMs, terms.onLost()));
  }

  /** Has a loss call {@code listener}, on a thread of the library's, in place of the interrupt. */
  public FencedLock onLost(Consumer<Lease> listener) {
    Objects.requireNonNull(listener);
    return with(new LockTerms(terms.keys(), terms.ttlMs(), terms.sharedMax(), terms.longestMs(), listener));
  }

  /** A read lock: it admits other shared holders, and no exclusive one. */
  public FencedLock shared() {
    return sharedBy(0);
  }

  /** A shared lock that is granted while it has fewer than {@code permits} holders. */
  public FencedLock semaphore(int permits) {
    return sharedBy((int) Checks.number("permits", permits, 1, 65_536));
  }

  /** This lock as a {@link ReadWriteLock}. */
  public ReadWrite readWrite() {
    var writeLock = with(new LockTerms(terms.keys(), terms.ttlMs(), null, terms.longestMs(), terms.onLost()));
    return new ReadWrite(shared(), writeLock);
  }

  /** Waits for the lock for as long as it takes. An interrupted waiter leaves nothing held. */
  public Lease acquire() throws InterruptedException {
    return take(Long.MAX_VALUE).orElseThrow();
  }

  /** Waits up to {@code wait}, and gives nothing if the lock stays busy. Zero is one try. */
  public Optional<Lease> tryAcquire(Duration wait) throws InterruptedException {
    return take(TimeUnit.NANOSECONDS.convert(wait));
  }

  /**
   * Releases the lock for a {@link Lease#token}, which may be another process's.
   *
   * @return whether the token held every key. After a lost reply that cannot be known, and it gives true.
   */
  public boolean release(String token) {
    var call = locks.sender.write(terms.unlock(Checks.id("a token", token), null), token);
    return call.await().number() == terms.keys().size() || call.mayBeRepeat();
  }

  /** Makes a token's lease last at least one {@link #lease} from now, or gives false if it lacks a key. */
  public boolean renew(String token) {
    return locks.sender.write(terms.renew(Checks.id("a token", token), terms.ttlMs()), token).await().number() == 1;
  }

  /** The lease behind this thread's latest {@link #lock}, for its fence. Release it with {@link #unlock}. */
  public Lease currentLease() {
    var held = heldByThread();
    for (int i = held.size() - 1; i >= 0; i--) {
      if (held.get(i).isShared() == terms.isShared()) {
        return held.get(i);
      }
    }
    throw new IllegalMonitorStateException("this thread has not locked " + terms.keys());
  }

  @Override
  public void lock() {
    enterUninterruptibly(Long.MAX_VALUE);
  }

  @Override
  public void lockInterruptibly() throws InterruptedException {
    enter(Long.MAX_VALUE);
  }

  @Override
  public boolean tryLock() {
    return enterUninterruptibly(0);
  }

  @Override
  public boolean tryLock(long time, TimeUnit unit) throws InterruptedException {
    return enter(unit.toNanos(time));
  }

  @Override
  public void unlock() {
    try (var lease = currentLease()) {
      var held = heldByThread();
      held.remove(lease);
      if (held.isEmpty()) {
        locks.heldByThread.get().remove(identity());
      }
    }
  }

  /** Not supported. */
  @Override
  public Condition newCondition() {
    throw new UnsupportedOperationException("a lock in Redis has no conditions");
  }

  private Optional<Lease> take(long waitNanos) throws InterruptedException {
    requireNoInterrupt();
    var kept = locks.keptForTransaction(terms);
    if (kept.isPresent()) {
      return kept.map(holder -> holder.reenter(terms));
    }
    var statuses = locks.sender.statuses();
    try {
      var lease = new Acquisition(locks, terms).run(Math.max(0, waitNanos));
      statuses.tell("lock", lease.isPresent() ? "OK" : "BUSY");
      return lease;
    } catch (SeckillException failure) {
      statuses.tell("lock", Statuses.of(failure));
      throw failure;
    }
  }

  private boolean enter(long waitNanos) throws InterruptedException {
    requireNoInterrupt();
    var held = heldByThread();
    var lease = held.isEmpty() ? take(waitNanos) : Optional.of(held.get(0).reenter(terms));
    if (lease.isPresent()) {
      locks.heldByThread.get().computeIfAbsent(identity(), keys -> new ArrayList<>()).add(lease.get());
    }
    return lease.isPresent();
  }

  private boolean enterUninterruptibly(long waitNanos) {
    boolean wasInterrupted = false;
    try {
      while (true) {
        try {
          return enter(waitNanos);
        } catch (InterruptedException interrupt) {
          wasInterrupted = true;
        }
      }
    } finally {
      if (wasInterrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private static void requireNoInterrupt() throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
  }

  private List<Lease> heldByThread() {
    return locks.heldByThread.get().getOrDefault(identity(), List.of());
  }

  private Set<String> identity() {
    return Set.copyOf(terms.keys());
  }

  private FencedLock sharedBy(int max) {
    return with(new LockTerms(terms.keys(), terms.ttlMs(), max, terms.longestMs(), terms.onLost()));
  }

  private FencedLock with(LockTerms changed) {
    return new FencedLock(locks, changed);
  }
}
