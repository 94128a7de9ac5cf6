package driver;

import java.time.Duration;
import java.util.Map;
import seckill.Lease;
import seckill.Seckill;

/** The operation "lock". It leaves the library's default, so a loss arrives as an interrupt. */
final class Holding {
  private Holding() {}

  static boolean run(Seckill seckill, Task task) throws InterruptedException {
    var lock = seckill.lock(task.keys()).lease(task.duration("ttl"));
    if (task.has("shared")) {
      int permits = (int) task.number("shared");
      lock = permits == 0 ? lock.shared() : lock.semaphore(permits);
    }
    lock = task.has("longest") ? lock.longest(task.duration("longest")) : lock;
    var granted = lock.tryAcquire(task.duration("wait"));
    if (granted.isEmpty()) {
      return false;
    }
    try {
      obey(granted.get(), task);
    } finally {
      // After a loss this throws, in place of the interrupt that announced it.
      granted.get().closeAndKeep(task.has("keep") ? task.duration("keep") : Duration.ZERO);
    }
    return true;
  }

  private static void obey(Lease lease, Task task) throws InterruptedException {
    task.send(Map.of("note", "held", "token", lease.token(), "fence", lease.fence()));
    while ("reenter".equals(task.nextWord())) {
      long fence;
      try (var inner = lease.reenter()) {
        fence = inner.fence();
      }
      task.send(Map.of("note", "reentered", "fence", fence));
    }
  }
}
