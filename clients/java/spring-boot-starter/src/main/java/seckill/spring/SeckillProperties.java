package seckill.spring;

import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The starter's settings. {@link seckill.Seckill.Builder} has the defaults of the first two.
 *
 * @param timeout how long a call is resent
 * @param waitingConnections how many threads may wait for locks in the server
 * @param shutdownWait how long readers and the holders of locks get to finish at a shutdown
 */
@ConfigurationProperties("seckill")
public record SeckillProperties(
    @Nullable Duration timeout, @Nullable Integer waitingConnections, @DefaultValue("5s") Duration shutdownWait) {}
