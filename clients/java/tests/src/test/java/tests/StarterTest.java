package tests;

import static org.assertj.core.api.Assertions.assertThat;
import static tests.Server.SECKILL;

import net.javacrumbs.shedlock.core.LockProvider;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import seckill.SaleSettings;
import seckill.Seckill;
import seckill.shedlock.SeckillLockProvider;

class StarterTest {
  @EnableAutoConfiguration
  static class Application {}

  private final ApplicationContextRunner application = new ApplicationContextRunner()
      .withUserConfiguration(Application.class)
      .withPropertyValues("spring.data.redis.host=127.0.0.1", "spring.data.redis.port=" + Server.PORT);

  @Test
  void usesSpringsRedisProperties() {
    application.withPropertyValues("spring.data.redis.database=3").run(context -> {
      var sale = context.getBean(Seckill.class).sale("starter");
      sale.create(7, SaleSettings.none());
      assertThat(sale.info().orElseThrow().available()).isEqualTo(7);
      assertThat(SECKILL.sale("starter").info()).as("in database 0").isEmpty();
      assertThat(context).getBean(LockProvider.class).isInstanceOf(SeckillLockProvider.class);
    });
  }

  @Test
  void passesOnItsOwnProperties() {
    application.withPropertyValues("seckill.timeout=0s")
        .run(context -> assertThat(context).getFailure().hasMessageContaining("a timeout"));
    application.withPropertyValues("seckill.waiting-connections=-1")
        .run(context -> assertThat(context).getFailure().hasMessageContaining("waiting connections"));
  }

  @Test
  void needsNoShedLock() {
    application.withClassLoader(new FilteredClassLoader("seckill.shedlock", "net.javacrumbs"))
        .run(context -> assertThat(context).hasSingleBean(Seckill.class).doesNotHaveBean(LockProvider.class));
  }

  @Test
  void yieldsToTheApplicationsOwnBean() {
    application.withBean("own", Seckill.class, () -> Seckill.connect(Server.CLIENT))
        .run(context -> assertThat(context).getBeanNames(Seckill.class).containsExactly("own"));
  }
}
