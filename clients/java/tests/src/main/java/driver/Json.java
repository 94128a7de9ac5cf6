package driver;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import seckill.Event;
import seckill.LockInfo;
import seckill.Status;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.NullNode;

/** Spells the library's values as the server does. */
final class Json {
  private static final JsonMapper MAPPER = new JsonMapper();
  private static final Map<String, String> SERVER_NAMES = Map.of(
      "Order.id", "order", "Event.kind", "event", "CartChanged.refusedBy", "key", "CartExtended.refusedBy", "key");

  private Json() {}

  static JsonNode parse(String line) {
    return MAPPER.readTree(line);
  }

  static void print(Object value) {
    System.out.writeBytes((MAPPER.writeValueAsString(value) + "\n").getBytes(UTF_8));
  }

  static Object plain(Object value) {
    if (value instanceof Optional<?> optional) {
      return plain(optional.orElse(null));
    } else if (value instanceof List<?> list) {
      return list.stream().map(Json::plain).toList();
    } else if (value instanceof Status || value instanceof Event.Id) {
      return value.toString();
    } else if (value instanceof Enum<?> constant) {
      return constant.name().toLowerCase(Locale.ROOT);
    } else if (value instanceof Instant time) {
      return time.toEpochMilli();
    } else if (value instanceof Duration duration) {
      return duration.toMillis();
    } else if (value instanceof byte[] bytes) {
      return HexFormat.of().formatHex(bytes);
    } else if (value instanceof Record record) {
      return fields(record);
    }
    return value == null ? NullNode.getInstance() : value;
  }

  static Map<String, Object> fields(Record record) {
    var fields = new HashMap<String, Object>();
    for (var component : record.getClass().getRecordComponents()) {
      var name = component.getName();
      var serverName = SERVER_NAMES.getOrDefault(record.getClass().getSimpleName() + "." + name, name);
      try {
        fields.put(serverName.toLowerCase(Locale.ROOT), plain(component.getAccessor().invoke(record)));
      } catch (ReflectiveOperationException impossible) {
        throw new IllegalStateException(impossible);
      }
    }
    if (record instanceof LockInfo lock) {
      fields.put("mode", lock.shared() ? "shared" : "exclusive");
    }
    return fields;
  }
}
