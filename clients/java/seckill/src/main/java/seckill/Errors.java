package seckill;

import io.lettuce.core.RedisCommandExecutionException;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a failure says about the call. A server's error is known by its first word. */
final class Errors {
  private static final Set<String> AFTER_RUNNING = Set.of("UNREPLICATED", "UNBLOCKED");
  private static final Set<String> PASSING = Set.of("UNREPLICATED", "UNBLOCKED", "NOREPLICAS", "READONLY", "LOADING",
      "BUSY", "MISCONF", "MASTERDOWN", "CLUSTERDOWN", "TRYAGAIN", "MOVED", "ASK");
  private static final Set<String> SIGNS_OF_DEMOTION =
      Set.of("READONLY", "MASTERDOWN", "NOREPLICAS", "UNREPLICATED", "LOSTWRITES");

  private Errors() {}

  /** The first word of the server's error behind this failure, or "" if there is none. */
  static String code(@Nullable Throwable failure) {
    return text(failure).split(" ", 2)[0];
  }

  static boolean passes(Throwable failure) {
    var code = code(failure);
    return code.isEmpty()
        ? !(failure instanceof SeckillException)
        : PASSING.contains(code) || text(failure).startsWith("ERR max number of clients");
  }

  /** Whether the server answered that it has not run the command. */
  static boolean isRefusal(Throwable failure) {
    var code = code(failure);
    return !code.isEmpty() && !AFTER_RUNNING.contains(code);
  }

  static boolean isLostWrites(Throwable failure) {
    return "LOSTWRITES".equals(code(failure));
  }

  static boolean suggestsDemotion(Throwable failure) {
    return SIGNS_OF_DEMOTION.contains(code(failure));
  }

  /** Where MOVED or ASK sends the call, if the failure is one of them. */
  static @Nullable Node redirection(Throwable failure, Node from) {
    var words = text(failure).split(" ");
    if (words.length != 3 || !Set.of("MOVED", "ASK").contains(words[0])) {
      return null;
    }
    int colon = words[2].lastIndexOf(':');
    var host = colon == 0 ? from.host() : words[2].substring(0, colon);
    return new Node(host, Integer.parseInt(words[2].substring(colon + 1)));
  }

  private static String text(@Nullable Throwable failure) {
    for (var cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof RedisCommandExecutionException) {
        return String.valueOf(cause.getMessage());
      }
    }
    return "";
  }
}
