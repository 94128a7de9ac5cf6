package seckill;

import static java.lang.System.Logger.Level.WARNING;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;

/** One run of an {@link EventReader}. It goes in steps, and a step that fails drops nothing that was fetched. */
final class Reading {
  private static final System.Logger LOG = System.getLogger(EventReader.class.getName());
  private static final Set<String> FINAL_ERRORS = Set.of("WRONGTYPE", "NOPERM", "NOAUTH", "WRONGPASS");
  // A reader that is stopped awaits its blocking read, to hand back what is in the reply.
  private static final long LONGEST_BLOCK_MS = 1000;

  private final Transport transport;
  private final Subscription terms;
  private final int batchSize;
  private final EventReader.Handler<List<Event>> handler;
  private final ConsumerGroup group;
  private final Sweeper sweeper;
  private final CountDownLatch stop = new CountDownLatch(1);
  private final CompletableFuture<Void> end = new CompletableFuture<>();
  private final Deque<Delivery> fetched = new ArrayDeque<>();
  private List<Delivery> unacknowledged = List.of();
  private boolean lacksGroup;
  private boolean hasMadeGroup;
  private long nextWarning = System.nanoTime();

  Reading(Transport transport, Subscription terms, int batchSize, EventReader.Handler<List<Event>> handler) {
    this.transport = transport;
    this.terms = terms;
    this.batchSize = batchSize;
    this.handler = handler;
    group = new ConsumerGroup(transport, terms);
    sweeper = new Sweeper(group, terms);
  }

  /** Lets the handler finish its batch. The future completes when the reader has ended. */
  CompletableFuture<Void> stop() {
    stop.countDown();
    return end;
  }

  void run() throws InterruptedException {
    try {
      int failures = 0;
      while (!rest(0)) {
        try {
          step();
          failures = 0;
        } catch (SeckillException failure) {
          outlive(failure);
          rest(Transport.backoffNanos(failures));
          failures++;
        }
      }
    } finally {
      handBack();
      group.close();
      end.complete(null);
    }
  }

  /** Gives true if the reader is to stop. */
  private boolean rest(long nanos) throws InterruptedException {
    return stop.await(nanos, NANOSECONDS) || transport.isClosed();
  }

  private void step() throws InterruptedException {
    if (lacksGroup) {
      hasMadeGroup = true;
      group.createMissing();
      lacksGroup = false;
    } else if (!unacknowledged.isEmpty()) {
      acknowledge();
    } else if (!fetched.isEmpty()) {
      handle(nextBatch());
    } else if (sweeper.nanosUntilDue() <= 0) {
      fetched.addAll(sweeper.step());
    } else {
      long blockMs = Math.min(NANOSECONDS.toMillis(sweeper.nanosUntilDue()), LONGEST_BLOCK_MS);
      group.readNew(Math.max(1, blockMs), fetched::add);
      if (fetched.isEmpty() && group.slots() > 1) {
        rest(MILLISECONDS.toNanos(Math.max(100, 5L * group.slots())));
      }
    }
  }

  private void outlive(SeckillException failure) {
    var code = Errors.code(failure);
    if (FINAL_ERRORS.contains(code)) {
      throw failure;
    }
    if (code.isEmpty()) {
      sweeper.noteLostReply();
    }
    // The group is made only now, since a full server would refuse that even if it exists.
    lacksGroup |= "NOGROUP".equals(code);
    boolean isFirstStart = "NOGROUP".equals(code) && !hasMadeGroup;
    if (isFirstStart || transport.isClosed()) {
      return;
    }
    if (terms.onError() != null) {
      terms.onError().accept(failure);
    } else if (System.nanoTime() - nextWarning >= 0) {
      LOG.log(WARNING, "the reader of group {0} is waiting: {1}", terms.group(), failure.getMessage());
      nextWarning = System.nanoTime() + SECONDS.toNanos(10);
    }
  }

  private List<Delivery> nextBatch() {
    var batch = new ArrayList<Delivery>();
    for (var next : fetched) {
      var first = fetched.getFirst();
      boolean fits = batch.isEmpty()
          || batch.size() < batchSize && next.stream().equals(first.stream()) && next.canShareBatch()
              && (batch.size() > 1 || first.canShareBatch());
      if (!fits) {
        break;
      }
      batch.add(next);
    }
    return batch;
  }

  private void handle(List<Delivery> batch) throws InterruptedException {
    boolean isHandled = succeeds(batch);
    batch.forEach(each -> fetched.poll());
    var dead = terms.deadLetters();
    if (isHandled) {
      unacknowledged = batch;
    } else if (dead != null && batch.size() == 1 && batch.get(0).count() >= dead.tries()) {
      // If this fails the event stays pending, so a full server does not stop the reader.
      group.copyTo(dead.stream(), batch.get(0));
      unacknowledged = batch;
    }
  }

  @SuppressWarnings("PMD.PreserveStackTrace") // The failure is the interrupt's cause.
  private boolean succeeds(List<Delivery> batch) throws InterruptedException {
    try {
      handler.handle(batch.stream().map(Delivery::event).toList());
      return true;
    } catch (InterruptedException interrupt) {
      throw interrupt;
    } catch (Exception failure) {
      if (Thread.interrupted()) {
        throw (InterruptedException) new InterruptedException().initCause(failure);
      }
      if (terms.onError() == null) {
        LOG.log(WARNING, () -> "entry " + batch.get(0).id() + " of " + batch.get(0).stream() + " failed", failure);
      } else {
        terms.onError().accept(failure);
      }
      return false;
    }
  }

  private void acknowledge() {
    group.acknowledge(unacknowledged);
    sweeper.noteAcknowledged(unacknowledged.get(0).stream());
    unacknowledged = List.of();
  }

  private void handBack() {
    try {
      if (!unacknowledged.isEmpty()) {
        acknowledge();
      }
      group.handBack(fetched);
    } catch (SeckillException failure) {
      LOG.log(WARNING, "the reader of group {0} left events pending: {1}", terms.group(), failure.getMessage());
    }
  }
}
