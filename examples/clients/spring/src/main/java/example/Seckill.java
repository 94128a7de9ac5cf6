package example;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.output.ArrayOutput;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeoutException;
import java.util.function.LongConsumer;
import java.util.stream.Stream;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnection;
import org.springframework.stereotype.Component;

/** The module's commands on Spring Data Redis with Lettuce. */
@Component
class Seckill {
  private static final long LEASE_MS = 30_000;
  // Keep this below spring.data.redis.timeout.
  private static final long WAIT_MS = 30_000;

  private final RedisConnectionFactory factory;

  Seckill(RedisConnectionFactory factory) {
    this.factory = factory;
  }

  /** Gives the status. The order id makes a resend harmless, so OK is a win even if nothing was taken. */
  String buy(String sale, String buyer, String order) {
    return (String) call("SECKILL.DECR", sale, 1, "BUYER", buyer, "ORDER", order).get(0);
  }

  /** Waits for the lock and runs the work with its fence. */
  void withLock(String key, LongConsumer work) throws TimeoutException {
    // Our own token, so that a resent LOCK does not wait for itself.
    var token = UUID.randomUUID().toString();
    var grant = callBlocking("SECKILL.LOCK", key, LEASE_MS, "TOKEN", token, "BLOCK", WAIT_MS);
    // Nil arrives as a short list, not as null.
    if (grant.size() < 2) {
      throw new TimeoutException(key + " stayed busy");
    }
    try {
      work.accept((Long) grant.get(1));
    } finally {
      call("SECKILL.UNLOCK", key, token);
    }
  }

  private List<?> call(String command, Object... args) {
    try (var connection = factory.getConnection()) {
      return execute(connection, command, args);
    }
  }

  /** A pipeline gets a connection of its own. On the shared one, BLOCK would hold up every thread. */
  private List<?> callBlocking(String command, Object... args) {
    try (var connection = factory.getConnection()) {
      connection.openPipeline();
      execute(connection, command, args);
      return (List<?>) connection.closePipeline().get(0);
    }
  }

  /** The plain execute(command, args) cannot read integers. ArrayOutput makes any reply a list. */
  private static List<?> execute(RedisConnection connection, String command, Object... args) {
    var bytes = Stream.of(args).map(arg -> arg.toString().getBytes(UTF_8)).toArray(byte[][]::new);
    var output = new ArrayOutput<>(StringCodec.UTF8);
    return (List<?>) ((LettuceConnection) connection).execute(command, output, bytes);
  }
}
