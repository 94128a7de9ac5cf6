package example;

import java.time.Duration;
import java.util.ArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.UnifiedJedis;

/** Checks the example with many more threads than its pool has connections, on the server at PORT. */
public final class Crowd {
  private static final String KEY = "lock";

  private Crowd() {}

  private static FutureTask<Void> waiter(UnifiedJedis jedis) {
    return new FutureTask<>(
        () -> {
          Example.withLock(jedis, KEY, Duration.ofSeconds(60), (fence, renew) -> renew.run());
          return null;
        });
  }

  /** Exits with an error if a check fails. */
  public static void main(String[] args) throws InterruptedException, ExecutionException {
    try (var jedis = RedisClient.create("127.0.0.1", Integer.parseInt(System.getenv("PORT")))) {
      jedis.set(KEY, "rival");
      var crowd = new ArrayList<FutureTask<Void>>();
      for (var i = 0; i < 200; i++) {
        crowd.add(waiter(jedis));
        new Thread(crowd.get(i)).start();
      }
      var interrupted = new Thread(waiter(jedis));
      interrupted.start();
      Thread.sleep(500);
      interrupted.interrupt();
      interrupted.join(30_000);
      if (interrupted.isAlive()) {
        throw new IllegalStateException("an interrupted waiter went on waiting");
      }
      jedis.del(KEY);
      for (var waiter : crowd) {
        waiter.get();
      }
    }
  }
}
