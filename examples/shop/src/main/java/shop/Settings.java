package shop;

import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;

/**
 * The shop's properties.
 *
 * @param waitingList how many orders may wait for a phone
 * @param hold how long a winner has to pay
 * @param replicas how many replicas must have an event before it goes into the database
 */
@ConfigurationProperties("shop")
record Settings(String phoneSale, String caseSale, String stream, long phones, long cases, long waitingList,
    Duration hold, int replicas) {}
