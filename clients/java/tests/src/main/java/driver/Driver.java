package driver;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import seckill.LockLostException;
import seckill.LostWritesException;
import seckill.UnknownOutcomeException;

/** Turns the conformance suite's lines of JSON into calls of the library. Its README has the protocol. */
public final class Driver {
  private final Map<String, Client> clients = new ConcurrentHashMap<>();
  private final Map<Long, Task> running = new ConcurrentHashMap<>();

  /** Serves until the input ends. */
  public static void main(String[] args) throws IOException {
    var driver = new Driver();
    try (var input = new BufferedReader(new InputStreamReader(System.in, UTF_8))) {
      input.lines().forEach(driver::accept);
    }
    System.exit(0);
  }

  private void accept(String line) {
    var json = Json.parse(line);
    long seq = json.get("seq").asLong();
    if (json.has("tell")) {
      var task = running.get(seq);
      if (task != null) {
        task.tell(json.get("tell").asString());
      }
    } else {
      var task = new Task(json, this::serve);
      running.put(seq, task);
      task.start();
    }
  }

  private void serve(Task task) {
    try {
      task.send(Map.of("ok", Json.plain(call(task))));
    } catch (UnknownOutcomeException unknown) {
      task.send(Map.of("error", "unknown", "message", unknown.getMessage(), "id", unknown.id()));
    } catch (LockLostException lost) {
      task.send(Map.of("error", "lost", "message", lost.toString()));
    } catch (LostWritesException stopped) {
      task.send(Map.of("error", "lostwrites", "message", stopped.toString()));
    } catch (Exception failure) {
      boolean wasCancelled = failure instanceof InterruptedException || Thread.interrupted();
      task.send(Map.of("error", wasCancelled ? "cancelled" : "failed", "message", failure.toString()));
    } finally {
      running.remove(task.number("seq"));
    }
  }

  private Object call(Task task) throws Exception {
    var name = task.text("client");
    return switch (task.text("op")) {
      case "connect" -> clients.put(name, Client.connect(task));
      case "close" -> {
        clients.remove(name).close();
        yield null;
      }
      case "lock" -> Holding.run(clients.get(name).seckill(), task);
      case "lockinfo" -> clients.get(name).seckill().lockInfo(task.text("key"));
      case "unlock" -> clients.get(name).seckill().lock(task.keys()).release(task.text("token"));
      case "renew" ->
          clients.get(name).seckill().lock(task.keys()).lease(task.duration("ttl")).renew(task.text("token"));
      case "recover" -> {
        clients.get(name).seckill().recover(task.text("key"));
        yield null;
      }
      case "read" -> Events.read(clients.get(name).seckill(), task);
      case "load" -> Load.run(clients.get(name), task);
      default -> Sales.call(clients.get(name).seckill(), task);
    };
  }
}
