package seckill;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.List;
import java.util.Set;

/** The module's limits, checked before anything is sent, so that one caller's mistake costs no other. */
final class Checks {
  static final long MAX_NUMBER = (1L << 53) - 1;
  static final Duration MAX_DURATION = Duration.ofDays(3650);

  private Checks() {}

  static long number(String name, long value, long min, long max) {
    if (value < min || value > max) {
      throw new IllegalArgumentException(name + " must be " + min + " to " + max + ", not " + value);
    }
    return value;
  }

  /** Rounds up, since 0 often means "none". */
  static long millis(String name, Duration value, long min) {
    if (value.isNegative() || value.compareTo(MAX_DURATION) > 0) {
      throw new IllegalArgumentException(name + " must be 0 to 3650 days, not " + value);
    }
    return number(name + " in ms", value.plusNanos(999_999).toMillis(), min, MAX_DURATION.toMillis());
  }

  static long nanos(String name, Duration value) {
    return Duration.ofMillis(millis(name, value, 1)).toNanos();
  }

  static String id(String name, String value) {
    return text(name, value, 256);
  }

  static String text(String name, String value, int maxBytes) {
    int length = utf8Length(value);
    if (length < 1 || length > maxBytes) {
      throw new IllegalArgumentException(name + " must be 1 to " + maxBytes + " bytes, not " + length);
    }
    return value;
  }

  static List<String> keys(String... keys) {
    var list = List.of(keys);
    number("the number of keys", list.size(), 1, 128);
    list.forEach(Checks::utf8Length);
    if (Set.copyOf(list).size() < list.size()) {
      throw new IllegalArgumentException("the keys must all be different: " + list);
    }
    return list;
  }

  static int utf8Length(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (text.charAt(i) > 0x7f) {
        // Java would encode half a surrogate pair as "?", and two different ids would become one.
        if (!UTF_8.newEncoder().canEncode(text)) {
          throw new IllegalArgumentException("text must be valid Unicode, but has half a surrogate pair");
        }
        return text.getBytes(UTF_8).length;
      }
    }
    return text.length();
  }
}
