package seckill.spring;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import seckill.Seckill;

/** Counts calls in "seckill.calls", by command and status. */
final class StatusCounts implements SmartInitializingSingleton {
  private record Tags(String command, String status) {}

  private final ObjectProvider<Seckill> libraries;
  private final ObjectProvider<MeterRegistry> registries;

  StatusCounts(ObjectProvider<Seckill> libraries, ObjectProvider<MeterRegistry> registries) {
    this.libraries = libraries;
    this.registries = registries;
  }

  /** A MeterBinder would be too early: Spring's Lettuce client needs the registry, and the library needs the client. */
  @Override
  public void afterSingletonsInstantiated() {
    registries.ifUnique(registry -> {
      var counters = new ConcurrentHashMap<Tags, Counter>();
      libraries.forEach(seckill -> seckill.addListener((command, status) ->
          counters.computeIfAbsent(new Tags(command, status), tags -> counter(registry, tags)).increment()));
    });
  }

  private static Counter counter(MeterRegistry registry, Tags tags) {
    return registry.counter("seckill.calls", "command", tags.command, "status", tags.status);
  }
}
