package seckill;

import static java.lang.System.Logger.Level.WARNING;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One token's hold on a lock. A renewal that is answered proves the lock held for 99% of a lease from when it was
 * sent. When the last proof ends, the lock counts as lost.
 */
final class Holder {
  private static final System.Logger LOG = System.getLogger(Holder.class.getName());

  /** An entry in the server. It is left when its lease is closed and no transaction keeps it. */
  static final class Entry {
    private final @Nullable String name;
    private final boolean isShared;
    private int users;
    private long keepMs;

    Entry(@Nullable String name, boolean isShared) {
      this.name = name;
      this.isShared = isShared;
    }
  }

  final String token;
  final long fence;
  final LockTerms terms;
  /** Completes when its last entry has been left. */
  final CompletableFuture<Void> released = new CompletableFuture<>();

  private final Locks locks;
  private final long grantedAt;
  private final List<Entry> entries = new ArrayList<>();
  private final List<Lease> leases = new ArrayList<>();
  private long provenUntil;
  private long entriesMade;
  private boolean isLost;
  private @Nullable Future<?> alarm;
  /** The pause before the next renewal, or the renewal in flight. */
  private @Nullable Future<?> renewal;

  Holder(Locks locks, LockTerms terms, String token, long fence, long grantedAt) {
    this.locks = locks;
    this.terms = terms;
    this.token = token;
    this.fence = fence;
    this.grantedAt = grantedAt;
  }

  Lease start(long provenAt) {
    Lease lease;
    synchronized (this) {
      lease = open(terms, add(null, terms));
      provenUntil = provenEnd(provenAt, terms.ttlNanos());
      locks.holders.add(this);
      watch();
      renewAt(provenAt + terms.ttlNanos() / 3);
    }
    return locks.taken(lease);
  }

  synchronized boolean isOpen(Lease lease) {
    return leases.contains(lease);
  }

  synchronized boolean hasOpenLease() {
    return !leases.isEmpty();
  }

  synchronized boolean holds(Lease lease) {
    return isOpen(lease) && isProven();
  }

  synchronized void requireNoLoss() {
    if (isLost || !entries.isEmpty() && !isProven()) {
      throw lost();
    }
  }

  Lease reenter(LockTerms inner) {
    return locks.taken(reopenKeptEntry(inner).orElseGet(() -> addEntry(inner)));
  }

  void extend(long ms) {
    requireNoLoss();
    var call = locks.sender.write(terms.renew(token, ms), token);
    if (!prove(call.await(), call.sentAt(), MILLISECONDS.toNanos(ms))) {
      throw lost();
    }
  }

  void release(Lease lease, long keepMs) {
    synchronized (this) {
      if (!leases.remove(lease)) {
        return;
      }
      lease.entry.keepMs = Math.max(lease.entry.keepMs, keepMs);
    }
    if (locks.keepForTransaction(lease, () -> leaveAfterTransaction(lease.entry))) {
      requireNoLoss();
    } else {
      leave(lease.entry);
    }
  }

  /** Tells the leases that the lock is lost, and gives the calls that would free it. */
  synchronized List<Supplier<Call<Reply>>> giveUp() {
    if (isActive()) {
      lose();
    }
    return entries.stream().<Supplier<Call<Reply>>>map(entry -> () -> unlock(entry.name, entry.keepMs)).toList();
  }

  private synchronized Optional<Lease> reopenKeptEntry(LockTerms inner) {
    requireNoLoss();
    return entries.stream()
        .filter(entry -> entry.isShared == inner.isShared())
        .filter(entry -> leases.stream().noneMatch(lease -> entry.equals(lease.entry)))
        .findAny()
        .map(entry -> open(inner, entry));
  }

  private Lease addEntry(LockTerms inner) {
    var name = nextEntry(inner);
    Lease lease = null;
    try {
      var grant = locks.sender.write(inner.lock(token).with("ENTRY", name), token).awaitUninterruptibly();
      synchronized (this) {
        // A lock that was lost and is free again is granted too, but with a new fence.
        if (grant.isNil() || grant.at(1).number() != fence || !isProven()) {
          throw lost();
        }
        lease = open(inner, add(name, inner));
        return lease;
      }
    } finally {
      if (lease == null) {
        unlock(name, 0);
      }
    }
  }

  private void leave(Entry entry) {
    boolean wasProven;
    boolean isLast;
    synchronized (this) {
      entry.users--;
      if (entry.users > 0) {
        requireNoLoss();
        return;
      }
      wasProven = isProven();
      entries.remove(entry);
      isLast = entries.isEmpty();
      if (isLast) {
        stopTimers();
      }
    }
    var call = unlock(entry.name, entry.keepMs);
    if (isLast) {
      call.whenComplete((reply, failure) -> {
        locks.holders.remove(this);
        released.complete(null);
      });
    }
    // A holder that has lost touch with the server is told so without waiting for it.
    if (!wasProven || call.awaitUninterruptibly().number() < terms.keys().size() && !call.mayBeRepeat()) {
      throw lost();
    }
  }

