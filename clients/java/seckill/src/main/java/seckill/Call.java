package seckill;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What a caller waits for, across all its attempts. It decides whether a failure is certain or unknown. */
final class Call<T> extends CompletableFuture<T> {
  /** When it is sent again after an error that passes. A redirection is always followed. */
  enum Resend { ALWAYS, UNLESS_MADE, NEVER }

  final String key;
  final long deadline;
  final Supplier<Request> request;
  // These four are set before the call is submitted.
  Resend resend = Resend.ALWAYS;
  /** How long a reply may take before its connection counts as dead, if not the usual time. */
  long patienceNanos;
  /** For a purchase that can share a BATCH, in place of its request. */
  Flight.@Nullable Share share;
  /** Where the next attempt goes, if not to the node that has the key. */
  @Nullable Node node;
  /** Whether the next attempt follows an ASK. */
  boolean asks;

  private final @Nullable String writeId;
  private final Function<Reply, T> read;
  private @Nullable Flight flight;
  private @Nullable Throwable lastFailure;
  private boolean isInFlight;
  private boolean mayHaveRun;
  private boolean isStopped;

  /** A read has no {@code writeId}, and its outcome is never unknown. */
  Call(String key, Supplier<Request> request, @Nullable String writeId, Function<Reply, T> read, long timeoutNanos) {
    this.key = key;
    this.request = request;
    this.writeId = writeId;
    this.read = read;
    deadline = System.nanoTime() + timeoutNanos;
  }

  static Call<Reply> of(Request request, @Nullable String writeId, long timeoutNanos) {
    return new Call<>(request.routingKey, () -> request, writeId, Function.identity(), timeoutNanos);
  }

  /** Gives false if the call has ended, and so must not be part of {@code next}. */
  synchronized boolean board(Flight next) {
    if (isStopped || isDone()) {
      return false;
    }
    flight = next;
    isInFlight = true;
    return true;
  }

  void answer(Reply reply) {
    try {
      complete(read.apply(reply));
    } catch (IllegalArgumentException | IndexOutOfBoundsException unreadable) {
      fail("cannot read the reply: " + unreadable, null);
    }
  }

  /** Gives true if the call is to be sent again. Otherwise it ends here. */
  boolean attemptFailed(Throwable failure, boolean attemptMayHaveRun, Node from) {
    synchronized (this) {
      isInFlight = false;
      mayHaveRun |= attemptMayHaveRun;
      // A server's own error says most about why the call fails, so a later timeout does not replace it.
      if (!Errors.code(failure).isEmpty() || Errors.code(lastFailure).isEmpty()) {
        lastFailure = failure;
      }
    }
    node = Errors.redirection(failure, from);
    asks = "ASK".equals(Errors.code(failure));
    boolean mayRepeat = resend == Resend.ALWAYS || resend == Resend.UNLESS_MADE && !attemptMayHaveRun;
    if (node != null || mayRepeat && Errors.passes(failure)) {
      return true;
    }
    fail(String.valueOf(failure.getMessage()), failure);
    return false;
  }

  /** No later than the server saw the latest attempt, by {@link System#nanoTime}. */
  synchronized long sentAt() {
    return flight.sentAt;
  }

  /** Completes when the latest attempt is no longer on its way. */
  synchronized CompletableFuture<Void> landing() {
    return flight == null ? completedFuture(null) : flight.end.copy();
  }

  /** Whether the reply may be that of a repeat. */
  synchronized boolean mayBeRepeat() {
    return mayHaveRun;
  }

  /** Ends the call with an error. */
  void fail(String message, @Nullable Throwable cause) {
    if (stop()) {
      completeExceptionally(new UnknownOutcomeException(writeId, message, cause));
    } else if (cause != null && Errors.isLostWrites(cause)) {
      completeExceptionally(new LostWritesException(message, cause));
    } else if (cause != null && Errors.passes(cause)) {
      completeExceptionally(new UnavailableException(message, cause));
    } else {
      completeExceptionally(new SeckillException(message, cause));
    }
  }

  /** Ends the call without an answer. */
  void giveUp(String why) {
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
  T await() {
    try {
      return awaitInterruptibly();
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
      return awaitUninterruptibly();
    }
  }

  T awaitInterruptibly() throws InterruptedException {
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
  T awaitUninterruptibly() {
    try {
      return join();
    } catch (CompletionException wrapper) {
      // It was made on an I/O or timer thread, whose stack would not show who called.
      throw (SeckillException) wrapper.getCause().fillInStackTrace();
    }
  }

  /** Stops further attempts, and tells whether a write may have been made. */
  private synchronized boolean stop() {
    isStopped = true;
    return writeId != null && (mayHaveRun || isInFlight);
  }
}
