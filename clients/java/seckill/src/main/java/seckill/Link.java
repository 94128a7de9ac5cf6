package seckill;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.lettuce.core.RedisChannelHandler;
import io.lettuce.core.RedisConnectionException;
import io.lettuce.core.RedisException;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.cluster.api.StatefulRedisClusterConnection;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A connection to each server, replaced whenever it is in doubt. Left to itself, Lettuce would replay commands after
 * a reconnect, and stay with a silent or demoted server for ever. A new connection finds the primary anew.
 */
final class Link {
  private static final long CONNECT_SECONDS = 10;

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

  /** Sends one flight, which boards only when the connection is open. Each node takes one at a time. */
  void send(Node node, Supplier<Flight> boarding, Consumer<Flight> landing) {
    var session = borrow();
    session.wireTo(node).whenComplete((wire, failure) -> {
      var flight = boarding.get();
      flight.end.thenRun(() -> {
        flight.failures().forEach(each -> session.recoverFrom(each, failure == null));
        session.release();
        landing.accept(flight);
      });
      if (failure != null) {
        var cause = failure instanceof CompletionException ? failure.getCause() : failure;
        boolean isOurs = cause instanceof SeckillException;
        flight.fail(isOurs ? cause : new RedisConnectionException("cannot connect: " + cause, cause));
      } else if (!flight.calls.isEmpty()) {
        wire.send(flight);
      }
    });
  }

  void close() {
    Session session;
    synchronized (this) {
      session = current;
    }
    if (session != null) {
      session.close();
    }
  }

  static CompletableFuture<Void> close(StatefulConnection<?, ?> connection) {
    // Shutting the client down closes its connections, and Lettuce warns of a second close.
    boolean isClosed = connection instanceof RedisChannelHandler<?, ?> handler && handler.isClosed();
    return isClosed ? CompletableFuture.completedFuture(null) : connection.closeAsync();
  }

  private synchronized Session borrow() {
    if (current == null) {
      current = new Session();
      transport.sessions.add(current);
    }
    var session = current;
    session.users.incrementAndGet();
    // After the addition, since a close at the same moment may have missed it.
    if (transport.isClosed()) {
      session.retire();
    }
    return session;
  }

  /** The life of one of Lettuce's connections, which in a cluster has one to each node inside it. */
  final class Session {
    private final long startedAt = System.nanoTime();
    // The flights on their way, and one more while this is the link's current session.
    private final AtomicInteger users = new AtomicInteger(1);
    private final CompletableFuture<StatefulConnection<String, String>> connection = transport.connect();
    private final Map<Node, CompletableFuture<Wire>> wires = new ConcurrentHashMap<>();

    /** Later flights get a new connection, and those on their way finish on this one. */
    void retire() {
      synchronized (Link.this) {
        if (!equals(current)) {
          return;
        }
        current = null;
      }
      release();
    }

    CompletableFuture<Void> close() {
      if (!transport.sessions.remove(this)) {
        return CompletableFuture.completedFuture(null);
      }
      retire();
      wires.values().forEach(wire -> wire.thenAccept(Wire::drop));
      return connection.thenCompose(Link::close);
    }

    private CompletableFuture<Wire> wireTo(Node node) {
      var wire = wires.get(node);
      if (wire == null || wire.isCompletedExceptionally()) {
        var opening = connection.thenCompose(open -> toNode(open, node)).orTimeout(CONNECT_SECONDS, SECONDS);
        wire = opening.thenApply(open -> new Wire(this, open).watch());
        wires.put(node, wire);
      }
      return wire;
    }

    private static CompletableFuture<StatefulConnection<String, String>> toNode(
        StatefulConnection<String, String> open, Node node) {
      return open instanceof StatefulRedisClusterConnection<String, String> cluster
          ? cluster.getConnectionAsync(node.host(), node.port()).thenApply(toNode -> toNode)
          : CompletableFuture.completedFuture(open);
    }

    private void recoverFrom(Throwable failure, boolean wasConnected) {
      if (Errors.passes(failure) || Errors.isLostWrites(failure)) {
        transport.refreshTopology();
      }
      // One node that cannot be reached says nothing about the connections to the others.
      boolean isBroken = wasConnected
          ? Errors.code(failure).isEmpty()
          : !connection.isDone() || connection.isCompletedExceptionally();
      // A lasting fault, such as a missing replica, should not cost a new connection for every attempt.
      boolean isNew = System.nanoTime() - startedAt < SECONDS.toNanos(1);
      if (isBroken || !isNew && Errors.suggestsDemotion(failure)) {
        retire();
      }
    }

    private void release() {
      if (users.decrementAndGet() == 0) {
        close();
      }
    }
  }

  /** One socket. Once it has broken it is never used again, so a SYNC follows its writes or fails. */
  final class Wire {
    private final Session session;
    private final StatefulConnection<String, String> connection;
    private volatile @Nullable Flight flight;
    private volatile boolean isDropped;

    private Wire(Session session, StatefulConnection<String, String> connection) {
      this.session = session;
      this.connection = connection;
    }

    void drop() {
      isDropped = true;
      transport.wires.remove(connection);
      var latest = flight;
      session.retire();
      if (latest != null) {
        latest.fail(new RedisException("the connection closed"));
      }
    }

    private Wire watch() {
      // This spares Lettuce a timer for each command.
      connection.setTimeout(Duration.ZERO);
      transport.wires.put(connection, this);
      if (!connection.isOpen()) {
        drop();
      }
      return this;
    }

    private void send(Flight next) {
      flight = next;
      if (isDropped) {
        next.fail(new RedisException("the connection closed"));
      } else {
        long patience = next.patienceNanos(transport.patienceNanos);
        Runnable giveUp = () -> next.fail(new RedisException("no reply in " + NANOSECONDS.toMillis(patience) + " ms"));
        var timer = transport.after(patience, () -> transport.workers.execute(giveUp));
        next.end.thenRun(() -> timer.cancel(false));
        try {
          next.sendOn(connection);
        } catch (RedisException | IllegalStateException refused) {
          next.fail(refused);
        }
      }
    }
  }
}
