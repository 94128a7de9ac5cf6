package seckill;

import io.lettuce.core.RedisCommandTimeoutException;
import io.lettuce.core.RedisException;
import io.lettuce.core.protocol.AsyncCommand;
import io.lettuce.core.protocol.Command;
import org.jspecify.annotations.Nullable;

/** One sending of a request. */
final class Attempt extends AsyncCommand<String, String, Reply> {
  Attempt(Request request) {
    super(new Command<>(request.name, new ReplyOutput(), request));
  }

  /** Why it has no reply, or null if it has one. */
  @Nullable Throwable failure() {
    if (isDone() && !isCompletedExceptionally()) {
      return null;
    }
    return handle((reply, failure) -> failure).getNow(new RedisException("no reply came"));
  }

  /** Ignores the client's own time limit, which would end a long BLOCK. Each {@link Flight} has a limit. */
  @Override
  public boolean completeExceptionally(Throwable failure) {
    return !(failure instanceof RedisCommandTimeoutException) && super.completeExceptionally(failure);
  }
}
