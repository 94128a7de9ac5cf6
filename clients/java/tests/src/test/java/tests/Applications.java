package tests;

import java.util.Arrays;
import org.springframework.boot.SpringBootVersion;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import seckill.spring.SeckillAutoConfiguration;

/** Spring Boot applications with every auto-configuration, under whichever version is being tested. */
final class Applications {
  private static final boolean IS_OLDEST = SpringBootVersion.getVersion().startsWith("2.");
  private static final String PREFIX = IS_OLDEST ? "spring.redis." : "spring.data.redis.";
  private static final String REDISSON = IS_OLDEST
      ? "org.redisson.spring.starter.RedissonAutoConfiguration"
      : "org.redisson.spring.starter.RedissonAutoConfigurationV4";

  @EnableAutoConfiguration
  static class Application {}

  private Applications() {}

  /** The properties are Redis's, without their prefix. */
  private static ApplicationContextRunner base(int port, String... properties) {
    return new ApplicationContextRunner()
        .withPropertyValues(PREFIX + "host=127.0.0.1", PREFIX + "port=" + port)
        .withPropertyValues(Arrays.stream(properties).map(PREFIX::concat).toArray(String[]::new));
  }

  static ApplicationContextRunner starterAlone(int port) {
    return base(port).withConfiguration(AutoConfigurations.of(SeckillAutoConfiguration.class));
  }

  static ApplicationContextRunner withRedisson(int port, String... properties) {
    return base(port, properties)
        .withUserConfiguration(Application.class)
        .withPropertyValues("spring.data.redis.repositories.enabled=false");
  }

  static ApplicationContextRunner on(int port, String... properties) {
    return withRedisson(port, properties).withPropertyValues("spring.autoconfigure.exclude=" + REDISSON);
  }
}
