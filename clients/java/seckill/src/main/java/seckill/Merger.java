package seckill;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Merges concurrent purchases into SECKILL.BATCH. Nothing waits for company: a purchase goes out at once if
 * fewer than two batches are in flight, and otherwise with those that gather until one returns.
 */
final class Merger {
  // With two, the server works on one batch while the callers of the other are being answered.
  private static final int MAX_IN_FLIGHT = 2;
  private static final int MAX_BATCH = 1024;
  // Below this size, the cost of a command outweighs what splitting a batch in two would gain.
  private static final int MIN_SPLIT = 64;
  // One timer for all deadlines. A timer for each purchase would cost more than the purchase.
  private static final long SWEEP_NANOS = MILLISECONDS.toNanos(50);
  private static final Pattern NAMES_PURCHASE = Pattern.compile("(\\S+) purchase (\\d{1,4}): (.*)", Pattern.DOTALL);

  /** What the purchases of one batch have in common. */
  private record Terms(String key, @Nullable Long holdMs, boolean queues) {}

  private static final class Pending extends Call<Outcome.Bought> {
    private final String order;
    private final String arguments;
    private final long deadline;

    Pending(Purchase purchase, String order, long quantity, long deadline) {
      super(order);
      this.order = order;
      this.deadline = deadline;
      arguments = purchase.batchArguments(order, quantity);
    }
  }

  private final Transport transport;
  private final Link link;
  private final Map<Terms, Lane> lanes = new ConcurrentHashMap<>();

  Merger(Transport transport, Link link) {
    this.transport = transport;
    this.link = link;
    transport.after(SWEEP_NANOS, this::sweep);
  }

  Call<Outcome.Bought> buy(String key, Purchase purchase, long quantity) {
    var pending = new Pending(purchase, purchase.orderOrNew(), quantity, System.nanoTime() + transport.timeoutNanos);
    var terms = new Terms(key, purchase.holdMs(), purchase.queues());
    boolean isAdded;
    do {
      var lane = lanes.get(terms);
      isAdded = (lane == null ? lanes.computeIfAbsent(terms, Lane::new) : lane).add(pending);
    } while (!isAdded);
    return pending;
  }

  private void sweep() {
    var overdue = new ArrayList<Pending>();
    lanes.values().forEach(lane -> lane.sweep(overdue));
    if (!overdue.isEmpty()) {
      transport.workers.execute(() -> overdue.forEach(pending -> pending.giveUp("the time ran out")));
    }
    if (!transport.isClosed() || !lanes.isEmpty()) {
      transport.after(SWEEP_NANOS, this::sweep);
    }
  }

  /** The purchases that can share a batch. Its lock is never held while a caller is answered. */
  private final class Lane {
    private final Terms terms;
    private final Deque<Pending> waiting = new ArrayDeque<>();
    private final List<List<Pending>> inFlight = new ArrayList<>();
    private int failures;
    private boolean isRemoved;

    Lane(Terms terms) {
      this.terms = terms;
    }

    /** Gives false if the lane has just been removed for being idle. */
    boolean add(Pending pending) {
      synchronized (this) {
        if (isRemoved) {
          return false;
        }
        waiting.add(pending);
        if (!canSend()) {
          return true;
        }
      }
      flush();
      return true;
    }

    synchronized void sweep(List<Pending> overdue) {
      long now = System.nanoTime();
      waiting.removeIf(pending -> now - pending.deadline > 0 && overdue.add(pending));
      for (var batch : inFlight) {
        batch.stream().filter(pending -> !pending.isDone() && now - pending.deadline > 0).forEach(overdue::add);
      }
      if (waiting.isEmpty() && inFlight.isEmpty()) {
        isRemoved = true;
        lanes.remove(terms);
      }
    }

    private void flush() {
      while (canSend()) {
        var request = Request.on("SECKILL.BATCH", terms.key);
        var attempt = new Attempt(request);
        var batch = take(attempt);
        if (batch.isEmpty()) {
          return;
        }
        request.option("HOLD", terms.holdMs).flag("QUEUE", terms.queues).with("PURCHASES", batch.size());
        batch.forEach(pending -> request.withEncoded(pending.arguments, 4));
        attempt.whenComplete((reply, failure) -> {
          if (failure == null) {
            answer(batch, reply);
          } else {
            // Not on this thread, where an attempt that fails at once would recurse for every batch that waits.
            transport.workers.execute(() -> recover(batch, failure, attempt.mayHaveRun(failure)));
          }
        });
        link.send(attempt, Transport.patienceNanos(transport.timeoutNanos));
      }
    }

    private synchronized boolean canSend() {
      return inFlight.size() < MAX_IN_FLIGHT && !waiting.isEmpty();
    }

    private synchronized List<Pending> take(Attempt attempt) {
      if (!canSend()) {
        return List.of();
      }
      // Half of all callers, or the two batches would settle as one of everybody and one of a single purchase.
      int callers = waiting.size() + (inFlight.isEmpty() ? 0 : inFlight.get(0).size());
      int size = Math.min(MAX_BATCH, Math.max(MIN_SPLIT, (callers + 1) / 2));
      var batch = new ArrayList<Pending>(Math.min(size, waiting.size()));
      while (batch.size() < size && !waiting.isEmpty()) {
        var pending = waiting.poll();
        if (pending.begin(attempt)) {
          batch.add(pending);
        }
      }
      if (!batch.isEmpty()) {
        inFlight.add(batch);
      }
      return batch;
    }

    private void answer(List<Pending> batch, Reply replies) {
      for (int i = 0; i < batch.size(); i++) {
        var pending = batch.get(i);
        pending.complete(Outcome.Bought.of(pending.order, replies.at(i)));
      }
      // Only now, so that callers who buy again as soon as they are answered travel together.
      synchronized (this) {
        failures = 0;
        inFlight.remove(batch);
      }
      flush();
    }

    private void recover(List<Pending> batch, Throwable failure, boolean mayHaveRun) {
      batch.forEach(pending -> pending.attemptFailed(failure, mayHaveRun));
      if (Attempt.isWorthResending(failure)) {
        transport.after(nextBackoff(), () -> resend(batch));
        return;
      }
      var named = NAMES_PURCHASE.matcher(failure.getMessage());
      if (named.matches()) {
        batch.get(Integer.parseInt(named.group(2)) - 1).fail(named.group(1) + " " + named.group(3), failure);
      } else {
        batch.forEach(pending -> pending.fail(failure.getMessage(), failure));
      }
      resend(batch);
    }

    private synchronized long nextBackoff() {
      failures++;
      return Transport.backoffNanos(failures - 1);
    }

    /** Purchases that have ended meanwhile drop out when the next batch is taken. */
    private void resend(List<Pending> batch) {
      synchronized (this) {
        inFlight.remove(batch);
        for (int i = batch.size() - 1; i >= 0; i--) {
          waiting.push(batch.get(i));
        }
      }
      flush();
    }
  }
}
