package seckill.spring;

import java.util.Optional;
import net.javacrumbs.shedlock.core.LockProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import seckill.Seckill;
import seckill.shedlock.SeckillLockProvider;

/** Makes a {@link Seckill} on Spring's own Lettuce client, and a LockProvider if seckill-shedlock is present. */
@AutoConfiguration(after = DataRedisAutoConfiguration.class)
@EnableConfigurationProperties(SeckillProperties.class)
public class SeckillAutoConfiguration {
  @Bean
  @ConditionalOnMissingBean
  Seckill seckill(LettuceConnectionFactory factory, SeckillProperties properties) {
    var builder = Seckill.builder(factory.getRequiredNativeClient());
    Optional.ofNullable(properties.timeout()).ifPresent(builder::timeout);
    Optional.ofNullable(properties.waitingConnections()).ifPresent(builder::waitingConnections);
    return builder.connect();
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(SeckillLockProvider.class)
  static class ShedLock {
    @Bean
    @ConditionalOnMissingBean
    LockProvider seckillLockProvider(Seckill seckill) {
      return new SeckillLockProvider(seckill);
    }
  }
}
