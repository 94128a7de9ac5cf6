package seckill;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisChannelHandler;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisConnectionException;
import io.lettuce.core.RedisConnectionStateListener;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.SlotHash;
import io.lettuce.core.cluster.models.partitions.RedisClusterNode;
import java.time.Duration;
import java.util.List;
import java.util.Map;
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
final class Transport implements RedisConnectionStateListener {
  /** For work that may block or that runs the user's code, neither of which may hold up the timer. */
  final Executor workers = Executors.newCachedThreadPool(Transport::daemon);

  final Set<Link.Session> sessions = ConcurrentHashMap.newKeySet();
  /** By Lettuce's connection. */
  final Map<Object, Link.Wire> wires = new ConcurrentHashMap<>();
  final long timeoutNanos;
  final long patienceNanos;
  private final AbstractRedisClient client;
  private final List<RedisURI> servers;
  private final ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1, Transport::daemon);
  private final AtomicBoolean isRefreshing = new AtomicBoolean();
  private volatile boolean isClosed;

  /** With no {@code servers}, it connects to the client's own address. */
  Transport(AbstractRedisClient client, List<RedisURI> servers, Duration timeout) {
    this.client = client;
    this.servers = servers;
    timeoutNanos = timeout.toNanos();
    patienceNanos = patienceFor(timeoutNanos);
    timer.setRemoveOnCancelPolicy(true);
    timer.setKeepAliveTime(10, SECONDS);
    timer.allowCoreThreadTimeOut(true);
    client.addListener(this);
  }

  /** The pause after this many failures in a row: 4 ms, doubling to 256, and cut at random by up to a half. */
  static long backoffNanos(int failures) {
    long nanos = MILLISECONDS.toNanos(4L << Math.min(failures, 6));
    return ThreadLocalRandom.current().nextLong(nanos / 2, nanos);
  }

  /** How long a reply may take before its connection counts as dead. It leaves time for two more attempts. */
  static long patienceFor(long timeoutNanos) {
    return Math.max(MILLISECONDS.toNanos(500), Math.min(timeoutNanos / 3, SECONDS.toNanos(15)));
  }

  Future<?> after(long nanos, Runnable task) {
    return timer.schedule(task, nanos, NANOSECONDS);
  }

  CompletableFuture<StatefulConnection<String, String>> connect() {
    if (isClosed) {
      return CompletableFuture.failedFuture(new SeckillException("this Seckill is closed", null));
    }
    // Lettuce can connect to a client's own address only by blocking.
    return CompletableFuture.supplyAsync(this::connectNow, workers);
  }

  int slot(String key) {
    return client instanceof RedisClusterClient ? SlotHash.getSlot(key.getBytes(UTF_8)) : 0;
  }

  /** The primary that has this key, as far as the client knows. */
  Node route(String key) {
    if (!(client instanceof RedisClusterClient cluster)) {
      return Node.PRIMARY;
    }
    var owner = cluster.getPartitions().getPartitionBySlot(slot(key));
    // Any node can say where the slot is, or that nobody has it.
    return owner == null ? cluster.getPartitions().stream().map(Transport::node).findAny().orElse(Node.PRIMARY)
        : node(owner);
  }

  List<Node> primaries() {
    return client instanceof RedisClusterClient cluster
        ? cluster.getPartitions().stream().filter(node -> !node.getSlots().isEmpty()).map(Transport::node).toList()
        : List.of(Node.PRIMARY);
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
    client.removeListener(this);
  }

  @Override
  public void onRedisDisconnected(RedisChannelHandler<?, ?> connection) {
    var wire = wires.get(connection);
    if (wire != null) {
      wire.drop();
    }
  }

  @Override
  public void onRedisExceptionCaught(RedisChannelHandler<?, ?> connection, Throwable cause) {
    // The disconnection that follows is what counts. Lettuce 6.1 has no default for this method.
  }

  private StatefulConnection<String, String> connectNow() {
    if (client instanceof RedisClusterClient cluster) {
      return cluster.connect();
    }
    return servers.isEmpty() ? ((RedisClient) client).connect() : connectToPrimary();
  }

  @SuppressWarnings("PMD.CloseResource") // The one that is returned stays open.
  private StatefulConnection<String, String> connectToPrimary() {
    var none = new RedisConnectionException("none of " + servers + " is a primary that answers");
    for (var server : servers) {
      StatefulRedisConnection<String, String> connection = null;
      try {
        connection = ((RedisClient) client).connect(server);
        if ("master".equals(connection.sync().role().get(0))) {
          return connection;
        }
      } catch (RedisException failure) {
        none.addSuppressed(failure);
      }
      if (connection != null) {
        connection.closeAsync();
      }
    }
    throw none;
  }

  private static Node node(RedisClusterNode node) {
    return new Node(node.getUri().getHost(), node.getUri().getPort());
  }

  private static Thread daemon(Runnable task) {
    var thread = new Thread(task, "seckill");
    thread.setDaemon(true);
    return thread;
  }
}
