package shop;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.output.ArrayOutput;
import jakarta.annotation.PostConstruct;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnection;
import org.springframework.stereotype.Component;

/** The sale in Redis. Every command here is safe to repeat. */
@Component
class Sale {
  record Order(String order, String state) {}

  private final RedisConnectionFactory factory;
  private final Settings settings;

  Sale(RedisConnectionFactory factory, Settings settings) {
    this.factory = factory;
    this.settings = settings;
  }

  /** Leaves a sale that exists untouched, so a restart never resets the stock. */
  @PostConstruct
  void create() {
    var holdMs = settings.hold().toMillis();
    call("SECKILL.CREATE", settings.stock(), "LIMIT", 1, "HOLD", holdMs, "STREAM", settings.stream());
  }

  /** Holds one unit, and gives the status. */
  String buy(String buyer, String order) {
    return (String) call("SECKILL.DECR", 1, "BUYER", buyer, "ORDER", order).get(0);
  }

  /** Turns a hold into a sale, and gives the status. */
  String confirm(String order) {
    return (String) call("SECKILL.CONFIRM", order).get(0);
  }

  /** The buyer's orders, newest first. */
  List<Order> ordersOf(String buyer) {
    if (!(field(call("SECKILL.BUYER", buyer), "orders") instanceof List<?> orders)) {
      return List.of();
    }
    return orders.stream()
        .map(order -> (List<?>) order)
        .map(order -> new Order((String) field(order, "order"), (String) field(order, "state")))
        .toList();
  }

  /** A map arrives as a list of alternating names and values. */
  private static Object field(List<?> map, String name) {
    for (int i = 0; i + 1 < map.size(); i += 2) {
      if (name.equals(map.get(i))) {
        return map.get(i + 1);
      }
    }
    return null;
  }

  /** The plain execute(command, args) cannot read integers. ArrayOutput makes any reply a list. */
  private List<?> call(String command, Object... args) {
    var bytes =
        Stream.concat(Stream.of(settings.sale()), Stream.of(args))
            .map(arg -> arg.toString().getBytes(UTF_8))
            .toArray(byte[][]::new);
    try (var connection = (LettuceConnection) factory.getConnection()) {
      return (List<?>) connection.execute(command, new ArrayOutput<>(StringCodec.UTF8), bytes);
    }
  }
}
