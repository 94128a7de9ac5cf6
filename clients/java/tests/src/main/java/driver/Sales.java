package driver;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.function.BiFunction;
import seckill.Cart;
import seckill.Counter;
import seckill.Imported;
import seckill.Order;
import seckill.Purchase;
import seckill.Returned;
import seckill.Sale;
import seckill.SaleInfo;
import seckill.SaleSettings;
import seckill.Seckill;

/** The operations on sales and carts. */
final class Sales {
  private Sales() {}

  static Object call(Seckill seckill, Task task) {
    if ("stock".equals(task.text("op"))) {
      var keys = List.of(task.keys());
      return keys.stream().map(seckill.stock(keys)::get).toList();
    }
    if ("take".equals(task.text("op"))) {
      return within(seckill.counter(task.text("key")), Counter::within, task).take(task.number("quantity"));
    }
    return task.has("keys")
        ? call(within(seckill.cart(task.keys()), Cart::within, task), task)
        : call(within(seckill.sale(task.text("key")), Sale::within, task), task);
  }

  private static <T> T within(T target, BiFunction<T, Duration, T> limit, Task task) {
    return task.has("within") ? limit.apply(target, task.duration("within")) : target;
  }

  private static Object call(Sale sale, Task task) {
    return switch (task.text("op")) {
      case "create" -> sale.create(task.number("stock"), settings(task));
      case "alter" -> {
        sale.alter(settings(task));
        yield null;
      }
      case "restock" -> sale.restock(task.number("delta"), task.text("id"));
      case "setstock" -> sale.setStock(task.number("total"), task.number("version"));
      case "buy" -> sale.buy(purchase(task), task.number("quantity"));
      case "confirm" -> sale.confirm(task.text("order"));
      case "cancel" -> sale.cancel(task.text("order"));
      case "refund" -> sale.refund(task.text("order"), returned(task));
      case "extend" -> sale.extend(task.text("order"), task.duration("ms"));
      case "addunits" -> sale.addUnits(task.text("id"), task.texts("names"));
      case "units" -> sale.units().toList();
      case "seatmap" -> sale.seatMap();
      case "import" -> sale.importOrder(imported(task));
      case "amend" -> task.has("drop") || task.has("pick")
          ? sale.swap(task.text("order"), task.texts("drop"), task.texts("pick"), task.text("id"), returned(task))
          : sale.amend(task.text("order"), task.number("delta"), task.text("id"), returned(task));
      case "info" -> sale.info();
      case "order" -> sale.order(task.text("order"));
      case "buyer" -> sale.buyer(task.text("buyer"));
      case "orders" -> (task.has("state") ? sale.orders(state(task)) : sale.orders()).toList();
      default -> throw new UnsupportedOperationException(task.text("op"));
    };
  }

  private static Object call(Cart cart, Task task) {
    return switch (task.text("op")) {
      case "mbuy" -> cart.buy(purchase(task), task.numbers("quantities"));
      case "mconfirm" -> cart.confirm(task.text("order"));
      case "mcancel" -> cart.cancel(task.text("order"));
      case "mrefund" -> cart.refund(task.text("order"), returned(task));
      case "mextend" -> cart.extend(task.text("order"), task.duration("ms"));
      case "mamend" -> cart.amend(task.text("order"), task.numbers("deltas"), task.text("id"), returned(task));
      default -> throw new UnsupportedOperationException(task.text("op"));
    };
  }

  private static Order.State state(Task task) {
    return Order.State.valueOf(task.text("state").toUpperCase(Locale.ROOT));
  }

  private static Returned returned(Task task) {
    return task.flag("norestock") ? Returned.LOST : Returned.RESTOCKED;
  }

  private static Imported imported(Task task) {
    var order = Imported.order(task.text("order"), state(task), task.number("quantity")).units(task.texts("pick"));
    order = task.has("buyer") ? order.buyer(task.text("buyer")) : order;
    order = task.has("deadline") ? order.deadline(Instant.ofEpochMilli(task.number("deadline"))) : order;
    order = task.has("ordered") ? order.ordered(task.number("ordered")) : order;
    return task.has("data") ? order.data(task.text("data")) : order;
  }

  private static Purchase purchase(Task task) {
    var purchase = task.has("buyer") ? Purchase.by(task.text("buyer")) : Purchase.anonymous();
    purchase = task.has("order") ? purchase.order(task.text("order")) : purchase;
    purchase = task.has("data") ? purchase.data(task.text("data")) : purchase;
    purchase = task.has("hold") ? purchase.hold(task.duration("hold")) : purchase;
    purchase = task.flag("queue") ? purchase.orQueue() : purchase;
    purchase = task.has("pick") ? purchase.pick(task.texts("pick")) : purchase;
    purchase = task.flag("together") ? purchase.together() : purchase;
    var lock = task.json.get("lock");
    return task.has("lock")
        ? purchase.whileHolding(lock.get("key").asString(), lock.get("token").asString())
        : purchase;
  }

  private static SaleSettings settings(Task task) {
    var settings = SaleSettings.none();
    for (var setting : task.json.path("settings").properties()) {
      var value = setting.getValue();
      settings = switch (setting.getKey()) {
        case "limit" -> settings.limit(value.asLong());
        case "start" -> settings.start(Instant.ofEpochMilli(value.asLong()));
        case "end" -> settings.end(Instant.ofEpochMilli(value.asLong()));
        case "hold" -> settings.hold(Duration.ofMillis(value.asLong()));
        case "retain" -> settings.retain(Duration.ofMillis(value.asLong()));
        case "late" -> settings.late(Duration.ofMillis(value.asLong()));
        case "maxqueue" -> settings.maxQueue(value.asLong());
        case "stream" -> settings.stream(value.asString());
        case "paused" -> settings.paused(value.asBoolean());
        case "kind" -> settings.kind(SaleInfo.Kind.valueOf(value.asString().toUpperCase(Locale.ROOT)));
        case "period" -> settings.period(
            Duration.ofMillis(value.get("ms").asLong()), Instant.ofEpochMilli(value.get("from").asLong()));
        case "draw" -> value.asBoolean() ? settings.draw() : settings;
        default -> throw new UnsupportedOperationException(setting.getKey());
      };
    }
    return settings;
  }
}
