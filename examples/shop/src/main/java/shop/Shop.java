package shop;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.context.properties.EnableConfigurationProperties;

/** Serves HTTP, or with the profile "worker" copies the sales' events to PostgreSQL. */
@SpringBootApplication
@EnableConfigurationProperties(Settings.class)
public class Shop {
  /** Starts the service. */
  public static void main(String[] args) {
    SpringApplication.run(Shop.class, args);
  }
}
