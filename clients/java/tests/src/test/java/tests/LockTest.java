package tests;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static tests.Server.PATIENCE;
import static tests.Server.REDIS;
import static tests.Server.SECKILL;

import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import seckill.FencedLock;
import seckill.Lease;
import seckill.LockInfo;
import seckill.LockLostException;

/** What java.util.concurrent adds to the locks that the conformance suite tries. */
class LockTest {
  private final String key = UUID.randomUUID().toString();
  private final FencedLock lock = SECKILL.lock(key);

  private LockInfo info() {
    return SECKILL.lockInfo(key).orElseThrow();
  }

  private static boolean anotherThreadGets(FencedLock lock) {
    return CompletableFuture.supplyAsync(() -> {
      boolean isGranted = lock.tryLock();
      if (isGranted) {
        lock.unlock();
      }
      return isGranted;
    }).join();
  }

  @Test
  void aThreadReentersThroughAnyObjectForTheSameKeys() {
    var both = SECKILL.lock(key, key + "2");
    both.lock();
    var reversed = SECKILL.lock(key + "2", key);
    assertThat(reversed.tryLock()).isTrue();
    assertThat(reversed.currentLease().fence()).isEqualTo(info().fence());
    both.unlock();
    assertThat(anotherThreadGets(lock)).isFalse();
    both.unlock();
    assertThat(anotherThreadGets(lock)).isTrue();
    assertThatThrownBy(both::unlock).isInstanceOf(IllegalMonitorStateException.class);
  }

  @Test
  void onlyTheOwnerUnlocks() {
    lock.lock();
    assertThatThrownBy(CompletableFuture.runAsync(lock::unlock)::join)
        .hasCauseInstanceOf(IllegalMonitorStateException.class);
    lock.unlock();
  }

  @Test
  void leasesOfOneThreadContend() throws Exception {
    var two = lock.semaphore(2);
    try (var first = two.acquire(); var second = two.acquire()) {
      assertThat(second.fence()).isGreaterThan(first.fence());
      assertThat(two.tryAcquire(Duration.ZERO)).isEmpty();
    }
    assertThat(SECKILL.lockInfo(key)).isEmpty();
  }

  @Test
  void aWriterDowngradesAndAReaderCannotUpgrade() {
    var sides = lock.readWrite();
    sides.writeLock().lock();
    sides.readLock().lock();
    assertThat(anotherThreadGets(sides.readLock())).isFalse();
    sides.writeLock().unlock();
    assertThat(anotherThreadGets(sides.readLock())).isTrue();
    assertThat(anotherThreadGets(sides.writeLock())).isFalse();
    assertThatThrownBy(sides.writeLock()::lock).isInstanceOf(IllegalStateException.class);
    sides.readLock().unlock();
    assertThat(SECKILL.lockInfo(key)).isEmpty();
  }

  @Test
  void lockOutlastsAnInterruptAndKeepsIt() throws Exception {
    var waiter = new FutureTask<>(() -> {
      lock.lock();
      lock.unlock();
      return Thread.interrupted();
    });
    var thread = new Thread(waiter);
    try (var lease = lock.acquire()) {
      thread.start();
      await().until(() -> info().waiters() == 1);
      thread.interrupt();
      assertThat(lease.isHeld()).isTrue();
    }
    assertThat(waiter.get(PATIENCE.toSeconds(), SECONDS)).isTrue();
    assertThat(SECKILL.lockInfo(key)).isEmpty();
  }

  @Test
  void aLossInterruptsTheOwnerAndFailsItsUnlock() {
    var brief = lock.lease(Duration.ofSeconds(3));
    brief.lock();
    REDIS.del(key);
    assertThatThrownBy(() -> Thread.sleep(PATIENCE.toMillis())).isInstanceOf(InterruptedException.class);
    assertThatThrownBy(brief::lock).isInstanceOf(LockLostException.class);
    assertThatThrownBy(brief::unlock).isInstanceOf(LockLostException.class);
    assertThat(lock.tryLock()).as("the thread can start afresh").isTrue();
    lock.unlock();
  }

  @Test
  void aCleanUpAfterALossIsNotInterrupted() throws Exception {
    var lease = lock.lease(Duration.ofMillis(50)).withoutRenewal().acquire();
    while (!Thread.currentThread().isInterrupted()) {
      LockSupport.park();
    }
    assertThatThrownBy(lease::close).isInstanceOf(LockLostException.class);
    assertThat(Thread.interrupted()).isFalse();
  }

  @Test
  void aLossKeepsAnInterruptThatCameFromElsewhere() throws Exception {
    var lease = lock.acquire();
    var inner = lease.reenter();
    REDIS.del(key);
    Thread.currentThread().interrupt();
    assertThatThrownBy(inner::close).isInstanceOf(LockLostException.class);
    assertThatThrownBy(lease::close).isInstanceOf(LockLostException.class);
    assertThat(Thread.interrupted()).isTrue();
  }

  @Test
  void aListenerReplacesTheInterrupt() throws Exception {
    var told = new CompletableFuture<Lease>();
    var lease = lock.lease(Duration.ofMillis(50)).withoutRenewal().onLost(told::complete).acquire();
    assertThat(told.get(PATIENCE.toSeconds(), SECONDS)).isSameAs(lease);
    assertThat(lease.isHeld()).isFalse();
    assertThatThrownBy(lease::close).isInstanceOf(LockLostException.class);
    lease.close();
    assertThat(Thread.interrupted()).isFalse();
  }
}
