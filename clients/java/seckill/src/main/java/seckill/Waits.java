package seckill;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.Collection;
import java.util.concurrent.CompletableFuture;

/** Bounded waits that clean up, and that an interrupt therefore does not end. */
final class Waits {
  private Waits() {}

  /** Waits until all have ended in any way, or until {@code end} by {@link System#nanoTime}. */
  static void until(long end, Collection<? extends CompletableFuture<?>> futures) {
    CompletableFuture.allOf(futures.toArray(CompletableFuture[]::new))
        .exceptionally(failure -> null)
        .completeOnTimeout(null, end - System.nanoTime(), NANOSECONDS)
        .join();
  }
}
