package seckill;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.ProtocolKeyword;
import io.netty.buffer.ByteBuf;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A command whose arguments are kept in wire format. Lettuce's own make an object and several buffer writes
 * for each argument, which for a batch of purchases would be work on the one I/O thread that all callers share.
 */
final class Request extends CommandArgs<String, String> {
  record Name(String text) implements ProtocolKeyword {
    @Override
    public byte[] getBytes() {
      return text.getBytes(UTF_8);
    }

    /** Lettuce 6.1 needs it, and later versions deprecate it. */
    @SuppressWarnings({"deprecation", "PMD.MissingOverride"})
    public String name() {
      return text;
    }

    @Override
    public String toString() {
      return text;
    }
  }

  final Name name;
  final String routingKey;
  /** One character for each byte. */
  private final StringBuilder wire = new StringBuilder();
  private int arguments;
  private boolean hasNoWait;

  /** On a cluster, it goes to the node that has {@code routingKey}. That is not added as an argument. */
  Request(String name, String routingKey) {
    super(StringCodec.UTF8);
    this.name = new Name(name);
    this.routingKey = routingKey;
  }

  /** A command whose first argument is its key. */
  static Request on(String name, String key) {
    return new Request(name, key).with(key);
  }

  /** A command that starts with the number of its keys, and then the keys. */
  static Request onAll(String name, List<String> keys) {
    return new Request(name, keys.get(0)).with(keys.size()).with(keys.toArray());
  }

  static StringBuilder appendArgument(StringBuilder wire, String text) {
    return Checks.utf8Length(text) == text.length() ? appendBytes(wire, text) : appendBytes(wire, text.getBytes(UTF_8));
  }

  private static StringBuilder appendBytes(StringBuilder wire, byte[] bytes) {
    return appendBytes(wire, new String(bytes, ISO_8859_1));
  }

  private static StringBuilder appendBytes(StringBuilder wire, String bytes) {
    return wire.append('$').append(bytes.length()).append("\r\n").append(bytes).append("\r\n");
  }

  Request with(Object... values) {
    for (var value : values) {
      if (value instanceof byte[] bytes) {
        appendBytes(wire, bytes);
      } else {
        appendArgument(wire, value.toString());
      }
    }
    arguments += values.length;
    return this;
  }

  /** Adds NOWAIT if it is wanted, and only once however often the request is sent. */
  Request noWait(boolean isWanted) {
    flag("NOWAIT", isWanted && !hasNoWait);
    hasNoWait |= isWanted;
    return this;
  }

  Request option(String keyword, @Nullable Object value) {
    return value == null ? this : with(keyword, value);
  }

  Request flag(String keyword, boolean isSet) {
    return isSet ? with(keyword) : this;
  }

  /** Adds {@code count} arguments that {@link #appendArgument} has written. */
  void withEncoded(String encoded, int count) {
    wire.append(encoded);
    arguments += count;
  }

  @Override
  public int count() {
    return arguments;
  }

  @Override
  public void encode(ByteBuf buffer) {
    buffer.writeBytes(wire.toString().getBytes(ISO_8859_1));
  }
}
