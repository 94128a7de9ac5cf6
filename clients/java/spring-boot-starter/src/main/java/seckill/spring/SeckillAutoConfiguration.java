package seckill.spring;

import io.micrometer.core.instrument.MeterRegistry;
import java.util.Optional;
import net.javacrumbs.shedlock.core.LockProvider;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.core.env.Environment;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import seckill.Seckill;
import seckill.shedlock.SeckillLockProvider;

/** Makes a {@link Seckill}, and ties it or the application's own to Spring. */
@AutoConfiguration
@EnableConfigurationProperties(SeckillProperties.class)
@Import({LockedConfiguration.class, HealthConfiguration.Boot4.class, HealthConfiguration.BeforeBoot4.class})
public class SeckillAutoConfiguration {
  @Bean
  static SpringTransactions seckillTransactions() {
    return new SpringTransactions();
  }

  @Bean
  Clients seckillClients(Environment environment) {
    return new Clients(environment);
  }

  @Bean
  @ConditionalOnMissingBean
  Seckill seckill(Clients clients, ObjectProvider<LettuceConnectionFactory> factory, SeckillProperties properties) {
    var builder = clients.builder(factory.getIfAvailable());
    Optional.ofNullable(properties.timeout()).ifPresent(builder::timeout);
    Optional.ofNullable(properties.waitingConnections()).ifPresent(builder::waitingConnections);
    return builder.connect();
  }

  @Bean
  SmartLifecycle seckillShutdown(ObjectProvider<Seckill> libraries, SeckillProperties properties) {
    return new Shutdown(libraries.stream().toList(), properties.shutdownWait());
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

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(MeterRegistry.class)
  static class Metrics {
    @Bean
    StatusCounts seckillMetrics(ObjectProvider<Seckill> libraries, ObjectProvider<MeterRegistry> registries) {
      return new StatusCounts(libraries, registries);
    }
  }
}
