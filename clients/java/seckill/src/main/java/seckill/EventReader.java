package seckill;

import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Hands streams' events to a handler, as one consumer of a group. An event is acknowledged after its handler
 * returns, so none is lost, but one may come twice or after a later one: keep each order's {@link Event#entry},
 * and ignore lower ones. Each setting gives a changed copy.
 */
public final class EventReader {
  /** Stores or acts on events. If it throws, they come again after {@link EventReader#takeOverAfter}. */
  @FunctionalInterface
  public interface Handler<T> {
    /** Returns once the events are safe. */
    void handle(T events) throws Exception;
  }

  private final Transport transport;
  private final Set<Reading> running;
  private final Subscription terms;

  EventReader(Transport transport, Set<Reading> running, Subscription terms) {
    this.transport = transport;
    this.running = running;
    this.terms = terms;
  }

  /**
   * Takes over events that have been unacknowledged this long, by default a minute. Allow for handling 100 events of
   * each stream.
   */
  public EventReader takeOverAfter(Duration idle) {
    return with(Checks.millis("an idle time", idle, 1), terms.trims(), terms.deadLetters(), terms.onError());
  }

  /** Removes the entries that every group has acknowledged. A group that is made later never sees them. */
  public EventReader trimming() {
    return with(terms.idleMs(), true, terms.deadLetters(), terms.onError());
  }

  /** Moves an event to {@code stream} when it fails by itself on delivery number {@code tries} or later. */
  public EventReader deadLetters(int tries, String stream) {
    Checks.number("tries", tries, 1, Integer.MAX_VALUE);
    if (terms.streams().contains(stream)) {
      throw new IllegalArgumentException("dead letters cannot go to a stream that is read: " + stream);
    }
    return with(terms.idleMs(), terms.trims(), new Subscription.DeadLetters(tries, stream), terms.onError());
  }

  /** Gives {@code listener} each error that the reader outlives, the handler's too, in place of the log. */
  public EventReader onError(Consumer<Exception> listener) {
    return with(terms.idleMs(), terms.trims(), terms.deadLetters(), Objects.requireNonNull(listener));
  }

  /**
   * Reads on this thread until it is interrupted, or the {@link Seckill} is drained or closed. It then hands back the
   * events that it has fetched and not handled. It outlasts any outage.
   *
   * @throws SeckillException if a key is not a stream, or the server refuses the user
   */
  public void run(Handler<Event> handler) throws InterruptedException {
    runInBatches(1, events -> handler.handle(events.get(0)));
  }

  /** As {@link #runInBatches(int, Handler)}, with up to 100 events at a time. */
  public void runInBatches(Handler<List<Event>> handler) throws InterruptedException {
    runInBatches(ConsumerGroup.PAGE, handler);
  }

  /**
   * As {@link #run}, with up to {@code size} events of one stream at a time, and never more than 100. A batch fails as
   * a whole. Its events then come again one by one, so that a bad one fails alone.
   */
  public void runInBatches(int size, Handler<List<Event>> handler) throws InterruptedException {
    Checks.number("a batch's size", size, 1, Integer.MAX_VALUE);
    var reading = new Reading(transport, terms, size, handler);
    running.add(reading);
    try {
      reading.run();
    } finally {
      running.remove(reading);
    }
  }

  private EventReader with(
      long idleMs, boolean trims, Subscription.@Nullable DeadLetters dead, @Nullable Consumer<Exception> onError) {
    var changed = new Subscription(terms.streams(), terms.group(), terms.consumer(), idleMs, trims, dead, onError);
    return new EventReader(transport, running, changed);
  }
}
