package seckill;

import static java.nio.charset.StandardCharsets.UTF_8;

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
  private int errors;

  ReplyOutput() {
    super(StringCodec.UTF8, new Reply(null));
  }

  /** Forgets the part of a reply that came before its connection broke. */
  void reset() {
    open.clear();
  }

  /** How many error replies have come. There can be several, since a redirection is one. */
  int errors() {
    return errors;
  }

  @Override
  public void setError(ByteBuffer message) {
    errors++;
    super.setError(message);
  }

  @Override
  public void set(@Nullable ByteBuffer bytes) {
    if (bytes == null) {
      add(null);
    } else {
      var copy = new byte[bytes.remaining()];
      bytes.get(copy);
      add(new String(copy, UTF_8));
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
