package seckill;

import java.util.List;
import java.util.Locale;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CopyOnWriteArrayList;

/** Tells the {@link StatusListener}s how calls end. */
final class Statuses {
  final List<StatusListener> listeners = new CopyOnWriteArrayList<>();

  void follow(String command, Call<? extends Outcome> call) {
    if (!listeners.isEmpty()) {
      var name = command.substring(command.indexOf('.') + 1).toLowerCase(Locale.ROOT);
      call.whenComplete((outcome, failure) -> tell(name, failure == null ? outcome.status().name() : of(failure)));
    }
  }

  void tell(String command, String status) {
    listeners.forEach(listener -> listener.ended(command, status));
  }

  static String of(Throwable failure) {
    if (failure instanceof UnknownOutcomeException || failure instanceof CancellationException) {
      return "UNKNOWN";
    } else if (failure instanceof UnavailableException) {
      return "UNAVAILABLE";
    }
    return failure instanceof LostWritesException ? "LOSTWRITES" : "ERROR";
  }
}
