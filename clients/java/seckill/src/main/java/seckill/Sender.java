package seckill;

import java.util.function.Function;
import java.util.function.Supplier;

/** Makes calls on the library's shared connections, with one time limit. */
record Sender(Channel writes, Channel reads, Statuses statuses, long timeoutNanos) {
  Sender within(long nanos) {
    return new Sender(writes, reads, statuses, nanos);
  }

  Reply read(Request request) {
    return reads.submit(Call.of(request, null, timeoutNanos)).await();
  }

  /** The request is resent until it is answered or the time is up, so it must be safe to repeat. */
  Call<Reply> write(Request request, String id) {
    return writes.submit(Call.of(request, id, timeoutNanos));
  }

  /** As {@link #write}, for a reply that starts with a status. */
  <T extends Outcome> T change(Request request, String id, Function<Reply, T> read) {
    return start(request.name.text(), call(request.routingKey, () -> request, id, read)).await();
  }

  <T> Call<T> call(String key, Supplier<Request> request, String id, Function<Reply, T> read) {
    return new Call<>(key, request, id, read, timeoutNanos);
  }

  <T extends Outcome> Call<T> start(String command, Call<T> call) {
    statuses.follow(command, call);
    return writes.submit(call);
  }
}
