package seckill.spring;

import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;

/**
 * The settings of {@link seckill.Seckill.Builder}, which has the defaults.
 *
 * @param timeout how long a call is resent
 * @param waitingConnections how many threads may wait for locks in the server
 */
@ConfigurationProperties("seckill")
public record SeckillProperties(@Nullable Duration timeout, @Nullable Integer waitingConnections) {}
