package seckill;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What the primaries say about the module.
 *
 * @param servers the fields of INFO seckill by each primary's address. They are empty if it lacks the module.
 */
public record Health(Map<String, Map<String, String>> servers) {
  /** Why purchases are refused, one sentence for each server that refuses them. */
  public List<String> problems() {
    return servers.entrySet().stream()
        .filter(server -> !problem(server.getValue()).isEmpty())
        .map(server -> server.getKey() + " " + problem(server.getValue()))
        .toList();
  }

  static Map<String, String> fields(Reply info) {
    var fields = new TreeMap<String, String>();
    info.text().lines().map(line -> line.split(":", 2)).filter(pair -> pair.length == 2)
        .forEach(pair -> fields.put(pair[0], pair[1]));
    return fields;
  }

  private static String problem(Map<String, String> fields) {
    if (!fields.containsKey("seckill_selling")) {
      return "lacks the seckill module, or has one older than 0.3.0";
    } else if ("1".equals(fields.get("seckill_selling"))) {
      return "0".equals(fields.getOrDefault("seckill_evicted_sales", "0")) ? "" : "has evicted a sale";
    }
    return "1".equals(fields.get("seckill_lost_writes")) ? "has lost writes" : "waits for a missing replica";
  }
}
