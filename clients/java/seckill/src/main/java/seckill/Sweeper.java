package seckill;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Goes through a reader's streams from time to time, to take over pending events and to trim. */
final class Sweeper {
  private static final String START = "-";

  private final ConsumerGroup group;
  private final Subscription terms;
  private final Set<String> untrimmed = new HashSet<>();
  /** Whether events that the reader has not seen may be pending under its own name. */
  private boolean mayOwnEvents = true;
  private long nextAt = System.nanoTime();

  // The sweep that is under way has come to the entry id `from`, in the stream at `index`.
  private boolean isUnderWay;
  private boolean takesOwn;
  private long beganAt;
  private int index;
  private String from = START;

  Sweeper(ConsumerGroup group, Subscription terms) {
    this.group = group;
    this.terms = terms;
  }

  /** How long new events may be read before the next step. */
  long nanosUntilDue() {
    return isUnderWay ? 0 : nextAt - System.nanoTime();
  }

  void noteLostReply() {
    mayOwnEvents = true;
  }

  void noteAcknowledged(String stream) {
    if (terms.trims()) {
      untrimmed.add(stream);
    }
  }

  /** Goes one page further, and gives the events that it has taken over. */
  List<Delivery> step() {
    if (!isUnderWay) {
      isUnderWay = true;
      takesOwn = mayOwnEvents;
      mayOwnEvents = false;
      beganAt = System.nanoTime();
      index = 0;
    }
    if (index == terms.streams().size()) {
      // New events get as much time as old ones took, so that handlers that fail slowly cannot starve them.
      long now = System.nanoTime();
      nextAt = now + Math.max(now - beganAt, MILLISECONDS.toNanos(Math.max(1000, 50L * index)));
      isUnderWay = false;
      return List.of();
    }
    var stream = terms.streams().get(index);
    // A trim that fails waits for the next acknowledgement, so that it cannot hold up the reading.
    if (untrimmed.remove(stream)) {
      group.trim(stream);
    }
    var page = group.pending(stream, from, takesOwn ? 0 : terms.idleMs());
    var taken = group.takeOver(stream, page);
    if (page.size() == ConsumerGroup.PAGE) {
      from = "(" + page.get(page.size() - 1).at(0).text();
    } else {
      from = START;
      index++;
    }
    return taken;
  }
}
