package seckill;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.cluster.RedisClusterClient;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/**
 * The way in: make one for the application, and share it between threads. It opens its own connections from your
 * Lettuce client, so it has that client's address, credentials and TLS.
 */
public final class Seckill implements AutoCloseable {
  private static final int MAX_STOCK_KEYS = 1024;

  private final Transport transport;
  private final Sender sender;
  private final Locks locks;
  private final Set<Reading> readings = ConcurrentHashMap.newKeySet();

  private Seckill(Builder builder) {
    transport = new Transport(builder.client, builder.servers, builder.timeout);
    sender = new Sender(Channel.forWrites(transport), Channel.plain(transport), new Statuses(), transport.timeoutNanos);
    locks = new Locks(transport, sender, builder.waitingConnections);
  }

  /** Connects with the default settings. See {@link #builder}. */
  public static Seckill connect(AbstractRedisClient client) {
    return builder(client).connect();
  }

  /** Takes a {@link RedisClient} made with the URI of a server or of Sentinels, or a {@link RedisClusterClient}. */
  public static Builder builder(AbstractRedisClient client) {
    if (!(client instanceof RedisClient || client instanceof RedisClusterClient)) {
      throw new IllegalArgumentException("the client must be a RedisClient or a RedisClusterClient");
    }
    return new Builder(client);
  }

  /** The sale at this key. It need not exist yet. */
  public Sale sale(String key) {
    return new Sale(key, sender);
  }

  /** The plain counter at this key. */
  public Counter counter(String key) {
    return new Counter(key, sender);
  }

  /** A cart over 1 to 128 sales, which on a cluster must share a slot. */
  public Cart cart(String... keys) {
    return new Cart(Checks.keys(keys), sender);
  }

  /** The stock of any number of sales or counters, in any slots and in the order given. Other keys are left out. */
  public Map<String, Stock> stock(Collection<String> keys) {
    var calls = new HashMap<List<String>, Call<Reply>>();
    var bySlot = keys.stream().distinct().collect(Collectors.groupingBy(transport::slot));
    for (var inSlot : bySlot.values()) {
      for (int from = 0; from < inSlot.size(); from += MAX_STOCK_KEYS) {
        var some = inSlot.subList(from, Math.min(from + MAX_STOCK_KEYS, inSlot.size()));
        var request = new Request("SECKILL.STOCK", some.get(0)).with(some.toArray());
        calls.put(some, sender.reads().submit(Call.of(request, null, transport.timeoutNanos)));
      }
    }
    var found = new LinkedHashMap<String, Stock>();
    keys.forEach(key -> found.put(key, null));
    calls.forEach((some, call) -> {
      var reply = call.await();
      for (int i = 0; i < some.size(); i++) {
        found.put(some.get(i), reply.at(i).orNull(Stock::of));
      }
    });
    found.values().removeIf(Objects::isNull);
    return found;
  }

  /** An exclusive lock on 1 to 128 keys, all or none. On a cluster they must share a slot. */
  public FencedLock lock(String... keys) {
    return new FencedLock(locks, new LockTerms(Checks.keys(keys), 30_000, null, Long.MAX_VALUE, null));
  }

  /** Who holds a lock, if anyone does. */
  public Optional<LockInfo> lockInfo(String key) {
    return Optional.ofNullable(sender.read(Request.on("SECKILL.INFO", key)).orNull(LockInfo::of));
  }

  /**
   * A reader of a sale's stream. A missing group is made, and starts at the oldest entry. Give each worker its own
   * {@code consumer} name, and keep it across restarts.
   */
  public EventReader events(String stream, String group, String consumer) {
    return events(List.of(stream), group, consumer);
  }

  /** One reader of many streams, which on a cluster may be in any slots. */
  public EventReader events(Collection<String> streams, String group, String consumer) {
    return new EventReader(transport, readings, Subscription.of(streams, group, consumer));
  }

