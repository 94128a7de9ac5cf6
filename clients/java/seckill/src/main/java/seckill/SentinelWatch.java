package seckill;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisException;
import io.lettuce.core.sentinel.api.StatefulRedisSentinelConnection;
import java.time.Duration;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Reconnects when a Sentinel names a new primary. Lettuce asks only when it connects, and after a failover the
 * old primary stays a primary for many seconds.
 */
final class SentinelWatch {
  private static final long PERIOD_NANOS = MILLISECONDS.toNanos(250);

  private final RedisClient client;
  private final Transport transport;
  private @Nullable StatefulRedisSentinelConnection<String, String> sentinel;
  private Set<String> primaries = Set.of();
  private int failures;

  SentinelWatch(RedisClient client, Transport transport) {
    this.client = client;
    this.transport = transport;
  }

  /** Asks now, and again until the library is closed or the server turns out not to be a Sentinel. */
  void poll() {
    if (transport.isClosed()) {
      disconnect();
      return;
    }
    try {
      var latest = ask();
      if (!latest.equals(primaries) && (!primaries.isEmpty() || failures > 0)) {
        transport.reconnectAll();
      }
      primaries = latest;
      failures = 0;
    } catch (RedisException failure) {
      // Lettuce would retry the same Sentinel. A new connection goes to the first one that answers.
      disconnect();
      failures++;
      // A client does not reveal whether it uses Sentinel. If it does not, its server refuses the question.
      if (primaries.isEmpty() && !Errors.passes(failure)) {
        return;
      }
    }
    transport.after(PERIOD_NANOS, () -> transport.workers.execute(this::poll));
  }

  private Set<String> ask() {
    if (sentinel == null) {
      sentinel = client.connectSentinel();
      sentinel.setTimeout(Duration.ofSeconds(1));
    }
    var masters = sentinel.sync().masters();
    return masters.stream().map(map -> map.get("ip") + " " + map.get("port")).collect(Collectors.toSet());
  }

  private void disconnect() {
    if (sentinel != null) {
      Link.close(sentinel);
      sentinel = null;
    }
  }
}
