package seckill;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisClient;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.SlotHash;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * The way in: make one for the application, and share it between threads. It opens its own connections from your
 * Lettuce client, so it has that client's address, credentials and TLS.
 */
public final class Seckill implements AutoCloseable {
  private static final int MAX_STOCK_KEYS = 1024;

  private final Transport transport;
  private final Link link;
  private final Merger merger;
  private final Locks locks;

  private Seckill(Builder builder) {
    transport = new Transport(builder.client, builder.timeout);
    link = new Link(transport);
    merger = new Merger(transport, link);
    locks = new Locks(transport, builder.waitingConnections);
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
    return new Sale(key, link, merger);
  }

  /** A cart over 1 to 128 sales, which on a cluster must share a slot. */
  public Cart cart(String... keys) {
    return new Cart(Checks.keys(keys), link);
  }

  /** The stock of any number of sales or counters, in any slots and in the order given. Other keys are left out. */
  public Map<String, Stock> stock(Collection<String> keys) {
    var calls = new HashMap<List<String>, Call<Reply>>();
    var bySlot = keys.stream().distinct().collect(Collectors.groupingBy(this::slot));
    for (var inSlot : bySlot.values()) {
      for (int from = 0; from < inSlot.size(); from += MAX_STOCK_KEYS) {
        var some = inSlot.subList(from, Math.min(from + MAX_STOCK_KEYS, inSlot.size()));
        calls.put(some, link.call(new Request("SECKILL.STOCK", some.get(0)).with(some.toArray()), null));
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
    return new FencedLock(locks, new LockTerms(Checks.keys(keys), 30_000, null, true, null));
  }

  /** Who holds a lock, if anyone does. */
  public Optional<LockInfo> lockInfo(String key) {
    return Optional.ofNullable(link.read(Request.on("SECKILL.INFO", key)).orNull(LockInfo::of));
  }

  /**
   * A reader of a sale's stream. A missing group is made, and starts at the oldest entry. Give each worker its own
   * {@code consumer} name, and keep it across restarts.
   */
  public EventReader events(String stream, String group, String consumer) {
    return new EventReader(transport, new ConsumerGroup.Member(stream, group, consumer), 60_000, 0, false);
  }

  /** Closes the library's connections, and not your client. A lock that is still held is lost as its lease ends. */
  @Override
  public void close() {
    transport.close();
  }

  private int slot(String key) {
    return transport.isCluster() ? SlotHash.getSlot(key.getBytes(UTF_8)) : 0;
  }

  /** The settings of a {@link Seckill}. */
  public static final class Builder {
    private final AbstractRedisClient client;
    private Duration timeout = Duration.ofSeconds(10);
    private int waitingConnections = 8;

    private Builder(AbstractRedisClient client) {
      this.client = client;
    }

    /** How long a call is resent, by default 10 s. To ride out a failover, make it longer than one takes. */
    public Builder timeout(Duration length) {
      timeout = Duration.ofMillis(Checks.millis("a timeout", length, 1));
      return this;
    }

    /** How many threads may wait for locks in the server, by default 8. Each needs a connection. The rest poll. */
    public Builder waitingConnections(int count) {
      waitingConnections = (int) Checks.number("waiting connections", count, 0, 10_000);
      return this;
    }

    /**
     * Opens a connection for sales and one for locks.
     *
     * @throws UnavailableException if it cannot
     */
    public Seckill connect() {
      var seckill = new Seckill(this);
      try {
        seckill.link.open();
        seckill.locks.link.open();
        if (client instanceof RedisClient single) {
          SentinelWatch.startIfUsed(single, seckill.transport);
        }
        return seckill;
      } catch (UnavailableException failure) {
        seckill.close();
        throw failure;
      }
    }
  }
}
