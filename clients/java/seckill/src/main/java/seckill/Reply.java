package seckill;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A reply or a part of one: nil, ASCII text, other bytes, a number, an error or a list. A map is a list of names and
 * values in turn.
 */
record Reply(@Nullable Object value) {
  boolean isNil() {
    return value == null;
  }

  boolean isList() {
    return value instanceof List;
  }

  @Nullable Throwable error() {
    return value instanceof Throwable error ? error : null;
  }

  String text() {
    return value instanceof byte[] bytes ? new String(bytes, UTF_8) : String.valueOf(value);
  }

  byte[] bytes() {
    return value instanceof byte[] bytes ? bytes : text().getBytes(UTF_8);
  }

  /** Nil counts as 0. A stream's numbers arrive as text. */
  long number() {
    return value instanceof Long number ? number : isNil() ? 0 : Long.parseLong(text());
  }

  Instant time() {
    return Instant.ofEpochMilli(number());
  }

  Duration duration() {
    return Duration.ofMillis(number());
  }

  Status status() {
    return Status.valueOf(text());
  }

  <E extends Enum<E>> E constant(Class<E> type) {
    return Enum.valueOf(type, text().toUpperCase(Locale.ROOT));
  }

  <T> @Nullable T orNull(Function<Reply, T> read) {
    return isNil() ? null : read.apply(this);
  }

  /** Nil if the list is too short. */
  Reply at(int index) {
    return new Reply(index < list().size() ? list().get(index) : null);
  }

  List<Reply> items() {
    return list().stream().map(Reply::new).toList();
  }

  List<String> texts() {
    return isNil() ? List.of() : items().stream().map(Reply::text).toList();
  }

  Reply field(String name) {
    var list = list();
    for (int i = 0; i + 1 < list.size(); i += 2) {
      if (name.equals(list.get(i))) {
        return at(i + 1);
      }
    }
    return new Reply(null);
  }

  private List<?> list() {
    return value instanceof List<?> list ? list : List.of();
  }
}
