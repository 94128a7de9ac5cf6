package example;

import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.ArrayOutput;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import org.springframework.data.redis.connection.lettuce.LettuceConnection;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** A purchase through Spring Data Redis alone, for Java 8. */
public final class RawCall {
  private RawCall() {}

  /**
   * Gives the status, such as OK or SOLDOUT. After an exception the purchase may have been made: call again with the
   * same order id to find out.
   */
  public static String buy(LettuceConnectionFactory factory, String sale, String buyer, String order) {
    try (LettuceConnection connection = (LettuceConnection) factory.getConnection()) {
      byte[][] arguments = utf8(sale, "1", "BUYER", buyer, "ORDER", order);
      // Without this output, Spring cannot read the reply's numbers, and throws after the unit is taken.
      List<?> reply =
          (List<?>) connection.execute("SECKILL.DECR", new ArrayOutput<>(ByteArrayCodec.INSTANCE), arguments);
      // The next two elements are Longs: the units that are available, and those that this call took.
      return new String((byte[]) reply.get(0), StandardCharsets.UTF_8);
    }
  }

  private static byte[][] utf8(String... words) {
    return Arrays.stream(words).map(word -> word.getBytes(StandardCharsets.UTF_8)).toArray(byte[][]::new);
  }
}
