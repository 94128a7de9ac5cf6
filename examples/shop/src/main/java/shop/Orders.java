package shop;

import java.util.List;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Component;
import seckill.Buyer;
import seckill.Cart;
import seckill.Order;
import seckill.Purchase;
import seckill.Returned;
import seckill.Sale;
import seckill.SaleSettings;
import seckill.Seckill;
import seckill.Status;

/** An order is one phone, or a cart of one phone and some cases. Every method here is safe to repeat. */
@Component
@Profile("!worker")
class Orders {
  // A cart's lines carry this as their data, so that its payment settles both.
  private static final String CART = "cart";

  private final Sale phones;
  private final Sale cases;
  private final Cart cart;

  /** Leaves sales that exist untouched, so a restart never resets the stock. */
  Orders(Seckill seckill, Settings settings) {
    phones = seckill.sale(settings.phoneSale());
    cases = seckill.sale(settings.caseSale());
    cart = seckill.cart(settings.phoneSale(), settings.caseSale());
    var common = SaleSettings.none().hold(settings.hold()).stream(settings.stream());
    phones.create(settings.phones(), common.limit(1).maxQueue(settings.waitingList()));
    cases.create(settings.cases(), common);
  }

  /** Holds the goods. Only a phone by itself can join the waiting list. */
  Status buy(String buyer, String order, int caseCount) {
    var purchase = Purchase.by(buyer).order(order);
    return caseCount == 0
        ? phones.buy(purchase.orQueue(), 1).status()
        : cart.buy(purchase.data(CART), 1, caseCount).status();
  }

  Status confirm(String id) {
    return phones.order(id)
        .map(order -> isCart(order) ? cart.confirm(id).status() : phones.confirm(id).status())
        .orElse(Status.NOTFOUND);
  }

  /** Gives up a hold, or a place on the waiting list. */
  Status cancel(String buyer, String id) {
    return phones.order(id)
        .filter(order -> buyer.equals(order.buyer()))
        .map(order -> isCart(order) ? cart.cancel(id).status() : phones.cancel(id).status())
        .orElse(Status.NOTFOUND);
  }

  /** Puts some of a paid order's cases back on sale, once for each refund id. */
  Status refundCases(String id, String refundId, int count) {
    if (cases.order(id).filter(order -> order.state() == Order.State.HELD).isPresent()) {
      return Status.CONFLICT;
    }
    return cases.amend(id, -count, refundId, Returned.RESTOCKED).status();
  }

  /** The buyer's phone orders, newest first. */
  List<Order> of(String buyer) {
    return phones.buyer(buyer).map(Buyer::orders).orElse(List.of());
  }

  private static boolean isCart(Order order) {
    return CART.equals(order.data());
  }
}
