package seckill;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;

/**
 * The stream commands of one consumer. A read is never resent, since that would skip the entries of a lost reply:
 * it throws {@link UnavailableException}, and the reader starts again from what is pending.
 */
final class ConsumerGroup {
  static final int PAGE = 100;

  record Member(String stream, String group, String consumer) {}

  private final Transport transport;
  private final Link link;
  private final String stream;
  private final String group;
  private final String consumer;

  ConsumerGroup(Transport transport, Link link, Member member) {
    this.transport = transport;
    this.link = link;
    stream = member.stream;
    group = member.group;
    consumer = member.consumer;
  }

  void createIfMissing() throws InterruptedException {
    try {
      send(new Request("XGROUP", stream).with("CREATE", stream, group, 0, "MKSTREAM"));
    } catch (SeckillException failure) {
      // A full server refuses XGROUP CREATE even if the group exists, and reading is what would make room.
      if (!List.of("BUSYGROUP", "OOM").contains(Attempt.code(failure.getCause()))) {
        throw failure;
      }
    }
  }

  List<Reply> readPending(String after) throws InterruptedException {
    return entries(send(read().with("STREAMS", stream, after)));
  }

  List<Reply> readNew() throws InterruptedException {
    return entries(send(read().with("BLOCK", blockMs(), "STREAMS", stream, ">")));
  }

  /** Gives the next cursor and the entries. */
  Reply takeOver(long idleMs, String cursor) throws InterruptedException {
    return send(Request.on("XAUTOCLAIM", stream).with(group, consumer, idleMs, cursor, "COUNT", PAGE));
  }

  /** Also on an interrupted thread, so that a reader which is being stopped does not repeat its last event. */
  void acknowledge(List<Event.Id> ids) {
    link.call(Request.on("XACK", stream).with(group).with(ids.toArray()), stream).awaitUninterruptibly();
  }

  /** WAIT covers only a connection's own writes. Claiming the entries is one, and is replicated after them. */
  void awaitReplicas(List<Event.Id> ids, int replicas) throws InterruptedException {
    var claim = new Attempt(Request.on("XCLAIM", stream).with(group, consumer, 0).with(ids.toArray()).with("JUSTID"));
    var wait = new Attempt(new Request("WAIT", stream).with(replicas, blockMs()));
    if (send(claim).items().size() < ids.size() || send(wait).number() < replicas || !wait.tookSameRoute(claim)) {
      // This may be an old primary that its replicas have left.
      link.reconnect();
      throw new UnavailableException("fewer than " + replicas + " replicas have the events", null);
    }
  }

  /** Removes what no group still needs. An entry delivered between the two looks is above the first one's id. */
  void trim() throws InterruptedException {
    var needed = new ArrayList<Event.Id>();
    for (var each : send(new Request("XINFO", stream).with("GROUPS", stream)).items()) {
      var delivered = Event.Id.of(each.field("last-delivered-id"));
      var oldestPending = send(Request.on("XPENDING", stream).with(each.field("name").text())).at(1);
      needed.add(new Event.Id(delivered.millis(), delivered.sequence() + 1));
      if (!oldestPending.isNil()) {
        needed.add(Event.Id.of(oldestPending));
      }
    }
    // With "~", one call removes a bounded number of entries, so it never stalls the server.
    boolean isDone = needed.isEmpty();
    while (!isDone) {
      isDone = send(Request.on("XTRIM", stream).with("MINID", "~", Collections.min(needed))).number() == 0;
    }
  }

  private Request read() {
    return new Request("XREADGROUP", stream).with("GROUP", group, consumer, "COUNT", PAGE);
  }

  private long blockMs() {
    return Math.min(1000, transport.longestBlockMs());
  }

  /** RESP2 gives [[stream, entries]], and RESP3 a map of the same pair. */
  private static List<Reply> entries(Reply streams) {
    if (streams.items().isEmpty()) {
      return List.of();
    }
    return (streams.items().size() == 1 ? streams.at(0) : streams).at(1).items();
  }

  private Reply send(Request request) throws InterruptedException {
    return send(new Attempt(request));
  }

  @SuppressWarnings("PMD.PreserveStackTrace") // The wrapper has nothing that its cause lacks.
  private Reply send(Attempt attempt) throws InterruptedException {
    link.send(attempt, MILLISECONDS.toNanos(blockMs()) + Transport.patienceNanos(transport.timeoutNanos));
    try {
      var reply = attempt.get();
      if (!attempt.ranOnce()) {
        throw new UnavailableException("a reply was lost", null);
      }
      return reply;
    } catch (ExecutionException | CancellationException wrapper) {
      var failure = wrapper instanceof ExecutionException ? wrapper.getCause() : wrapper;
      // The stream may have been deleted, and the group with it.
      boolean isGone = "NOGROUP".equals(Attempt.code(failure)) || "ERR no such key".equals(failure.getMessage());
      throw isGone || Attempt.isWorthResending(failure)
          ? new UnavailableException(failure.toString(), failure)
          : new SeckillException(failure.getMessage(), failure);
    }
  }
}
