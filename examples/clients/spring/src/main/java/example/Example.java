package example;

import java.util.concurrent.TimeoutException;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;

/** Buys a unit and works under a lock. The spring.data.redis properties name the server or the cluster. */
@SpringBootApplication
public class Example {
  /** Runs the example. */
  public static void main(String[] args) throws TimeoutException {
    try (var context = SpringApplication.run(Example.class, args)) {
      var seckill = context.getBean(Seckill.class);
      System.out.println("purchase: " + seckill.buy("sale:phone", "buyer-1", "order-1"));
      seckill.withLock("lock:invoice", fence -> System.out.println("fence: " + fence));
    }
  }
}
