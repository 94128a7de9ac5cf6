package seckill;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisException;
import io.lettuce.core.sentinel.api.StatefulRedisSentinelConnection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Reconnects when a Sentinel names a new primary. Lettuce asks only when it connects, and after a failover the
 * old primary can go on for many seconds, acknowledging purchases and renewals that the new one never sees.
 */
final class SentinelWatch {
  private static final long PERIOD_NANOS = MILLISECONDS.toNanos(250);

  private final Transport transport;
  private final StatefulRedisSentinelConnection<String, String> sentinel;

  private SentinelWatch(Transport transport, StatefulRedisSentinelConnection<String, String> sentinel) {
    this.transport = transport;
    this.sentinel = sentinel;
  }

  /** A client does not reveal whether it uses Sentinel. If it does not, its server refuses the question. */
  static void startIfUsed(RedisClient client, Transport transport) {
    StatefulRedisSentinelConnection<String, String> sentinel = null;
    try {
      sentinel = client.connectSentinel();
      new SentinelWatch(transport, sentinel).poll(addresses(sentinel.sync().masters()));
    } catch (RedisException notSentinel) {
      if (sentinel != null) {
        sentinel.close();
      }
    }
  }

  private static Set<String> addresses(List<Map<String, String>> primaries) {
    return primaries.stream().map(map -> map.get("ip") + " " + map.get("port")).collect(Collectors.toSet());
  }

  private void poll(Set<String> known) {
    if (transport.isClosed()) {
      Link.close(sentinel);
      return;
    }
    sentinel.async().masters().whenComplete((primaries, failure) -> {
      var latest = failure == null ? addresses(primaries) : known;
      if (!latest.equals(known)) {
        transport.reconnectAll();
      }
      transport.after(PERIOD_NANOS, () -> poll(latest));
    });
  }
}
