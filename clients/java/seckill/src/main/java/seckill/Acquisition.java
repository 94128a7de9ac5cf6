package seckill;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** One caller's wait for a lock, under a token of its own. However it ends, it leaves nothing held by mistake. */
final class Acquisition {
  private static final long PROBE_SECONDS = 10;

  private final Locks locks;
  private final LockTerms terms;
  private final String token = UUID.randomUUID().toString();
  /** Whether a LOCK may have been granted, or may yet be, without our having a lease for it. */
  private boolean isInDoubt;
  private @Nullable Call<Reply> latestTry;
  /** The BLOCK that has not been answered yet, and its connection. */
  private @Nullable Call<Reply> block;
  private @Nullable Channel channel;

  Acquisition(Locks locks, LockTerms terms) {
    this.locks = locks;
    this.terms = terms;
  }

  Optional<Lease> run(long waitNanos) throws InterruptedException {
    long start = System.nanoTime();
    Lease lease = null;
    try {
      for (int round = 0; ; round++) {
        long left = waitNanos - (System.nanoTime() - start);
        long pause = Math.min(left, Transport.backoffNanos(round));
        try {
          lease = tryNow();
          left = waitNanos - (System.nanoTime() - start);
          if (lease == null && left > 0) {
            lease = waitOnce(left, pause);
          }
        } catch (SeckillException failure) {
          if (left <= 0 || !Errors.isLostWrites(failure)) {
            throw failure;
          }
          NANOSECONDS.sleep(pause);
        }
        if (lease != null || left <= 0) {
          return Optional.ofNullable(lease);
        }
      }
    } finally {
      cleanUp(lease != null);
    }
  }

  private @Nullable Lease tryNow() throws InterruptedException {
    latestTry = locks.sender.write(terms.watched(terms.lock(token), 0), token);
    Reply grant;
    try {
      grant = latestTry.awaitInterruptibly();
    } catch (InterruptedException | UnknownOutcomeException failure) {
      isInDoubt = true;
      throw failure;
    }
    if (grant.isNil()) {
      return null;
    }
    isInDoubt = true;
    long sentAt = latestTry.sentAt();
    boolean wasSlow = System.nanoTime() - sentAt > terms.ttlNanos() / 3;
    return wasSlow && terms.renews() ? renewAndHold(grant) : hold(grant, sentAt);
  }

  /** Waits in the server's queue if a connection is free. If not, it only pauses, and the caller polls. */
  private @Nullable Lease waitOnce(long leftNanos, long pauseNanos) throws InterruptedException {
    if (block == null) {
      channel = locks.waitingChannels.poll(pauseNanos, NANOSECONDS);
      if (channel == null) {
        return null;
      }
      long blockMs = Math.min(NANOSECONDS.toMillis(leftNanos) + 1, Checks.MAX_DURATION.toMillis());
      long limit = MILLISECONDS.toNanos(blockMs) + locks.transport.patienceNanos;
      block = Call.of(terms.lock(token).with("BLOCK", blockMs), token, limit);
      block.resend = Call.Resend.NEVER;
      block.patienceNanos = limit;
      channel.submit(block);
    }
    try {
      var grant = block.get(PROBE_SECONDS, SECONDS);
      returnChannel();
      isInDoubt |= !grant.isNil();
      return grant.isNil() ? null : renewAndHold(grant);
    } catch (TimeoutException stillWaiting) {
      // The BLOCK keeps its place, while a plain try finds the lock even if this connection has died in silence.
      return null;
    } catch (ExecutionException failure) {
      // The next plain try has the same token, so it finds a grant that we missed, or reports a lasting fault.
      isInDoubt = true;
      returnChannel();
      NANOSECONDS.sleep(pauseNanos);
      return null;
    }
  }

  /** A lease starts at its grant, at some unknown time during the wait. Only a renewal shows when it ends. */
  private @Nullable Lease renewAndHold(Reply grant) throws InterruptedException {
    var call = locks.sender.write(terms.watched(terms.renew(token, terms.ttlMs()), 0), token);
    return call.awaitInterruptibly().number() == 1 ? hold(grant, call.sentAt()) : null;
  }

  private Lease hold(Reply grant, long provenAt) {
    return new Holder(locks, terms, token, grant.at(1).number(), provenAt).start(provenAt);
  }

  private void cleanUp(boolean isHeld) {
    if (block != null) {
      block.cancel(false);
    }
    if (!isHeld && (isInDoubt || block != null)) {
      var onTheirWay = CompletableFuture.allOf(latestTry.landing(), (block == null ? latestTry : block).landing());
      long end = System.nanoTime() + locks.transport.patienceNanos;
      // If the server is out of reach, it goes on in the background.
      var withdrawal = withdraw(onTheirWay, end).whenComplete((done, failure) -> returnChannel());
      Waits.until(System.nanoTime() + SECONDS.toNanos(1), List.of(withdrawal));
    } else {
      returnChannel();
    }
  }

  /** UNLOCK can overtake a LOCK on another connection, so it is sent again until that has been answered. */
  private CompletableFuture<Void> withdraw(CompletableFuture<Void> onTheirWay, long end) {
    if (System.nanoTime() - end > 0) {
      returnChannel();
    }
    boolean isLast = onTheirWay.isDone();
    return locks.sender.write(terms.unlock(token, null), token).thenCompose(unlocked -> isLast
        ? onTheirWay
        : onTheirWay.copy().completeOnTimeout(null, 50, MILLISECONDS).thenCompose(done -> withdraw(onTheirWay, end)));
  }

  private void returnChannel() {
    if (block != null) {
      if (!block.landing().isDone()) {
        channel.cut();
      }
      block = null;
      locks.waitingChannels.push(channel);
    }
  }
}
