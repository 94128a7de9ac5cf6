package seckill;

import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisCommandTimeoutException;
import io.lettuce.core.RedisException;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.protocol.AsyncCommand;
import io.lettuce.core.protocol.Command;
import io.netty.buffer.ByteBuf;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** One sending of a request. If it fails, it knows whether the server may have run it. */
final class Attempt extends AsyncCommand<String, String, Reply> {
  private static final Set<String> ERRORS_AFTER_RUNNING = Set.of("UNREPLICATED", "UNBLOCKED");
  private static final Set<String> PASSING_ERRORS =
      Set.of("UNREPLICATED", "UNBLOCKED", "NOREPLICAS", "READONLY", "LOADING", "MASTERDOWN", "CLUSTERDOWN",
          "TRYAGAIN", "MOVED", "ASK");

  /** No later than the server saw it, by {@link System#nanoTime}. */
  final long startedAt = System.nanoTime();

  private enum State { NEW, SENT, WITHDRAWN }

  private final AtomicReference<State> state = new AtomicReference<>(State.NEW);
  // Lettuce writes a command again by itself, after a redirection or a reconnection.
  private final AtomicInteger writes = new AtomicInteger();
  private final AtomicInteger redirections = new AtomicInteger();
  private volatile @Nullable StatefulConnection<String, String> connection;

  Attempt(Request request) {
    super(new Command<>(request.name, new ReplyOutput(), request));
  }

  /** The first word of a server's error, or "" for any other failure. */
  static String code(Throwable failure) {
    return failure instanceof RedisCommandExecutionException ? failure.getMessage().split(" ", 2)[0] : "";
  }

  static boolean isWorthResending(Throwable failure) {
    var code = code(failure);
    return code.isEmpty() ? !(failure instanceof SeckillException) : PASSING_ERRORS.contains(code);
  }

  void sendOn(StatefulConnection<String, String> open) {
    if (state.compareAndSet(State.NEW, State.SENT)) {
      connection = open;
      open.dispatch(this);
    }
  }

  /** Makes sure that it is never sent, or gives false if it is too late for that. */
  boolean withdraw() {
    if (state.compareAndExchange(State.NEW, State.WITHDRAWN) == State.SENT) {
      return false;
    }
    completeExceptionally(new RedisException("withdrawn while it waited for a connection"));
    return true;
  }

  boolean mayHaveRun(Throwable failure) {
    if (failure instanceof RedisCommandTimeoutException) {
      return !withdraw();
    }
    var code = code(failure);
    boolean wasRejected = !code.isEmpty() && !ERRORS_AFTER_RUNNING.contains(code);
    return writes.get() - redirections.get() > (wasRejected ? 1 : 0);
  }

  /** Whether one server ran it once, and no other copy of it can have run. */
  boolean ranOnce() {
    return writes.get() - redirections.get() == 1;
  }

  /** Whether both went straight down one connection. */
  boolean tookSameRoute(Attempt other) {
    return writes.get() == 1 && other.writes.get() == 1 && connection.equals(other.connection);
  }

  @Override
  public void encode(ByteBuf buffer) {
    var output = (ReplyOutput) getOutput();
    // Any other error ends the attempt, so those that came before this write were redirections.
    redirections.set(output.errors());
    output.reset();
    writes.incrementAndGet();
    super.encode(buffer);
  }
}
