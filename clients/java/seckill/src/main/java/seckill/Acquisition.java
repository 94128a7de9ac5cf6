package seckill;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** One caller's wait for a lock, under a token of its own. However it ends, it leaves nothing held by mistake. */
final class Acquisition {
  private final Locks locks;
  private final LockTerms terms;
  private final String token = UUID.randomUUID().toString();
  /** The latest LOCK that may have been granted, or may yet be, without our having a lease for it. */
  private @Nullable Attempt inDoubt;

  Acquisition(Locks locks, LockTerms terms) {
    this.locks = locks;
    this.terms = terms;
  }

  Optional<Lease> run(long waitNanos) throws InterruptedException {
    long start = System.nanoTime();
    Lease lease = null;
    try {
      for (int round = 0; ; round++) {
        lease = tryNow();
        long left = waitNanos - (System.nanoTime() - start);
        if (lease == null && left > 0) {
          lease = waitOnce(left, Math.min(left, Transport.backoffNanos(round)));
        }
        if (lease != null || left <= 0) {
          return Optional.ofNullable(lease);
        }
      }
    } finally {
      if (lease == null && inDoubt != null) {
        // If the server is out of reach, it goes on in the background.
        withdraw(inDoubt).handle((done, failure) -> done).completeOnTimeout(null, 1, SECONDS).join();
      }
    }
  }

  private @Nullable Lease tryNow() throws InterruptedException {
    var call = locks.link.call(terms.watched(terms.lock(token)), token);
    Reply grant;
    try {
      grant = call.awaitInterruptibly();
    } catch (InterruptedException | UnknownOutcomeException failure) {
      inDoubt = call.lastAttempt();
      throw failure;
    }
    var attempt = call.lastAttempt();
    if (grant.isNil()) {
      return null;
    }
    inDoubt = attempt;
    boolean wasSlow = System.nanoTime() - attempt.startedAt > terms.ttlNanos() / 3;
    return wasSlow && terms.renews() ? renewAndHold(grant) : hold(grant, attempt);
  }

  /** Waits in the server's queue if a connection is free. If not, it only pauses, and the caller polls. */
  private @Nullable Lease waitOnce(long leftNanos, long pauseNanos) throws InterruptedException {
    var link = locks.waitingLinks.poll(pauseNanos, NANOSECONDS);
    if (link == null) {
      return null;
    }
    long blockMs = Math.min(NANOSECONDS.toMillis(leftNanos) + 1, locks.transport.longestBlockMs());
    var attempt = new Attempt(terms.lock(token).with("BLOCK", blockMs));
    var earlierDoubt = inDoubt;
    inDoubt = attempt;
    link.send(attempt, MILLISECONDS.toNanos(blockMs) + Transport.patienceNanos(locks.transport.timeoutNanos));
    attempt.whenComplete((reply, failure) -> locks.waitingLinks.push(link));
    try {
      var grant = attempt.get();
      if (grant.isNil()) {
        inDoubt = earlierDoubt;
        return null;
      }
      return renewAndHold(grant);
    } catch (ExecutionException | CancellationException failure) {
      // The next plain try has the same token, so it finds a grant that we missed, or reports a lasting fault.
      NANOSECONDS.sleep(pauseNanos);
      return null;
    }
  }

  /** A lease starts at its grant, at some unknown time during the wait. Only a renewal shows when it ends. */
  private @Nullable Lease renewAndHold(Reply grant) throws InterruptedException {
    var call = locks.link.call(terms.watched(terms.renew(token, terms.ttlMs())), token);
    return call.awaitInterruptibly().number() == 1 ? hold(grant, call.lastAttempt()) : null;
  }

  private Lease hold(Reply grant, Attempt proof) {
    return new Holder(locks, terms, token, grant.at(1).number()).start(proof.startedAt);
  }

  /** UNLOCK can overtake a LOCK on another connection, so it is sent again until that has been answered. */
  private CompletableFuture<Void> withdraw(Attempt lock) {
    boolean wasAnswered = lock.isDone();
    return locks.link.call(terms.unlock(token, null), token).thenCompose(unlocked -> {
      if (wasAnswered) {
        return CompletableFuture.completedFuture(null);
      }
      return lock.handle((grant, failure) -> failure == null && grant.isNil())
          .completeOnTimeout(false, 50, MILLISECONDS)
          .thenCompose(wasRefused -> wasRefused ? CompletableFuture.completedFuture(null) : withdraw(lock));
    });
  }
}
