package driver;

import java.io.IOException;
import java.util.Map;
import seckill.Seckill;

/** The operation "read". */
final class Events {
  private Events() {}

  static Object read(Seckill seckill, Task task) throws InterruptedException {
    var reader = seckill.events(task.texts("streams"), task.text("group"), task.text("consumer"))
        .takeOverAfter(task.duration("idle"));
    reader = task.flag("trim") ? reader.trimming() : reader;
    reader = task.has("tries") ? reader.deadLetters((int) task.number("tries"), task.text("dead")) : reader;
    if (task.flag("report")) {
      reader = reader.onError(failure -> task.send(Map.of("note", "trouble", "message", failure.toString())));
    }
    if (task.has("batch")) {
      reader.runInBatches(
          (int) task.number("batch"), events -> ask(task, Map.of("note", "events", "events", Json.plain(events))));
    } else {
      reader.run(event -> {
        var note = Json.fields(event);
        note.put("note", "event");
        ask(task, note);
      });
    }
    return null;
  }

  private static void ask(Task task, Map<String, Object> note) throws InterruptedException, IOException {
    task.send(note);
    if (!"done".equals(task.nextWord())) {
      throw new IOException("the handler was told to fail");
    }
  }
}
