package driver;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisFuture;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.StatefulRedisConnection;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import java.util.function.Predicate;
import seckill.Outcome;
import seckill.Purchase;

/** The operation "load". Its callers are threads, or with "async" chains of futures. */
final class Load {
  /** Two ways to make the purchase with one id. Each tells whether it answered OK. */
  private record Buying(Predicate<String> blocking, Function<String, CompletionStage<Boolean>> async) {}

  private final String prefix;
  private final Buying buying;
  private final long end;
  private final CompletableFuture<Long> total = new CompletableFuture<>();

  private Load(String prefix, Buying buying, long end) {
    this.prefix = prefix;
    this.buying = buying;
    this.end = end;
  }

  static long run(Client client, Task task) throws InterruptedException, ExecutionException {
    var connections = new ArrayList<StatefulRedisConnection<String, String>>();
    try {
      var ways = new ArrayList<Buying>();
      for (int caller = 0; caller < task.number("callers"); caller++) {
        // Callers share a connection, as Lettuce advises, unless WAIT would make each hold up the others.
        if (task.has("sha") && (connections.isEmpty() || task.has("replicas"))) {
          connections.add(((RedisClient) client.lettuce()).connect());
        }
        ways.add(task.has("sha") ? script(connections.get(connections.size() - 1), task) : library(client, task));
      }
      return runAll(ways, task);
    } finally {
      connections.forEach(StatefulRedisConnection::close);
    }
  }

  private static long runAll(List<Buying> ways, Task task) throws InterruptedException, ExecutionException {
    long end = System.nanoTime() + MILLISECONDS.toNanos(task.number("ms"));
    var callers = new ArrayList<Load>();
    for (var way : ways) {
      var caller = new Load(task.text("prefix") + "-" + callers.size() + "-", way, end);
      callers.add(caller);
      if (task.flag("async")) {
        caller.buyAsync(0);
      } else {
        caller.total.completeAsync(caller::buyBlocking, work -> new Thread(work).start());
      }
    }
    long purchases = 0;
    for (var caller : callers) {
      purchases += caller.total.get();
    }
    return purchases;
  }

  private static Buying library(Client client, Task task) {
    var sale = client.seckill().sale(task.text("key"));
    return new Buying(
        id -> sale.buy(Purchase.by(id).order(id), 1).isOk(),
        id -> sale.buyAsync(Purchase.by(id).order(id), 1).thenApply(Outcome::isOk));
  }

  private static Buying script(StatefulRedisConnection<String, String> connection, Task task) {
    var sha = task.text("sha");
    String[] keys = {task.text("key")};
    int replicas = task.has("replicas") ? (int) task.number("replicas") : 0;
    var redis = connection.async();
    Function<String, CompletionStage<Boolean>> buy = id -> {
      RedisFuture<List<Object>> reply = redis.evalsha(sha, ScriptOutputType.MULTI, keys, "1", id, id);
      var isOk = reply.thenApply(list -> "OK".equals(list.get(0)));
      return replicas == 0
          ? isOk
          : isOk.thenCombine(redis.waitForReplication(replicas, 1000), (ok, have) -> ok && have >= replicas);
    };
    return new Buying(id -> buy.apply(id).toCompletableFuture().join(), buy);
  }

  private long buyBlocking() {
    long count = 0;
    for (; System.nanoTime() - end < 0; count++) {
      if (!buying.blocking.test(prefix + count)) {
        throw refusal(count);
      }
    }
    return count;
  }

  private void buyAsync(long count) {
    if (System.nanoTime() - end >= 0) {
      total.complete(count);
      return;
    }
    buying.async.apply(prefix + count).whenComplete((isOk, failure) -> {
      if (failure == null && isOk) {
        buyAsync(count + 1);
      } else {
        total.completeExceptionally(failure == null ? refusal(count) : failure);
      }
    });
  }

  private IllegalStateException refusal(long count) {
    return new IllegalStateException(prefix + count + " did not answer OK");
  }
}