  /**
   * Says that the primary which serves {@code key} has the right data, so that it sells again. It is an operator's
   * decision, and is sent only once.
   */
  public void recover(String key) {
    var call = Call.of(new Request("SECKILL.RECOVER", key), key, transport.timeoutNanos);
    call.resend = Call.Resend.NEVER;
    sender.reads().submit(call).await();
  }

  /** Asks every primary once whether it has the module and is selling. It throws if one does not answer. */
  public Health health() {
    var calls = new TreeMap<String, Call<Reply>>();
    for (var primary : transport.primaries()) {
      var call = Call.of(new Request("INFO", "").with("seckill"), null, transport.patienceNanos);
      call.node = primary;
      call.resend = Call.Resend.NEVER;
      calls.put(primary.toString(), sender.reads().submit(call));
    }
    var servers = new TreeMap<String, Map<String, String>>();
    calls.forEach((address, call) -> servers.put(address, Health.fields(call.await())));
    return new Health(servers);
  }

  /** Tells {@code listener} how each later call ends. */
  public void addListener(StatusListener listener) {
    sender.statuses().listeners.add(Objects.requireNonNull(listener));
  }

  /**
   * From now on, a lock that is unlocked inside a transaction stays held until that ends, and a transaction rolls
   * back if a lock that it took or unlocked has been lost.
   */
  public void useTransactions(Transactions transactions) {
    locks.transactions = Objects.requireNonNull(transactions);
  }

  /** Makes the calling thread's transaction roll back also if a lock that the thread took before it is lost. */
  public void guardTransaction() {
    locks.guardTransaction();
  }

  /**
   * Prepares for a shutdown. It stops the readers, and gives them and the holders of locks up to {@code wait} to
   * finish. It then tells the remaining holders that their locks are lost, and releases those locks. A lock
   * {@link FencedLock#withoutRenewal} is left to run out.
   */
  public void drain(Duration wait) {
    long end = System.nanoTime() + MILLISECONDS.toNanos(Checks.millis("a wait", wait, 0));
    stopReaders(end);
    locks.releaseAll(end);
  }

  /**
   * Stops the readers and closes the library's connections, but not your client. Unless {@link #drain} came first, a
   * lock that is still held is lost as its lease ends.
   */
  @Override
  public void close() {
    stopReaders(System.nanoTime() + SECONDS.toNanos(2));
    transport.close();
  }

  private void stopReaders(long end) {
    Waits.until(end, readings.stream().map(Reading::stop).toList());
  }

  /** The settings of a {@link Seckill}. */
  public static final class Builder {
    private final AbstractRedisClient client;
    private Duration timeout = Duration.ofSeconds(10);
    private int waitingConnections = 16;
    private List<RedisURI> servers = List.of();

    private Builder(AbstractRedisClient client) {
      this.client = client;
    }

    /** How long a call is resent, by default 10 s. To ride out a failover, make it longer than one takes. */
    public Builder timeout(Duration length) {
      timeout = Duration.ofMillis(Checks.millis("a timeout", length, 1));
      return this;
    }

    /** How many threads may wait for locks in the server, by default 16. Each needs a connection. The rest poll. */
    public Builder waitingConnections(int count) {
      waitingConnections = (int) Checks.number("waiting connections", count, 0, 10_000);
      return this;
    }

    /** For a fixed primary and replicas: connects to whichever of these is the primary, not to the client's URI. */
    public Builder servers(List<RedisURI> addresses) {
      if (addresses.isEmpty() || !(client instanceof RedisClient)) {
        throw new IllegalArgumentException("servers must not be empty, and need a RedisClient");
      }
      servers = List.copyOf(addresses);
      return this;
    }

    /**
     * Opens the first connection.
     *
     * @throws UnavailableException if it cannot
     */
    public Seckill connect() {
      var seckill = new Seckill(this);
      try {
        seckill.sender.writes().open();
        if (client instanceof RedisClient single && servers.isEmpty()) {
          new SentinelWatch(single, seckill.transport).poll();
        }
        return seckill;
      } catch (UnavailableException failure) {
        seckill.close();
        throw failure;
      }
    }
  }
}
