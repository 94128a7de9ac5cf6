package seckill;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** What a caller waits for, across all its attempts. It decides whether a failure is certain or unknown. */
class Call<T> extends CompletableFuture<T> {
  private final @Nullable String writeId;
  private @Nullable Attempt attempt;
  private @Nullable Throwable lastFailure;
  private boolean isInFlight;
  private boolean mayHaveRun;
  private boolean isStopped;

  /** A read has no {@code writeId}, and its outcome is never unknown. */
  Call(@Nullable String writeId) {
    this.writeId = writeId;
  }

  /** Gives false if the call has ended, and so must not be part of {@code next}. */
  final synchronized boolean begin(Attempt next) {
    if (isStopped || isDone()) {
      return false;
    }
    attempt = next;
    isInFlight = true;
    return true;
  }

  final synchronized void attemptFailed(Throwable failure, boolean attemptMayHaveRun) {
    isInFlight = false;
    mayHaveRun |= attemptMayHaveRun;
    // A server's own error says most about why the call fails, so a later timeout does not replace it.
    if (lastFailure == null || !Attempt.code(failure).isEmpty() || Attempt.code(lastFailure).isEmpty()) {
      lastFailure = failure;
    }
  }

  final synchronized Attempt lastAttempt() {
    return attempt;
  }

  /** Whether the reply may be that of a repeat. */
  final synchronized boolean mayBeRepeat() {
    return mayHaveRun || !attempt.ranOnce();
  }

  /** Ends the call with an error that resending would not cure. */
  final void fail(String message, Throwable cause) {
    boolean isUnknown = stop();
    completeExceptionally(
        isUnknown ? new UnknownOutcomeException(writeId, message, cause) : new SeckillException(message, cause));
  }

  /** Ends the call without an answer. */
  final void giveUp(String why) {
    boolean isUnknown = stop();
    Throwable cause;
    synchronized (this) {
      cause = lastFailure;
    }
    var reason = cause == null ? why : why + ", after " + cause;
    completeExceptionally(
        isUnknown ? new UnknownOutcomeException(writeId, reason, cause) : new UnavailableException(reason, cause));
  }

  /** Waits for the answer. An interrupt ends the call, and stays set on the thread. */
  final T await() {
    try {
      return awaitInterruptibly();
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
      return awaitUninterruptibly();
    }
  }

  final T awaitInterruptibly() throws InterruptedException {
    try {
      get();
    } catch (InterruptedException interrupt) {
      giveUp("the caller was interrupted");
      throw interrupt;
    } catch (ExecutionException ignored) {
      // It is thrown below.
    }
    return awaitUninterruptibly();
  }

  @SuppressWarnings("PMD.PreserveStackTrace") // The wrapper has nothing that its cause lacks.
  final T awaitUninterruptibly() {
    try {
      return join();
    } catch (CompletionException wrapper) {
      // It was made on an I/O or timer thread, whose stack would not show who called.
      throw (SeckillException) wrapper.getCause().fillInStackTrace();
    }
  }

  /** Stops further attempts, and tells whether a write may have been made. */
  private boolean stop() {
    Attempt unanswered;
    synchronized (this) {
      isStopped = true;
      unanswered = isInFlight ? attempt : null;
    }
    boolean wasSent = unanswered != null && !unanswered.withdraw();
    synchronized (this) {
      return writeId != null && (mayHaveRun || wasSent);
    }
  }
}
