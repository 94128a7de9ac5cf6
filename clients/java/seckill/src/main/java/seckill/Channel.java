package seckill;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Delivers calls, and resends them. Nothing waits for company: a call leaves at once if a connection to its server
 * is idle, and otherwise with those that gather until one is.
 */
final class Channel {
  // This is also the server's limit on a BATCH.
  private static final int MAX_FLIGHT = 1024;
  // Below this size, the cost of a pipeline outweighs what splitting it in two would gain.
  private static final int MIN_SPLIT = 64;
  private static final long MIN_SWEEP_NANOS = MILLISECONDS.toNanos(20);

  private final Transport transport;
  private final List<Link> links;
  private final boolean syncs;
  private final Map<Node, Lane> lanes = new ConcurrentHashMap<>();

  private Channel(Transport transport, List<Link> links, boolean syncs) {
    this.transport = transport;
    this.links = links;
    this.syncs = syncs;
  }

  /** It has two connections, so that the server works on one pipeline while the other waits for the replicas. */
  static Channel forWrites(Transport transport) {
    return new Channel(transport, List.of(new Link(transport), new Link(transport)), true);
  }

  /** For reads, and for a command that blocks. It sends each command as it is. */
  static Channel plain(Transport transport) {
    return new Channel(transport, List.of(new Link(transport)), false);
  }

  /** Connects now, and throws if that fails. */
  void open() {
    links.get(0).open();
  }

  <T> Call<T> submit(Call<T> call) {
    if (transport.isClosed()) {
      call.fail("this Seckill is closed", null);
    } else {
      laneOf(call).add(call);
    }
    return call;
  }

  /** Closes its connections, which fails what is on its way. A later call opens new ones. */
  void cut() {
    links.forEach(Link::close);
  }

  private Lane laneOf(Call<?> call) {
    var node = call.node == null ? transport.route(call.key) : call.node;
    var lane = lanes.get(node);
    return lane == null ? lanes.computeIfAbsent(node, Lane::new) : lane;
  }

  /** The calls for one server. Its lock is never held while a caller is answered. */
  private final class Lane {
    private final Node node;
    private final Deque<Call<?>> waiting = new ArrayDeque<>();
    private final Deque<Link> idle = new ArrayDeque<>(links);
    private final List<Flight> flights = new ArrayList<>();
    private int failures;
    private boolean isPaused;
    // One timer for all deadlines. A timer for each purchase would cost more than the purchase.
    private @Nullable Future<?> sweep;
    private long sweepAt;

    Lane(Node node) {
      this.node = node;
    }

    void add(Call<?> call) {
      Link link;
      synchronized (this) {
        waiting.add(call);
        sweepBy(call.deadline);
        link = takeLink();
      }
      flush(link);
    }

    private synchronized @Nullable Link takeLink() {
      return isPaused || waiting.isEmpty() ? null : idle.poll();
    }

    private void flush(@Nullable Link first) {
      for (var next = first; next != null; next = takeLink()) {
        var link = next;
        link.send(node, this::board, flight -> land(link, flight));
      }
    }

    private Flight board() {
      var flight = new Flight();
      synchronized (this) {
        // Half of all callers, or two flights would settle as one of everybody and one of a single call.
        int callers = waiting.size() + (flights.isEmpty() ? 0 : flights.get(0).calls.size());
        int size = Math.min(MAX_FLIGHT, Math.max(MIN_SPLIT, (callers + 1) / links.size()));
        while (flight.calls.size() < size && !waiting.isEmpty()) {
          var call = waiting.poll();
          if (call.board(flight)) {
            flight.calls.add(call);
          }
        }
        flights.add(flight);
      }
      flight.pack(syncs);
      return flight;
    }

    private void land(Link link, Flight flight) {
      var again = flight.unpack(node);
      pauseAfter(flight, again.stream().filter(call -> !call.asks).count());
      again.forEach(Channel.this::submit);
      // Only now, so that callers who call again as soon as they are answered travel together.
      synchronized (this) {
        flights.remove(flight);
        idle.push(link);
      }
      flush(takeLink());
    }

    private synchronized void pauseAfter(Flight flight, long failed) {
      if (failed < flight.calls.size()) {
        failures = 0;
      }
      if (failed > 0 && !isPaused) {
        isPaused = true;
        transport.after(Transport.backoffNanos(failures), this::resume);
        failures++;
      }
    }

    private void resume() {
      synchronized (this) {
        isPaused = false;
      }
      flush(takeLink());
    }

    private void sweepBy(long deadline) {
      if (sweep != null && sweepAt - deadline <= MIN_SWEEP_NANOS) {
        return;
      }
      if (sweep != null) {
        sweep.cancel(false);
      }
      long now = System.nanoTime();
      sweepAt = now + Math.max(MIN_SWEEP_NANOS, deadline - now);
      sweep = transport.after(sweepAt - now, this::giveUpOverdue);
    }

    private synchronized void giveUpOverdue() {
      sweep = null;
      waiting.removeIf(Call::isDone);
      var all = new ArrayList<>(waiting);
      flights.forEach(flight -> all.addAll(flight.calls));
      long now = System.nanoTime();
      var overdue = all.stream().filter(call -> !call.isDone() && call.deadline - now <= 0).toList();
      all.stream().mapToLong(call -> call.deadline - now).filter(left -> left > 0).min()
          .ifPresent(left -> sweepBy(now + left));
      if (!overdue.isEmpty()) {
        transport.workers.execute(() -> overdue.forEach(call -> call.giveUp("the time ran out")));
      }
    }
  }
}
