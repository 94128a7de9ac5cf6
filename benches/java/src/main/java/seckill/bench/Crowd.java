package seckill.bench;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import redis.clients.jedis.Jedis;

/** An application server: threads with a Jedis connection each, and one Redisson between them. */
final class Crowd implements AutoCloseable {
  static final int THREADS = 50;
  private static final int TIMEOUT_MS = 60_000;
  private static final String HOST = "127.0.0.1";

  final Jedis admin;
  final RedissonClient redisson;
  private final List<Jedis> connections;
  private final ExecutorService threads =
      Executors.newFixedThreadPool(
          THREADS,
          task -> {
            // After a failure, threads that still wait for a lock must not keep the process up.
            Thread thread = new Thread(task);
            thread.setDaemon(true);
            return thread;
          });

  /** How long a round lasted, and the times that its turns reported. */
  record Round(double seconds, Histogram nanos) {
    long turns() {
      return nanos.getTotalCount();
    }
  }

  Crowd(int port) {
    admin = new Jedis(HOST, port, TIMEOUT_MS);
    connections = Stream.generate(() -> new Jedis(HOST, port, TIMEOUT_MS)).limit(THREADS).toList();
    Config config = new Config();
    config.useSingleServer().setAddress("redis://" + HOST + ":" + port).setTimeout(TIMEOUT_MS);
    redisson = Redisson.create(config);
  }

  /** Threads take turns for that long, at least one each. A turn gives a time in nanoseconds. */
  Round runFor(int ms, ToLongFunction<Jedis> turn) throws InterruptedException {
    CompletionService<Histogram> finished = new ExecutorCompletionService<>(threads);
    long start = System.nanoTime();
    for (Jedis connection : connections) {
      finished.submit(
          () -> {
            Histogram own = new Histogram(2);
            while (own.getTotalCount() == 0 || System.nanoTime() - start < ms * 1_000_000L) {
              own.recordValue(turn.applyAsLong(connection));
            }
            return own;
          });
    }
    Histogram nanos = new Histogram(2);
    for (int i = 0; i < THREADS; i++) {
      try {
        nanos.add(finished.take().get());
      } catch (ExecutionException e) {
        throw new IllegalStateException("a thread failed", e);
      }
    }
    return new Round((System.nanoTime() - start) / 1e9, nanos);
  }

  /** Numbers the connections, and so the threads of a round, from 0. */
  int placeOf(Jedis jedis) {
    return connections.indexOf(jedis);
  }

  /** Loads a Lua rival, and gives its SHA. */
  String loadScript(String name) {
    try (InputStream source = Crowd.class.getResourceAsStream("/" + name + ".lua")) {
      return admin.scriptLoad(new String(source.readAllBytes(), StandardCharsets.UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    redisson.shutdown();
    connections.forEach(Jedis::close);
    admin.close();
  }
}
