package shop;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.util.List;
import java.util.regex.Pattern;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Profile;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;
import seckill.LostWritesException;
import seckill.Order;
import seckill.Status;
import seckill.UnavailableException;
import seckill.UnknownOutcomeException;

/** The shop's endpoints. None touches the database. */
@RestController
@Profile("!worker")
class Api {
  record Answer(String order, Status status) {}

  record Payment(String order, boolean refund) {}

  record Progress(String order, Order.State state, Long position) {}

  // Redis takes any bytes, but a NUL in an id would be refused by PostgreSQL and hold up the worker.
  private static final Pattern ID = Pattern.compile("[\\w-]{1,64}");
  private static final int MAX_CASES = 3;

  private final Orders orders;
  private final byte[] webhookSecret;

  Api(Orders orders, @Value("${shop.webhook-secret}") String webhookSecret) {
    this.orders = orders;
    this.webhookSecret = webhookSecret.getBytes(UTF_8);
  }

  /** The page makes the order id once, so a second click is the same order and gets the same answer. */
  @PostMapping("/orders")
  ResponseEntity<Answer> buy(
      @RequestParam String buyer, @RequestParam String order, @RequestParam(defaultValue = "0") int cases) {
    return answer(order, orders.buy(checked(buyer), checked(order), checked(cases, 0)));
  }

  @DeleteMapping("/orders")
  ResponseEntity<Answer> cancel(@RequestParam String buyer, @RequestParam String order) {
    return answer(order, orders.cancel(checked(buyer), checked(order)));
  }

  /** Did I win, or where am I on the waiting list? */
  @GetMapping("/orders")
  List<Progress> progress(@RequestParam String buyer) {
    return orders.of(checked(buyer)).stream()
        .map(order -> new Progress(order.id(), order.state(), order.position()))
        .toList();
  }

  /** A payment that comes after its hold has ended gets no goods, so the money must go back. */
  @PostMapping("/payments")
  Payment paid(@RequestHeader("Webhook-Secret") String secret, @RequestParam String order) {
    requireSecret(secret);
    var status = orders.confirm(checked(order));
    if (status == Status.QUEUED) {
      // It may yet be served, so the provider should deliver this again rather than return the money.
      throw new ResponseStatusException(HttpStatus.CONFLICT, "the order is on the waiting list");
    }
    return new Payment(order, status != Status.OK);
  }

  @PostMapping("/refunds")
  ResponseEntity<Answer> refund(@RequestHeader("Webhook-Secret") String secret, @RequestParam String order,
      @RequestParam String refund, @RequestParam int cases) {
    requireSecret(secret);
    return answer(order, orders.refundCases(checked(order), checked(refund), checked(cases, 1)));
  }

  /** This is no refusal, since the write may have been made. The same request finds out. */
  @ExceptionHandler({UnknownOutcomeException.class, UnavailableException.class, LostWritesException.class})
  @ResponseStatus(HttpStatus.SERVICE_UNAVAILABLE)
  String outage() {
    return "Send the same request again.";
  }

  private static ResponseEntity<Answer> answer(String order, Status status) {
    var code = switch (status) {
      case OK -> HttpStatus.OK;
      case QUEUED -> HttpStatus.ACCEPTED;
      default -> HttpStatus.CONFLICT;
    };
    return ResponseEntity.status(code).body(new Answer(order, status));
  }

  private void requireSecret(String secret) {
    if (!MessageDigest.isEqual(secret.getBytes(UTF_8), webhookSecret)) {
      throw new ResponseStatusException(HttpStatus.FORBIDDEN);
    }
  }

  private static String checked(String id) {
    if (!ID.matcher(id).matches()) {
      throw new ResponseStatusException(HttpStatus.BAD_REQUEST, "an id is 1 to 64 of A-Z a-z 0-9 _ -");
    }
    return id;
  }

  private static int checked(int cases, int min) {
    if (cases < min || cases > MAX_CASES) {
      throw new ResponseStatusException(HttpStatus.BAD_REQUEST, "cases must be " + min + " to " + MAX_CASES);
    }
    return cases;
  }
}
