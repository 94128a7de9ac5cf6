package seckill;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * The stream commands of one consumer, on a connection of its own. Each is sent once, so that the reader hears of
 * every error. None ends at an interrupt, since a reply that is dropped would hide the events in it.
 */
final class ConsumerGroup {
  static final int PAGE = 100;

  private final Transport transport;
  private final Channel channel;
  private final Subscription terms;
  private final Collection<List<String>> streamsBySlot;

  ConsumerGroup(Transport transport, Subscription terms) {
    this.transport = transport;
    this.terms = terms;
    channel = Channel.plain(transport);
    streamsBySlot = terms.streams().stream().collect(Collectors.groupingBy(transport::slot)).values();
  }

  int slots() {
    return streamsBySlot.size();
  }

  void createMissing() {
    var calls = terms.streams().stream()
        .map(stream -> start(new Request("XGROUP", stream).with("CREATE", stream, terms.group(), 0, "MKSTREAM"), 0))
        .toList();
    for (var call : calls) {
      try {
        call.awaitUninterruptibly();
      } catch (SeckillException failure) {
        if (!"BUSYGROUP".equals(Errors.code(failure))) {
          throw failure;
        }
      }
    }
  }

  /** Waits up to {@code blockMs} if all streams are in one slot. It hands over what it got even if a slot fails. */
  void readNew(long blockMs, Consumer<Delivery> fetched) {
    var calls = new ArrayList<Call<Reply>>();
    for (var streams : streamsBySlot) {
      var request = new Request("XREADGROUP", streams.get(0)).with("GROUP", terms.group(), terms.consumer());
      request.with("COUNT", PAGE).option("BLOCK", slots() == 1 ? blockMs : null).with("STREAMS");
      request.with(streams.toArray()).with(Collections.nCopies(streams.size(), ">").toArray());
      calls.add(start(request, blockMs));
    }
    SeckillException failure = null;
    for (var call : calls) {
      try {
        unpack(call.awaitUninterruptibly(), fetched);
      } catch (SeckillException each) {
        failure = each;
      }
    }
    if (failure != null) {
      throw failure;
    }
  }

  /** A page of pending entries from {@code from} on, each as its id, consumer, idle time and deliveries. */
  List<Reply> pending(String stream, String from, long minIdleMs) {
    return send(Request.on("XPENDING", stream).with(terms.group(), "IDLE", minIdleMs, from, "+", PAGE)).items();
  }

  /** Takes those of the entries that have been idle long enough or are its own. */
  List<Delivery> takeOver(String stream, List<Reply> pending) {
    var counts = new HashMap<String, Long>();
    var ids = new ArrayList<String>();
    // An entry that another worker takes meanwhile is idle for less than any of these, and is left to it.
    long minIdleMs = terms.idleMs();
    for (var entry : pending) {
      if (entry.at(2).number() >= terms.idleMs() || terms.consumer().equals(entry.at(1).text())) {
        ids.add(entry.at(0).text());
        counts.put(entry.at(0).text(), entry.at(3).number() + 1);
        minIdleMs = Math.min(minIdleMs, entry.at(2).number());
      }
    }
    if (ids.isEmpty()) {
      return List.of();
    }
    return send(claim(stream, minIdleMs).with(ids.toArray())).items().stream()
        .map(entry -> new Delivery(stream, entry, counts.get(entry.at(0).text())))
        .toList();
  }

  /** They are all of one stream. */
  void acknowledge(List<Delivery> handled) {
    var ids = handled.stream().map(Delivery::id).toArray();
    send(Request.on("XACK", handled.get(0).stream()).with(terms.group()).with(ids));
  }

  void copyTo(String stream, Delivery dead) {
    var fields = dead.entry().at(1).items().stream().map(Reply::bytes).toArray();
    var request = Request.on("XADD", stream).with("*").with(fields);
    send(request.with("stream", dead.stream(), "entry", dead.id(), "deliveries", dead.count()));
  }

  /** Makes the entries look long abandoned, so that the next sweep takes them at once. */
  void handBack(Collection<Delivery> unhandled) {
    unhandled.stream()
        .map(each -> claim(each.stream(), 0).with(each.id(), "TIME", 1, "RETRYCOUNT", each.count() - 1, "JUSTID"))
        .map(request -> start(request, 0))
        .toList()
        .forEach(Call::awaitUninterruptibly);
  }

  /** Removes what no group still needs. An entry delivered between the two looks is above the first one's id. */
  void trim(String stream) {
    var needed = new ArrayList<Event.Id>();
    for (var each : send(new Request("XINFO", stream).with("GROUPS", stream)).items()) {
      var delivered = Event.Id.of(each.field("last-delivered-id"));
      var oldestPending = send(Request.on("XPENDING", stream).with(each.field("name").bytes())).at(1);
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

  void close() {
    channel.cut();
  }

  /** RESP2 gives a list of [stream, entries], and RESP3 a map of the same pairs. */
  private static void unpack(Reply reply, Consumer<Delivery> fetched) {
    var flat = reply.at(0).isList() ? reply.items().stream().flatMap(pair -> pair.items().stream()).toList()
        : reply.items();
    for (int i = 0; i < flat.size(); i += 2) {
      var stream = flat.get(i).text();
      flat.get(i + 1).items().forEach(entry -> fetched.accept(new Delivery(stream, entry, 1)));
    }
  }

  private Request claim(String stream, long minIdleMs) {
    return Request.on("XCLAIM", stream).with(terms.group(), terms.consumer(), minIdleMs);
  }

  private Reply send(Request request) {
    return start(request, 0).awaitUninterruptibly();
  }

  private Call<Reply> start(Request request, long blockMs) {
    long patience = MILLISECONDS.toNanos(blockMs) + transport.patienceNanos;
    var call = Call.of(request, null, 2 * patience);
    call.resend = Call.Resend.NEVER;
    call.patienceNanos = patience;
    return channel.submit(call);
  }
}