  /** The transaction has ended, so an exception could no longer undo it. */
  private void leaveAfterTransaction(Entry entry) {
    try {
      leave(entry);
    } catch (SeckillException failure) {
      LOG.log(WARNING, "unlocking after a transaction: {0}", failure.getMessage());
    }
  }

  private Call<Reply> unlock(@Nullable String entry, long keepMs) {
    return locks.sender.write(terms.unlock(token, entry).option("KEEP", keepMs > 0 ? keepMs : null), token);
  }

  /** Tells each open lease, once. */
  private synchronized void lose() {
    if (!isLost) {
      isLost = true;
      stopTimers();
      locks.holders.remove(this);
      locks.sender.statuses().tell("lock", "LOST");
      // Under the monitor, so that no interrupt can follow the release.
      leases.forEach(lease -> lease.tellLost(locks));
    }
  }

  /** The exception for the calling thread. */
  private LockLostException lost() {
    lose();
    locks.takeBackInterrupt();
    return new LockLostException(terms.keys(), fence);
  }

  private synchronized String nextEntry(LockTerms inner) {
    if (!inner.isShared() && entries.stream().allMatch(entry -> entry.isShared)) {
      throw new IllegalStateException("a shared lock cannot become exclusive: two that tried would deadlock");
    }
    entriesMade++;
    return Long.toString(entriesMade);
  }

  private Entry add(@Nullable String name, LockTerms entryTerms) {
    var entry = new Entry(name, entryTerms.isShared());
    entries.add(entry);
    return entry;
  }

  private Lease open(LockTerms leaseTerms, Entry entry) {
    var lease = new Lease(this, leaseTerms, entry);
    entry.users++;
    leases.add(lease);
    return lease;
  }

  private boolean isProven() {
    return !isLost && provenUntil - System.nanoTime() > 0;
  }

  private boolean isActive() {
    return !isLost && !entries.isEmpty();
  }

  /** A little early, so that the holder hears before the lease ends, even if the two clocks drift. */
  private static long provenEnd(long provenAt, long ttlNanos) {
    return provenAt + ttlNanos - ttlNanos / 100;
  }

  private synchronized boolean prove(Reply renewed, long sentAt, long ttlNanos) {
    if (renewed.number() != 1 || !isProven()) {
      return false;
    }
    provenUntil += Math.max(0, provenEnd(sentAt, ttlNanos) - provenUntil);
    return true;
  }

  private synchronized void watch() {
    if (isActive() && isProven()) {
      alarm = locks.transport.after(provenUntil - System.nanoTime(), this::watch);
    } else if (isActive()) {
      lose();
    }
  }

  /** How much longer than {@code time} it may be renewed. */
  private long renewableAfter(long time) {
    return MILLISECONDS.toNanos(terms.longestMs()) - (time - grantedAt);
  }

  private void renewAt(long time) {
    if (isActive() && renewableAfter(time) > 0) {
      renewal = locks.transport.after(time - System.nanoTime(), this::renew);
    }
  }

  /** It also restarts the server's watchdog, which a reconnection, a failover or a slot move ends. */
  private void renew() {
    long timeout = Math.min(terms.ttlNanos() * 2 / 3, renewableAfter(System.nanoTime()));
    if (timeout <= 0) {
      return;
    }
    Supplier<Request> request = () -> terms.watched(terms.renew(token, terms.ttlMs()), System.nanoTime() - grantedAt);
    var call = new Call<>(terms.keys().get(0), request, token, Function.identity(), timeout);
    call.patienceNanos = Transport.patienceFor(terms.ttlNanos() * 2 / 3);
    synchronized (this) {
      if (!isActive()) {
        return;
      }
      renewal = call;
    }
    locks.sender.writes().submit(call).whenComplete((reply, failure) -> renewed(call, reply));
  }

  private synchronized void renewed(Call<Reply> call, @Nullable Reply reply) {
    if (reply == null && !locks.transport.isClosed()) {
      renewAt(System.nanoTime() + terms.ttlNanos() / 10);
    } else if (reply != null && prove(reply, call.sentAt(), terms.ttlNanos())) {
      renewAt(call.sentAt() + terms.ttlNanos() / 3);
    } else if (isActive()) {
      lose();
    }
  }

  private void stopTimers() {
    for (var timer : new Future<?>[] {alarm, renewal}) {
      if (timer != null) {
        timer.cancel(false);
      }
    }
  }
}
