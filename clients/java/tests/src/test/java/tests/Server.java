package tests;

import static org.awaitility.Awaitility.await;

import io.lettuce.core.RedisClient;
import io.lettuce.core.api.sync.RedisCommands;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.awaitility.Awaitility;
import org.springframework.util.FileSystemUtils;
import seckill.Seckill;

/** A real server on loopback, which ends with the JVM at the latest. The constants are one that all tests share. */
final class Server implements AutoCloseable {
  static final Duration PATIENCE = Duration.ofSeconds(60);
  static final String MODULE = Objects.requireNonNull(System.getenv("SECKILL_MODULE"), "set SECKILL_MODULE");

  static {
    Awaitility.setDefaultTimeout(PATIENCE);
    Awaitility.setDefaultPollInterval(Duration.ofMillis(10));
  }

  private static final Server SHARED = withModule();
  static final int PORT = SHARED.port;
  static final RedisClient CLIENT = SHARED.client;
  static final RedisCommands<String, String> REDIS = SHARED.redis;
  static final Seckill SECKILL = Seckill.builder(CLIENT).timeout(PATIENCE).connect();

  final int port = freePort();
  final RedisClient client = RedisClient.create("redis://127.0.0.1:" + port);
  RedisCommands<String, String> redis;
  private final List<String> command = new ArrayList<>();
  private final Path folder;
  private Process process;

  /** The settings are as on the command line. */
  Server(String... settings) {
    Path configuration;
    try {
      folder = Files.createTempDirectory("seckill");
      // A Sentinel needs a file to write to.
      configuration = Files.createFile(folder.resolve("server.conf"));
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
    command.add(System.getenv().getOrDefault("REDIS_SERVER", "redis-server"));
    command.add(configuration.toString());
    command.addAll(List.of("--bind", "127.0.0.1", "--port", "" + port, "--dir", folder.toString()));
    command.addAll(List.of(settings));
    Runtime.getRuntime().addShutdownHook(new Thread(this::remove));
    start();
  }

  static Server withModule(String... settings) {
    var all = new ArrayList<>(List.of("--loadmodule", MODULE, "--repl-diskless-sync-delay", "0"));
    all.addAll(List.of(settings));
    return new Server(all.toArray(String[]::new));
  }

  static int freePort() {
    try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  void crashAndRestart() {
    process.destroyForcibly().onExit().join();
    start();
  }

  @Override
  public void close() {
    client.shutdown();
    remove();
  }

  private void start() {
    try {
      process = new ProcessBuilder(command).redirectOutput(ProcessBuilder.Redirect.DISCARD).start();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
    redis = await().pollInSameThread().ignoreExceptions().until(() -> client.connect().sync(), Objects::nonNull);
  }

  private void remove() {
    process.destroyForcibly().onExit().join();
    FileSystemUtils.deleteRecursively(folder.toFile());
  }
}
