package driver;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.lettuce.core.RedisFuture;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.StatefulRedisConnection;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import java.util.function.Predicate;
import seckill.Outcome;
import seckill.Purchase;
import seckill.Sale;

/** The operation "load". Its callers are threads, or with "async" chains of futures. */
final class Load {
  /** Two ways to buy and then confirm the order with one id. Each tells whether both answered OK. */
  private record Ordering(Predicate<String> blocking, Function<String, CompletableFuture<Boolean>> async) {}

  private final String prefix;
  private final Ordering ordering;
  private final long end;
  private final CompletableFuture<Long> total = new CompletableFuture<>();

  private Load(String prefix, Ordering ordering, long end) {
    this.prefix = prefix;
    this.ordering = ordering;
    this.end = end;
  }

  static long run(Client client, Task task) throws InterruptedException, ExecutionException {
    var keys = task.texts("keys");
    var ways = new ArrayList<Ordering>();
    for (int caller = 0; caller < task.number("callers"); caller++) {
      var key = keys.get(caller % keys.size());
      ways.add(task.has("scripts")
          ? scripts(client.connectionOf(caller), key, task.texts("scripts"))
          : library(client.seckill().sale(key)));
    }
    long end = System.nanoTime() + MILLISECONDS.toNanos(task.number("ms"));
    var callers = new ArrayList<Load>();
    for (var way : ways) {
      var caller = new Load(task.text("prefix") + "-" + callers.size() + "-", way, end);
      callers.add(caller);
      if (task.flag("async")) {
        caller.orderAsync(0);
      } else {
        caller.total.completeAsync(caller::orderBlocking, work -> new Thread(work).start());
      }
    }
    long orders = 0;
    for (var caller : callers) {
      orders += caller.total.get();
    }
    return orders;
  }

  private static Ordering library(Sale sale) {
    return new Ordering(
        id -> sale.buy(Purchase.by(id).order(id), 1).isOk() && sale.confirm(id).isOk(),
        id -> sale.buyAsync(Purchase.by(id).order(id), 1).thenCompose(bought ->
            bought.isOk() ? sale.confirmAsync(id).thenApply(Outcome::isOk) : CompletableFuture.completedFuture(false)));
  }

  private static Ordering scripts(StatefulRedisConnection<String, String> connection, String key, List<String> shas) {
    var redis = connection.async();
    Function<String, Function<String, CompletableFuture<Boolean>>> step = sha -> id -> {
      RedisFuture<List<Object>> reply = redis.evalsha(sha, ScriptOutputType.MULTI, new String[] {key}, id);
      return reply.thenCombine(redis.waitForReplication(1, 1000), (list, have) -> "OK".equals(list.get(0)) && have >= 1)
          .toCompletableFuture();
    };
    var buy = step.apply(shas.get(0));
    var confirm = step.apply(shas.get(1));
    return new Ordering(
        id -> buy.apply(id).join() && confirm.apply(id).join(),
        id -> buy.apply(id).thenCompose(isOk -> isOk ? confirm.apply(id) : CompletableFuture.completedFuture(false)));
  }

  private long orderBlocking() {
    long count = 0;
    for (; System.nanoTime() - end < 0; count++) {
      if (!ordering.blocking.test(prefix + count)) {
        throw refusal(count);
      }
    }
    return count;
  }

  private void orderAsync(long count) {
    if (System.nanoTime() - end >= 0) {
      total.complete(count);
      return;
    }
    ordering.async.apply(prefix + count).whenComplete((isOk, failure) -> {
      if (failure == null && isOk) {
        orderAsync(count + 1);
      } else {
        total.completeExceptionally(failure == null ? refusal(count) : failure);
      }
    });
  }

  private IllegalStateException refusal(long count) {
    return new IllegalStateException(prefix + count + " did not answer OK");
  }
}
