package seckill.spring;

import java.util.List;
import java.util.Map;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import seckill.Seckill;
import seckill.SeckillException;

/** The health indicator "seckill". Spring Boot 4 moved the interface, so each of the two has a bean. */
final class HealthConfiguration {
  private HealthConfiguration() {}

  record Report(String status, Map<String, Object> details) {
    static Report of(Seckill seckill) {
      List<String> problems;
      try {
        problems = seckill.health().problems();
      } catch (SeckillException failure) {
        problems = List.of(failure.getMessage());
      }
      return problems.isEmpty() ? new Report("UP", Map.of()) : new Report("DOWN", Map.of("problems", problems));
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(HealthIndicator.class)
  @ConditionalOnProperty(name = "management.health.seckill.enabled", matchIfMissing = true)
  static class Boot4 {
    @Bean
    HealthIndicator seckillHealthIndicator(Seckill seckill) {
      return () -> {
        var report = Report.of(seckill);
        return Health.status(report.status()).withDetails(report.details()).build();
      };
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(org.springframework.boot.actuate.health.HealthIndicator.class)
  @ConditionalOnProperty(name = "management.health.seckill.enabled", matchIfMissing = true)
  static class BeforeBoot4 {
    @Bean
    org.springframework.boot.actuate.health.HealthIndicator seckillHealthIndicator(Seckill seckill) {
      return () -> {
        var report = Report.of(seckill);
        return org.springframework.boot.actuate.health.Health.status(report.status())
            .withDetails(report.details())
            .build();
      };
    }
  }
}
