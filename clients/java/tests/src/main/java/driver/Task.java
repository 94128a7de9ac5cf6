package driver;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import tools.jackson.databind.JsonNode;

/** One request of the suite, on a thread of its own. */
final class Task {
  final JsonNode json;
  private final Thread thread;
  private final BlockingQueue<String> words = new LinkedBlockingQueue<>();

  Task(JsonNode json, Consumer<Task> work) {
    this.json = json;
    thread = new Thread(() -> work.accept(this));
  }

  void start() {
    thread.start();
  }

  void tell(String word) {
    if ("cancel".equals(word)) {
      thread.interrupt();
    } else {
      words.add(word);
    }
  }

  String nextWord() throws InterruptedException {
    return words.take();
  }

  void send(Map<String, ?> fields) {
    var line = new HashMap<String, Object>(fields);
    line.put("seq", number("seq"));
    Json.print(line);
  }

  boolean has(String name) {
    return json.hasNonNull(name);
  }

  boolean flag(String name) {
    return has(name) && json.get(name).asBoolean();
  }

  String text(String name) {
    return json.get(name).asString();
  }

  long number(String name) {
    return json.get(name).asLong();
  }

  Duration duration(String name) {
    return Duration.ofMillis(number(name));
  }

  String[] keys() {
    return texts("keys").toArray(String[]::new);
  }

  /** Empty if the argument is left out. */
  List<String> texts(String name) {
    return json.path(name).valueStream().map(JsonNode::asString).toList();
  }

  long[] numbers(String name) {
    return json.get(name).valueStream().mapToLong(JsonNode::asLong).toArray();
  }
}
