package seckill;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.ProtocolKeyword;
import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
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

    @Override
    public String toString() {
      return text;
    }
  }

  final Name name;
  private final String routingKey;
  private final StringBuilder wire = new StringBuilder();
  private int arguments;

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
    return wire.append('$').append(Checks.utf8Length(text)).append("\r\n").append(text).append("\r\n");
  }

  Request with(Object... values) {
    for (var value : values) {
      appendArgument(wire, value.toString());
    }
    arguments += values.length;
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
  public ByteBuffer getFirstEncodedKey() {
    return ByteBuffer.wrap(routingKey.getBytes(UTF_8));
  }

  @Override
  public void encode(ByteBuf buffer) {
    buffer.writeBytes(wire.toString().getBytes(UTF_8));
  }
}
