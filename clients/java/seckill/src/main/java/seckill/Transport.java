package seckill;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisClient;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.cluster.RedisClusterClient;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;

/** The user's client, the connections made from it, and the library's threads, which end when idle. */
final class Transport {
  /** For work that may block or that runs the user's code, neither of which may hold up the timer. */
  final Executor workers = Executors.newCachedThreadPool(Transport::daemon);

  final Set<Link.Session> sessions = ConcurrentHashMap.newKeySet();
  final long timeoutNanos;
  private final AbstractRedisClient client;
  private final ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1, Transport::daemon);
  private final AtomicBoolean isRefreshing = new AtomicBoolean();
  private volatile long longestBlockMs = 30_000;
  private volatile boolean isClosed;

  Transport(AbstractRedisClient client, Duration timeout) {
    this.client = client;
    timeoutNanos = timeout.toNanos();
    timer.setRemoveOnCancelPolicy(true);
    timer.setKeepAliveTime(10, SECONDS);
    timer.allowCoreThreadTimeOut(true);
  }

  /** The pause after this many failures in a row: about 10 ms, doubling to 200, and never in step. */
  static long backoffNanos(int failures) {
    long nanos = MILLISECONDS.toNanos(Math.min(200, 10 << Math.min(failures, 5)));
    return ThreadLocalRandom.current().nextLong(nanos / 2, nanos * 3 / 2);
  }

  /** How long a reply may take before its connection counts as dead. It leaves time for two more attempts. */
  static long patienceNanos(long timeoutNanos) {
    return Math.max(MILLISECONDS.toNanos(500), Math.min(timeoutNanos / 3, SECONDS.toNanos(5)));
  }

  Future<?> after(long nanos, Runnable task) {
    return timer.schedule(task, nanos, NANOSECONDS);
  }

  CompletableFuture<StatefulConnection<String, String>> connect() {
    // Lettuce can connect to a client's own address only by blocking.
    return CompletableFuture.supplyAsync(this::connectNow, workers);
  }

  /** The longest BLOCK that stays well within the client's own timeout. */
  long longestBlockMs() {
    return longestBlockMs;
  }

  boolean isCluster() {
    return client instanceof RedisClusterClient;
  }

  /** A dead node sends no redirection, and by itself Lettuce takes many seconds to look for its successor. */
  void refreshTopology() {
    if (client instanceof RedisClusterClient cluster && !isClosed && isRefreshing.compareAndSet(false, true)) {
      after(MILLISECONDS.toNanos(500), () -> isRefreshing.set(false));
      workers.execute(cluster::refreshPartitionsAsync);
    }
  }

  void reconnectAll() {
    sessions.forEach(Link.Session::retire);
  }

  boolean isClosed() {
    return isClosed;
  }

  void close() {
    isClosed = true;
    // It waits, so that a shutdown of the client that follows does not find them half closed.
    var closing = sessions.stream().map(Link.Session::close).toArray(CompletableFuture[]::new);
    CompletableFuture.allOf(closing).exceptionally(failure -> null).completeOnTimeout(null, 1, SECONDS).join();
  }

  private StatefulConnection<String, String> connectNow() {
    StatefulConnection<String, String> connection =
        client instanceof RedisClusterClient cluster ? cluster.connect() : ((RedisClient) client).connect();
    if (!connection.getTimeout().isZero()) {
      longestBlockMs = Math.max(1, Math.min(30_000, connection.getTimeout().toMillis() / 2));
    }
    return connection;
  }

  private static Thread daemon(Runnable task) {
    var thread = new Thread(task, "seckill");
    thread.setDaemon(true);
    return thread;
  }
}
