package seckill;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A command's optional arguments, by the setting that they make. Each method gives a changed copy. */
record Options(Map<String, List<?>> words) {
  static final Options NONE = new Options(Map.of());

  /** The keyword, the number of names and the names, or nothing if there are none. */
  static List<Object> counted(String keyword, List<String> names) {
    var words = new ArrayList<Object>();
    if (!names.isEmpty()) {
      words.addAll(List.of(keyword, names.size()));
      names.forEach(name -> words.add(Checks.text("a unit's name", name, 128)));
    }
    return words;
  }

  Options set(String keyword, Object value) {
    return put(keyword, List.of(keyword, value));
  }

  Options put(String setting, List<?> arguments) {
    var changed = new LinkedHashMap<>(words);
    changed.put(setting, arguments);
    return new Options(changed);
  }

  Request addTo(Request request) {
    words.values().forEach(arguments -> request.with(arguments.toArray()));
    return request;
  }
}
