package seckill.spring;

import java.time.Duration;
import java.util.List;
import org.springframework.context.SmartLifecycle;
import seckill.Seckill;

/** Stops readers and releases locks when the application stops. */
final class Shutdown implements SmartLifecycle {
  private final List<Seckill> libraries;
  private final Duration wait;
  private volatile boolean isStarted;

  Shutdown(List<Seckill> libraries, Duration wait) {
    if (wait.isNegative()) {
      throw new IllegalArgumentException("seckill.shutdown-wait must not be negative");
    }
    this.libraries = libraries;
    this.wait = wait;
  }

  @Override
  public void start() {
    isStarted = true;
  }

  @Override
  public void stop() {
    libraries.forEach(seckill -> seckill.drain(wait));
    isStarted = false;
  }

  @Override
  public boolean isRunning() {
    return isStarted;
  }

  /** It stops after the web server and the executors, and before the Lettuce factory shuts its client in phase 0. */
  @Override
  public int getPhase() {
    return 1;
  }
}
