package seckill;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;

/** Several sales that an order changes together: all of them, or none. Writes are resent as a {@link Sale}'s. */
public final class Cart {
  private final List<String> keys;
  private final Sender sender;

  Cart(List<String> keys, Sender sender) {
    this.keys = keys;
    this.sender = sender;
  }

  /** This cart, with another time limit for each call. */
  public Cart within(Duration timeout) {
    return new Cart(keys, sender.within(Checks.nanos("a timeout", timeout)));
  }

  /** Takes a quantity from each sale, in the order of the keys. */
  public Outcome.CartChanged buy(Purchase purchase, long... quantities) {
    if (purchase.queues() || purchase.needsLock()) {
      throw new IllegalArgumentException("a cart can neither queue nor name a lock");
    }
    var order = purchase.orderOrNew();
    return change(purchase.addTo(Request.onAll("SECKILL.MDECR", keys).with(oneForEachKey(quantities)), order), order);
  }

  /** Turns every held line into a sold one. */
  public Outcome.CartChanged confirm(String order) {
    return change(request("MCONFIRM", order), order);
  }

  /** Cancels every held line. It never undoes a sold one. */
  public Outcome.CartChanged cancel(String order) {
    return change(request("MCANCEL", order), order);
  }

  /** Refunds every line. */
  public Outcome.CartChanged refund(String order, Returned units) {
    return change(units.addTo(request("MREFUND", order)), order);
  }

  /** Keeps every line held until at least {@code time} from now. */
  public Outcome.CartExtended extend(String order, Duration time) {
    var request = request("MEXTEND", order).with(Checks.millis("an extension", time, 1));
    return sender.change(request, order, reply -> new Outcome.CartExtended(
        reply.at(0).status(), reply.at(1).orNull(Reply::text), reply.at(2).orNull(Reply::time)));
  }

  /** Changes each line's quantity by its delta, once for each {@code id}. */
  public Outcome.CartChanged amend(String order, long[] deltas, String id, Returned units) {
    var request = request("MAMEND", order).with(oneForEachKey(deltas)).with(Checks.id("an amendment id", id));
    return change(units.addTo(request), order);
  }

  private Object[] oneForEachKey(long... numbers) {
    if (numbers.length != keys.size()) {
      throw new IllegalArgumentException(numbers.length + " numbers for a cart of " + keys.size() + " keys");
    }
    return Arrays.stream(numbers).boxed().toArray();
  }

  private Outcome.CartChanged change(Request request, String order) {
    return sender.change(request, order, reply -> new Outcome.CartChanged(
        reply.at(0).status(), order, reply.at(1).orNull(Reply::text), reply.at(2).number(), reply.at(3).texts()));
  }

  private Request request(String command, String order) {
    return Request.onAll("SECKILL." + command, keys).with(Checks.id("an order id", order));
  }
}
