package shop;

import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;

/**
 * The shop's properties.
 *
 * @param waitingList how many orders may wait for a phone
 * @param hold how long a winner has to pay
 */
@ConfigurationProperties("shop")
record Settings(String phoneSale, String caseSale, String stream, long phones, long cases, long waitingList,
    Duration hold) {}
