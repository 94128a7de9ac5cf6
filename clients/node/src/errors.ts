// What the library throws. A refusal, such as sold out, is a result and not an error.

/** The base of the library's errors. */
export class SeckillError extends Error {
  override name = "SeckillError";
}

/** The server rejected the command, and nothing changed. */
export class ServerError extends SeckillError {
  override name = "ServerError";

  /** The first word of the server's error, such as `ERR`, `WRONGTYPE` or `OOM`. */
  readonly code = this.message.replace(/ .*/s, "");
}

/** The server may have lost writes, and refuses this one. The message says how to go on. Nothing changed. */
export class LostWritesError extends ServerError {
  override name = "LostWritesError";
}

/** No server took the command before its deadline, or the library is closed. Nothing changed. */
export class UnavailableError extends SeckillError {
  override name = "UnavailableError";
}

/** The write may have been made. Repeat it with the same id to find out. */
export class UnknownOutcomeError extends SeckillError {
  override name = "UnknownOutcomeError";

  /** The order id. A write that has none gives its own id, version, token or key. */
  readonly id: string;

  constructor(id: string, reason: string, options?: ErrorOptions) {
    super(`the outcome of ${JSON.stringify(id)} is unknown: ${reason}`, options);
    this.id = id;
  }
}

/** The lock was not granted within `wait`. */
export class LockBusyError extends SeckillError {
  override name = "LockBusyError";
}

/** The lock was lost, or could not be shown to be held before its lease ended. */
export class LockLostError extends SeckillError {
  override name = "LockLostError";
}
