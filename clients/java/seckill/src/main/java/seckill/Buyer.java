package seckill;

import java.util.List;

/** A buyer's units in one sale, and at most their newest 100 orders, newest first. */
public record Buyer(long held, long sold, long queued, List<Order> orders) {
  static Buyer of(Reply map) {
    return new Buyer(
        map.field("held").number(),
        map.field("sold").number(),
        map.field("queued").number(),
        map.field("orders").items().stream().map(Order::of).toList());
  }
}
