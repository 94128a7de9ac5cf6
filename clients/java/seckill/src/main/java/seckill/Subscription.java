package seckill;

import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The settings of an {@link EventReader}.
 *
 * @param deadLetters null if a failing event comes again for ever
 * @param onError null to log
 */
record Subscription(List<String> streams, String group, String consumer, long idleMs, boolean trims,
    @Nullable DeadLetters deadLetters, @Nullable Consumer<Exception> onError) {

  record DeadLetters(int tries, String stream) {}

  static Subscription of(Collection<String> streams, String group, String consumer) {
    Checks.number("the number of streams", streams.size(), 1, Integer.MAX_VALUE);
    return new Subscription(streams.stream().distinct().toList(), group, consumer, 60_000, false, null, null);
  }
}
