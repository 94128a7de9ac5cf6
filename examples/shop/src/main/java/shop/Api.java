package shop;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.util.List;
import java.util.regex.Pattern;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Profile;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** Each request is one Redis command, and none touches the database. */
@RestController
@Profile("!worker")
class Api {
  record Purchase(String order, String status) {}

  record Payment(String order, boolean refund) {}

  // Redis takes any bytes, but a NUL in an id would be refused by PostgreSQL and stop the worker.
  private static final Pattern ID = Pattern.compile("[\\w-]{1,64}");

  private final Sale sale;
  private final byte[] webhookSecret;

  Api(Sale sale, @Value("${shop.webhook-secret}") String webhookSecret) {
    this.sale = sale;
    this.webhookSecret = webhookSecret.getBytes(UTF_8);
  }

  /** The page makes the order id once, so a second click is the same order and gets the same answer. */
  @PostMapping("/orders")
  ResponseEntity<Purchase> buy(@RequestParam String buyer, @RequestParam String order) {
    var status = sale.buy(checked(buyer), checked(order));
    var code = status.equals("OK") ? HttpStatus.OK : HttpStatus.CONFLICT;
    return ResponseEntity.status(code).body(new Purchase(order, status));
  }

  /** A payment that comes after its hold has ended gets no unit, so the money must go back. */
  @PostMapping("/payments")
  Payment paid(@RequestHeader("Webhook-Secret") String secret, @RequestParam String order) {
    if (!MessageDigest.isEqual(secret.getBytes(UTF_8), webhookSecret)) {
      throw new ResponseStatusException(HttpStatus.FORBIDDEN);
    }
    return new Payment(order, !sale.confirm(checked(order)).equals("OK"));
  }

  /** Did I win? */
  @GetMapping("/orders")
  List<Sale.Order> orders(@RequestParam String buyer) {
    return sale.ordersOf(checked(buyer));
  }

  private static String checked(String id) {
    if (!ID.matcher(id).matches()) {
      throw new ResponseStatusException(HttpStatus.BAD_REQUEST, "an id is 1 to 64 of A-Z a-z 0-9 _ -");
    }
    return id;
  }
}
