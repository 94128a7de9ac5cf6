package shop;

import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;

/** The keys of the sale and its stream, the units for sale, and how long a winner has to pay. */
@ConfigurationProperties("shop")
record Settings(String sale, String stream, long stock, Duration hold) {}
