package tests;

import static org.awaitility.Awaitility.await;

import io.lettuce.core.RedisClient;
import io.lettuce.core.api.sync.RedisCommands;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.Objects;
import org.awaitility.Awaitility;
import seckill.Seckill;

/** One real server with the module, on loopback, for all tests. It stores nothing, and ends with the JVM. */
final class Server {
  static final Duration PATIENCE = Duration.ofSeconds(60);
  static final int PORT = start();
  static final RedisClient CLIENT = RedisClient.create("redis://127.0.0.1:" + PORT);
  static final RedisCommands<String, String> REDIS =
      await().pollInSameThread().ignoreExceptions().until(() -> CLIENT.connect().sync(), Objects::nonNull);
  static final Seckill SECKILL = Seckill.builder(CLIENT).timeout(PATIENCE).connect();

  private Server() {}

  private static int start() {
    Awaitility.setDefaultTimeout(PATIENCE);
    Awaitility.setDefaultPollInterval(Duration.ofMillis(10));
    var binary = System.getenv().getOrDefault("REDIS_SERVER", "redis-server");
    var module = Objects.requireNonNull(System.getenv("SECKILL_MODULE"), "set SECKILL_MODULE");
    try {
      int port = freePort();
      String[] command = {binary, "--bind", "127.0.0.1", "--port", "" + port, "--save", "", "--loadmodule", module};
      var process = new ProcessBuilder(command).redirectOutput(ProcessBuilder.Redirect.DISCARD).start();
      Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
      return port;
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private static int freePort() throws IOException {
    try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }
}
