package seckill;

import static java.lang.System.Logger.Level.WARNING;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * Hands a stream's events to a handler, as one consumer of a group. An event is acknowledged after its handler
 * returns, so none is lost, but one may come twice or after a later one: keep each order's {@link Event#entry},
 * and ignore lower ones. Each setting gives a changed copy.
 */
public final class EventReader {
  private static final System.Logger LOG = System.getLogger(EventReader.class.getName());
  private static final long CHORE_PERIOD_NANOS = SECONDS.toNanos(1);

  /** Stores or acts on events. If it throws, they come again after {@link EventReader#takeOverAfter}. */
  @FunctionalInterface
  public interface Handler<T> {
    /** Returns once the events are safe. */
    void handle(T events) throws Exception;
  }

  private final Transport transport;
  private final ConsumerGroup.Member member;
  private final long idleMs;
  private final int replicas;
  private final boolean trims;

  EventReader(Transport transport, ConsumerGroup.Member member, long idleMs, int replicas, boolean trims) {
    this.transport = transport;
    this.member = member;
    this.idleMs = idleMs;
    this.replicas = replicas;
    this.trims = trims;
  }

  /** Takes over events that have been unacknowledged this long, by default a minute. Allow for 100 events. */
  public EventReader takeOverAfter(Duration idle) {
    return new EventReader(transport, member, Checks.millis("an idle time", idle, 1), replicas, trims);
  }

  /**
   * Hands over only events that this many replicas have. Set it to the server's {@code seckill.wait-replicas}, or a
   * failover can undo an order that the handler has stored.
   */
  public EventReader awaitReplicas(int count) {
    Checks.number("replicas", count, 0, Integer.MAX_VALUE);
    return new EventReader(transport, member, idleMs, count, trims);
  }

  /** Removes the entries that every group has acknowledged. A group that is made later never sees them. */
  public EventReader trimming() {
    return new EventReader(transport, member, idleMs, replicas, true);
  }

  /** Reads on this thread until it is interrupted or the {@link Seckill} is closed. It outlasts any outage. */
  public void run(Handler<Event> handler) throws InterruptedException {
    run(1, events -> handler.handle(events.get(0)));
  }

  /** As {@link #run}, with up to 100 events at a time, which are acknowledged together. */
  public void runInBatches(Handler<List<Event>> handler) throws InterruptedException {
    run(ConsumerGroup.PAGE, handler);
  }

  private void run(int batchSize, Handler<List<Event>> handler) throws InterruptedException {
    var link = new Link(transport);
    try {
      var group = new ConsumerGroup(transport, link, member);
      long nextWarning = System.nanoTime();
      while (!transport.isClosed()) {
        try {
          consume(group, batchSize, handler);
        } catch (UnavailableException | UnknownOutcomeException outage) {
          if (System.nanoTime() - nextWarning >= 0 && !transport.isClosed()) {
            LOG.log(WARNING, "reading {0} is held up: {1}", member.stream(), outage.getMessage());
            nextWarning = System.nanoTime() + SECONDS.toNanos(10);
          }
          MILLISECONDS.sleep(100);
        }
      }
    } catch (SeckillException failure) {
      if (!transport.isClosed()) {
        throw failure;
      }
    } finally {
      link.close();
    }
  }

  /** Ends only by an exception. */
  private void consume(ConsumerGroup group, int batchSize, Handler<List<Event>> handler) throws InterruptedException {
    group.createIfMissing();
    // A crash leaves entries pending under this consumer's name, and so does a read whose reply was lost.
    var own = group.readPending("0");
    while (!own.isEmpty()) {
      deliver(group, own, batchSize, handler);
      own = group.readPending(own.get(own.size() - 1).at(0).text());
    }
    while (true) {
      var cursor = "0-0";
      do {
        var claimed = group.takeOver(idleMs, cursor);
        deliver(group, claimed.at(1).items(), batchSize, handler);
        cursor = claimed.at(0).text();
      } while (!"0-0".equals(cursor));
      if (trims) {
        group.trim();
      }
      long start = System.nanoTime();
      while (System.nanoTime() - start < CHORE_PERIOD_NANOS) {
        deliver(group, group.readNew(), batchSize, handler);
      }
    }
  }

  private void deliver(ConsumerGroup group, List<Reply> entries, int batchSize, Handler<List<Event>> handler)
      throws InterruptedException {
    var events = new ArrayList<Event>();
    for (var entry : entries) {
      if (entry.at(1).isNil()) {
        // It was deleted while it was pending.
        group.acknowledge(List.of(Event.Id.of(entry.at(0))));
      } else {
        // An entry that is not an event stays pending, where an operator can find it.
        succeeds(entry.at(0).text(), () -> events.add(Event.of(entry)));
      }
    }
    if (replicas > 0 && !events.isEmpty()) {
      group.awaitReplicas(ids(events), replicas);
    }
    for (int from = 0; from < events.size(); from += batchSize) {
      var batch = List.copyOf(events.subList(from, Math.min(from + batchSize, events.size())));
      if (succeeds(batch.get(0).entry().toString(), () -> handler.handle(batch))) {
        group.acknowledge(ids(batch));
      }
    }
  }

  private interface Step {
    void run() throws Exception;
  }

  private boolean succeeds(String entry, Step step) throws InterruptedException {
    try {
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
      step.run();
      return true;
    } catch (InterruptedException interrupt) {
      throw interrupt;
    } catch (Exception failure) {
      LOG.log(WARNING, () -> "entry " + entry + " of " + member.stream() + " failed, and will come again", failure);
      return false;
    }
  }

  private static List<Event.Id> ids(List<Event> events) {
    return events.stream().map(Event::entry).toList();
  }
}
