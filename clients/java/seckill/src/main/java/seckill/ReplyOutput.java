package seckill;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.output.CommandOutput;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Builds a {@link Reply}, alike for RESP2 and RESP3. Lettuce's own outputs cannot tell nil from a list. */
final class ReplyOutput extends CommandOutput<String, String, Reply> {
  private record OpenList(List<@Nullable Object> items, int size) {}

  private final Deque<OpenList> open = new ArrayDeque<>();

  ReplyOutput() {
    super(StringCodec.UTF8, new Reply(null));
  }

  /** An error inside a list is one of its elements, as in BATCH with EACH. */
  @Override
  public void setError(ByteBuffer message) {
    if (open.isEmpty()) {
      super.setError(message);
    } else {
      add(new RedisCommandExecutionException(UTF_8.decode(message).toString()));
    }
  }

  @Override
  public void set(@Nullable ByteBuffer bytes) {
    if (bytes == null) {
      add(null);
    } else {
      var copy = new byte[bytes.remaining()];
      bytes.get(copy);
      add(isAscii(copy) ? new String(copy, UTF_8) : copy);
    }
  }

  @Override
  public void set(long number) {
    add(number);
  }

  @Override
  public void multi(int size) {
    List<@Nullable Object> items = size < 0 ? null : new ArrayList<>(size);
    add(items);
    if (size > 0) {
      open.push(new OpenList(items, size));
    }
  }

  private static boolean isAscii(byte[] bytes) {
    for (byte each : bytes) {
      if (each < 0) {
        return false;
      }
    }
    return true;
  }

  private void add(@Nullable Object value) {
    var parent = open.peek();
    if (parent == null) {
      output = new Reply(value);
    } else {
      parent.items.add(value);
      if (parent.items.size() == parent.size) {
        open.pop();
      }
    }
  }
}
