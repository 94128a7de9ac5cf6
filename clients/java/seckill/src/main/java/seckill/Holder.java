package seckill;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * One token's hold on a lock, with a {@link Lease} for each of its entries. A renewal that is answered proves the
 * lock held until a lease after it was sent. When the last proof is about to run out, the lock counts as lost.
 */
final class Holder {
  final String token;
  final long fence;
  private final Locks locks;
  private final LockTerms terms;
  private final List<Lease> entries = new ArrayList<>();
  private long provenUntil;
  private long entriesMade;
  private boolean isLost;
  private @Nullable Future<?> alarm;
  /** The pause before the next renewal, or the renewal in flight. */
  private @Nullable Future<?> renewal;

  Holder(Locks locks, LockTerms terms, String token, long fence) {
    this.locks = locks;
    this.terms = terms;
    this.token = token;
    this.fence = fence;
  }

  synchronized Lease start(long provenAt) {
    var lease = add(terms, null);
    provenUntil = safeEnd(provenAt, terms.ttlNanos());
    watch();
    if (terms.renews()) {
      renewAt(provenAt + terms.ttlNanos() / 3);
    }
    return lease;
  }

  synchronized boolean isOpen(Lease lease) {
    return entries.contains(lease);
  }

  synchronized boolean holds(Lease lease) {
    return isOpen(lease) && isProven();
  }

  Lease reenter(LockTerms inner) {
    var entry = nextEntry(inner);
    Lease lease = null;
    try {
      var grant = locks.link.call(inner.lock(token).with("ENTRY", entry), token).awaitUninterruptibly();
      synchronized (this) {
        // A lock that was lost and is free again is granted too, but with a new fence.
        if (grant.isNil() || grant.at(1).number() != fence || !isProven()) {
          throw lose();
        }
        lease = add(inner, entry);
        return lease;
      }
    } finally {
      if (lease == null) {
        locks.link.call(terms.unlock(token, entry), token);
      }
    }
  }

  void extend(long ms) {
    requireProven();
    var call = locks.link.call(terms.renew(token, ms), token);
    if (!prove(call.await(), call.lastAttempt(), MILLISECONDS.toNanos(ms))) {
      throw lose();
    }
  }

  void release(Lease lease, @Nullable String entry, long keepMs) {
    boolean wasProven;
    synchronized (this) {
      if (!entries.remove(lease)) {
        return;
      }
      wasProven = isProven();
      if (entries.isEmpty()) {
        stopTimers();
      }
    }
    var call = locks.link.call(terms.unlock(token, entry).option("KEEP", keepMs > 0 ? keepMs : null), token);
    // A holder that has lost touch with the server is told so without waiting for it.
    if (!wasProven || call.awaitUninterruptibly().number() < terms.keys().size() && !call.mayBeRepeat()) {
      throw lose();
    }
  }

  /** Tells each open entry, once. */
  synchronized LockLostException lose() {
    if (!isLost) {
      isLost = true;
      stopTimers();
      // Under the monitor, so that no interrupt can follow the release.
      entries.forEach(lease -> lease.tellLost(locks.transport.workers));
    }
    return new LockLostException(terms.keys(), fence);
  }

  private synchronized void requireProven() {
    if (!isProven()) {
      throw lose();
    }
  }

  private synchronized String nextEntry(LockTerms inner) {
    requireProven();
    if (!inner.isShared() && entries.stream().allMatch(Lease::isShared)) {
      throw new IllegalStateException("a shared lock cannot become exclusive: two that tried would deadlock");
    }
    entriesMade++;
    return Long.toString(entriesMade);
  }

  private Lease add(LockTerms entryTerms, @Nullable String entry) {
    var lease = new Lease(this, entryTerms, entry);
    entries.add(lease);
    return lease;
  }

  private boolean isProven() {
    return !isLost && provenUntil - System.nanoTime() > 0;
  }

  private boolean isActive() {
    return !isLost && !entries.isEmpty();
  }

  /** A little early, so that the holder hears before the lease ends, even if the two clocks drift. */
  private static long safeEnd(long provenAt, long ttlNanos) {
    return provenAt + ttlNanos - Math.min(ttlNanos / 10, SECONDS.toNanos(1));
  }

  private synchronized boolean prove(Reply renewed, Attempt attempt, long ttlNanos) {
    if (renewed.number() != 1 || !isProven()) {
      return false;
    }
    provenUntil += Math.max(0, safeEnd(attempt.startedAt, ttlNanos) - provenUntil);
    return true;
  }

  private synchronized void watch() {
    if (isActive() && isProven()) {
      alarm = locks.transport.after(provenUntil - System.nanoTime(), this::watch);
    } else if (isActive()) {
      lose();
    }
  }

  private void renewAt(long time) {
    if (isActive()) {
      renewal = locks.transport.after(time - System.nanoTime(), this::renew);
    }
  }

  /** It also restarts the server's watchdog, which a reconnection, a failover or a slot move ends. */
  private void renew() {
    var request = terms.watched(terms.renew(token, terms.ttlMs()));
    var call = locks.link.call(request, token, reply -> reply, terms.ttlNanos() * 2 / 3);
    synchronized (this) {
      renewal = call;
      if (!isActive()) {
        stopTimers();
      }
    }
    call.whenComplete((reply, failure) -> renewed(call, reply));
  }

  private synchronized void renewed(Call<Reply> call, @Nullable Reply reply) {
    if (reply == null && !locks.transport.isClosed()) {
      renewAt(System.nanoTime() + terms.ttlNanos() / 10);
    } else if (reply != null && prove(reply, call.lastAttempt(), terms.ttlNanos())) {
      renewAt(call.lastAttempt().startedAt + terms.ttlNanos() / 3);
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
