package tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static tests.Server.PATIENCE;
import static tests.Server.REDIS;
import static tests.Server.SECKILL;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;
import org.springframework.context.ApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import seckill.LockLostException;
import seckill.Seckill;
import seckill.spring.LockBusyException;
import seckill.spring.Locked;

/** Locks among Spring's transactions, on an embedded database. */
class TransactionTest {
  interface Work {
    void run() throws InterruptedException;
  }

  static class Service {
    @Transactional
    public void transactional(Work work) throws InterruptedException {
      work.run();
    }

    @Transactional(propagation = Propagation.REQUIRES_NEW)
    public void apart(Work work) throws InterruptedException {
      work.run();
    }

    @Locked(key = "#id", prefix = "", waitFor = "${wait:60s}", lease = "${lease:60s}")
    @Transactional
    public void locked(Object id, Work work) throws InterruptedException {
      work.run();
    }
  }

  private final String key = UUID.randomUUID().toString();
  private Service service;
  private Seckill seckill;
  private JdbcTemplate database;

  private void run(Work test, String... properties) {
    Applications.on(Server.PORT).withPropertyValues(properties).withBean(Service.class).run(context -> {
      prepare(context);
      test.run();
      assertThat(Thread.interrupted()).isFalse();
      assertThat(SECKILL.lockInfo(key)).isEmpty();
    });
  }

  private void prepare(ApplicationContext context) {
    service = context.getBean(Service.class);
    seckill = context.getBean(Seckill.class);
    database = context.getBean(JdbcTemplate.class);
    database.execute("CREATE TABLE counts AS SELECT 0 AS n");
  }

  private int count() {
    return database.queryForObject("SELECT n FROM counts", Integer.class);
  }

  private void increment() {
    database.update("UPDATE counts SET n = ?", count() + 1);
  }

  private void under(Duration lease, Work work) throws InterruptedException {
    try (var held = seckill.lock(key).lease(lease).acquire()) {
      assertThat(held.isHeld()).isTrue();
      work.run();
    }
  }

  private void incrementAndLoseTheLock() throws InterruptedException {
    increment();
    REDIS.del(key);
    Thread.sleep(PATIENCE.toMillis());
  }

  private void assert800Increments(Work once) throws InterruptedException {
    var threads = Executors.newFixedThreadPool(8);
    Callable<Void> task = () -> {
      once.run();
      return null;
    };
    threads.invokeAll(Collections.nCopies(800, task));
    threads.shutdown();
    assertThat(count()).isEqualTo(800);
  }

  @Test
  void noIncrementIsLost() {
    run(() -> {
      assert800Increments(() -> service.transactional(() -> under(PATIENCE, this::increment)));
      database.update("UPDATE counts SET n = 0");
      assert800Increments(() -> service.locked(key, this::increment));
    });
  }

  @Test
  void aLostLockRollsBackWhereverItWasTaken() {
    var brief = Duration.ofSeconds(3);
    run(() -> {
      List<Work> ways = List.of(
          () -> service.transactional(() -> under(brief, this::incrementAndLoseTheLock)),
          () -> under(brief, () -> service.transactional(this::incrementAndLoseTheLock)),
          () -> service.locked(key, this::incrementAndLoseTheLock));
      for (var way : ways) {
        assertThatThrownBy(way::run).isInstanceOf(LockLostException.class);
        assertThat(count()).isZero();
      }
      service.transactional(this::increment);
      assertThat(count()).as("the thread's next transaction").isOne();
    }, "lease=3s");
  }

  @Test
  void aTransactionDoesNotWaitForItself() {
    run(() -> service.transactional(() -> {
      for (int i = 0; i < 1100; i++) {
        under(PATIENCE, () -> {});
      }
      service.apart(() -> service.locked(key, () -> service.locked(key, () -> {})));
      assertThat(SECKILL.lockInfo(key)).as("after an inner transaction").isPresent();
      assertThatIllegalStateException().isThrownBy(seckill.lock(key, key + "2")::acquire);
    }));
  }

  @Test
  void lockedTakesItsKeysAndItsWaitFromTheAnnotation() {
    run(() -> {
      service.locked(List.of(key, key + "2"), () -> {
        assertThat(SECKILL.lockInfo(key + "2").orElseThrow().ttl()).isGreaterThan(Duration.ofMinutes(30));
        TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
          @Override
          public void afterCommit() {
            assertThat(SECKILL.lockInfo(key)).isPresent();
          }
        });
      });
      try (var rival = SECKILL.lock(key).acquire()) {
        assertThatThrownBy(() -> service.locked(key, this::increment)).isInstanceOf(LockBusyException.class);
        assertThat(rival.isHeld() && count() == 0).isTrue();
      }
      assertThatIllegalArgumentException().isThrownBy(() -> service.locked(null, () -> {}))
          .withMessageContaining("#id");
    }, "wait=50ms", "lease=1h");
  }
}
