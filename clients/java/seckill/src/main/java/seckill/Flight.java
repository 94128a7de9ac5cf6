package seckill;

import io.lettuce.core.api.StatefulConnection;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The calls that leave for one server in one pipeline. In a flight of writes each has NOWAIT, and its reply counts
 * only when the SYNC at the end has answered.
 */
final class Flight {
  /** What the purchases of one BATCH have in common. */
  record Terms(String key, @Nullable Long holdMs, boolean queues) {}

  /** A purchase's part in a BATCH: its four arguments, in wire format. */
  record Share(Terms terms, String arguments) {}

  /** One command, and the calls that it carries. */
  private record Parcel(Attempt attempt, List<Call<?>> calls) {}

  final long sentAt = System.nanoTime();
  final List<Call<?>> calls = new ArrayList<>();
  /** Completes when the last command has been answered, or the flight has failed. */
  final CompletableFuture<Void> end = new CompletableFuture<>();

  private final List<Parcel> parcels = new ArrayList<>();
  private final List<Attempt> attempts = new ArrayList<>();
  private @Nullable Attempt sync;
  private volatile boolean isSent;

  /** Turns the calls that have boarded into commands. */
  void pack(boolean syncs) {
    var groups = new ArrayList<List<Call<?>>>();
    var batches = new HashMap<Terms, List<Call<?>>>();
    for (var call : calls) {
      if (call.share == null || call.asks) {
        groups.add(List.of(call));
        continue;
      }
      var batch = batches.computeIfAbsent(call.share.terms, terms -> new ArrayList<>());
      if (batch.isEmpty()) {
        groups.add(batch);
      }
      batch.add(call);
    }
    for (var group : groups) {
      var first = group.get(0);
      if (first.asks) {
        add(new Request("ASKING", first.key));
      }
      parcels.add(new Parcel(add(first.share == null ? first.request.get().noWait(syncs) : batch(group)), group));
    }
    if (calls.isEmpty()) {
      end.complete(null);
      return;
    }
    if (syncs) {
      sync = add(new Request("SECKILL.SYNC", ""));
    }
    attempts.get(attempts.size() - 1).whenComplete((reply, failure) -> end.complete(null));
  }

  long patienceNanos(long usual) {
    long least = Long.MAX_VALUE;
    for (var call : calls) {
      least = Math.min(least, call.patienceNanos == 0 ? usual : call.patienceNanos);
    }
    return least;
  }

  void sendOn(StatefulConnection<String, String> connection) {
    isSent = true;
    connection.dispatch(attempts);
  }

  /** Ends it with the replies that it has. Lettuce does not replay a command that has ended. */
  void fail(Throwable failure) {
    attempts.forEach(attempt -> attempt.completeExceptionally(failure));
  }

  List<Throwable> failures() {
    return attempts.stream().map(Attempt::failure).filter(Objects::nonNull).toList();
  }

  /** Answers or fails the calls once it has ended, and gives those that are to be sent again. */
  List<Call<?>> unpack(Node from) {
    var again = new ArrayList<Call<?>>();
    var unsafe = sync == null ? null : sync.failure();
    for (var parcel : parcels) {
      var failure = parcel.attempt.failure();
      var whole = failure == null ? parcel.attempt.join() : null;
      for (int i = 0; i < parcel.calls.size(); i++) {
        var call = parcel.calls.get(i);
        var reply = whole == null || call.share == null ? whole : whole.at(i);
        var own = reply == null ? failure : reply.error();
        if (own == null && unsafe == null) {
          call.answer(reply);
        } else if (call.attemptFailed(own == null ? unsafe : own, mayHaveRun(own), from)) {
          again.add(call);
        }
      }
    }
    return again;
  }

  private boolean mayHaveRun(@Nullable Throwable failure) {
    return isSent && (failure == null || !Errors.isRefusal(failure));
  }

  private Attempt add(Request request) {
    var attempt = new Attempt(request);
    attempts.add(attempt);
    return attempt;
  }

  private static Request batch(List<Call<?>> purchases) {
    var terms = purchases.get(0).share.terms;
    var request = Request.on("SECKILL.BATCH", terms.key).option("HOLD", terms.holdMs).flag("QUEUE", terms.queues);
    request.with("NOWAIT", "EACH", "PURCHASES", purchases.size());
    purchases.forEach(call -> request.withEncoded(call.share.arguments, 4));
    return request;
  }
}
