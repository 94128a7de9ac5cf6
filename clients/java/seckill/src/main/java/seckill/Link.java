package seckill;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.lettuce.core.RedisChannelHandler;
import io.lettuce.core.RedisCommandTimeoutException;
import io.lettuce.core.RedisConnectionException;
import io.lettuce.core.RedisConnectionStateListener;
import io.lettuce.core.api.StatefulConnection;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One connection, replaced whenever it is in doubt. Left to itself, Lettuce would stay with a silent or demoted
 * server for ever, and pause for up to 30 s between tries at a dead one. A new connection finds the primary anew.
 */
final class Link {
  private static final Set<String> SIGNS_OF_DEMOTION =
      Set.of("READONLY", "MASTERDOWN", "NOREPLICAS", "UNREPLICATED");

  private final Transport transport;
  private @Nullable Session current;

  Link(Transport transport) {
    this.transport = transport;
  }

  /** Connects now, and throws if that fails. */
  @SuppressWarnings("PMD.PreserveStackTrace") // The wrapper has nothing that its cause lacks.
  void open() {
    var session = borrow();
    try {
      session.connection.join();
    } catch (CompletionException wrapper) {
      throw new UnavailableException(wrapper.getCause().toString(), wrapper.getCause());
    } finally {
      session.release();
    }
  }

  Reply read(Request request) {
    return call(request, null).await();
  }

  Reply write(Request request, String id) {
    return call(request, id).await();
  }

  Call<Reply> call(Request request, @Nullable String writeId) {
    return call(request, writeId, Function.identity(), transport.timeoutNanos);
  }

  <T> Call<T> call(Request request, String writeId, Function<Reply, T> read) {
    return call(request, writeId, read, transport.timeoutNanos);
  }

  /** Sends the request until it is answered or the time is up, so it must be safe to repeat. */
  <T> Call<T> call(Request request, @Nullable String writeId, Function<Reply, T> read, long timeoutNanos) {
    var call = new Call<T>(writeId);
    Runnable giveUp = () -> call.giveUp("the time ran out");
    var deadline = transport.after(timeoutNanos, () -> transport.workers.execute(giveUp));
    call.whenComplete((reply, failure) -> deadline.cancel(false));
    attempt(call, request, read, Transport.patienceNanos(timeoutNanos), 0);
    return call;
  }

  /** Sends it once. It fails if no reply comes within {@code patienceNanos}. */
  void send(Attempt attempt, long patienceNanos) {
    var session = borrow();
    if (session == null) {
      attempt.completeExceptionally(new SeckillException("this Seckill is closed", null));
      return;
    }
    var timeout = transport.after(patienceNanos, () -> attempt.completeExceptionally(
        new RedisCommandTimeoutException("no reply in " + NANOSECONDS.toMillis(patienceNanos) + " ms")));
    attempt.whenComplete((reply, failure) -> {
      timeout.cancel(false);
      if (failure != null && Attempt.isWorthResending(failure)) {
        session.recoverFrom(failure);
      }
      session.release();
    });
    session.connection.whenComplete((connection, failure) -> {
      if (failure == null) {
        attempt.sendOn(connection);
      } else {
        attempt.completeExceptionally(new RedisConnectionException("cannot connect: " + failure.getCause(), failure));
      }
    });
  }

  /** Later commands get a new connection, and those in flight finish on the old one. */
  void reconnect() {
    var session = peek();
    if (session != null) {
      session.retire();
    }
  }

  void close() {
    var session = peek();
    if (session != null) {
      session.close();
    }
  }

  static CompletableFuture<Void> close(StatefulConnection<?, ?> connection) {
    // Shutting the client down closes its connections, and Lettuce warns of a second close.
    boolean isClosed = connection instanceof RedisChannelHandler<?, ?> handler && handler.isClosed();
    return isClosed ? CompletableFuture.completedFuture(null) : connection.closeAsync();
  }

  private <T> void attempt(Call<T> call, Request request, Function<Reply, T> read, long patience, int failures) {
    var attempt = new Attempt(request);
    if (!call.begin(attempt)) {
      return;
    }
    send(attempt, patience);
    attempt.whenComplete((reply, failure) -> {
      if (failure == null) {
        call.complete(read.apply(reply));
        return;
      }
      call.attemptFailed(failure, attempt.mayHaveRun(failure));
      if (Attempt.isWorthResending(failure)) {
        transport.after(Transport.backoffNanos(failures), () -> attempt(call, request, read, patience, failures + 1));
      } else {
        call.fail(failure.getMessage(), failure);
      }
    });
  }

  private synchronized @Nullable Session peek() {
    return current;
  }

  private synchronized @Nullable Session borrow() {
    if (current != null && current.connection.isCompletedExceptionally()) {
      current.retire();
    }
    if (current == null && !transport.isClosed()) {
      current = new Session();
      transport.sessions.add(current);
    }
    // After the addition, since a close at the same moment may have missed it.
    if (transport.isClosed()) {
      close();
      return null;
    }
    current.users.incrementAndGet();
    return current;
  }

  /** The life of one connection. */
  final class Session implements RedisConnectionStateListener {
    private final long startedAt = System.nanoTime();
    // The attempts in flight, and one more while this is the link's current session.
    private final AtomicInteger users = new AtomicInteger(1);
    private final CompletableFuture<StatefulConnection<String, String>> connection =
        transport.connect().thenApply(this::watch);

    @Override
    public void onRedisDisconnected(RedisChannelHandler<?, ?> handler) {
      close();
    }

    private StatefulConnection<String, String> watch(StatefulConnection<String, String> open) {
      open.addListener(this);
      return open;
    }

    private void recoverFrom(Throwable failure) {
      var code = Attempt.code(failure);
      // A lasting fault, such as a missing replica, should not cost a new connection for every attempt.
      boolean isNew = System.nanoTime() - startedAt < SECONDS.toNanos(1);
      transport.refreshTopology();
      if (failure instanceof RedisCommandTimeoutException) {
        close();
      } else if (!isNew && (code.isEmpty() || SIGNS_OF_DEMOTION.contains(code))) {
        retire();
      }
    }

    void retire() {
      synchronized (Link.this) {
        if (!equals(current)) {
          return;
        }
        current = null;
      }
      release();
    }

    private void release() {
      if (users.decrementAndGet() == 0) {
        close();
      }
    }

    CompletableFuture<Void> close() {
      if (!transport.sessions.remove(this)) {
        return CompletableFuture.completedFuture(null);
      }
      retire();
      return connection.thenCompose(Link::close);
    }
  }
}
