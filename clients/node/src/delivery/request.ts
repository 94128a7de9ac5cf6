// One call's command, and what has happened to it over all its attempts.

import type { Argument } from "../arguments.js";
import { LostWritesError, ServerError, UnavailableError, UnknownOutcomeError } from "../errors.js";
import { after, NO_REPLY, now } from "../time.js";
import type { Failure } from "./failure.js";

export interface Call {
  /** Picks the server. */
  key: string;
  /** A function makes them afresh for each attempt. */
  args: Argument[] | (() => Argument[]);
  /** A write has an id, by which its caller can repeat it. Any other command has none. */
  id?: string;
  /** A purchase that can share a BATCH has the batch's options here, and its own four arguments in `args`. */
  batch?: string[];
  binary?: boolean;
  /** A write that would take effect again is resent only while it is unmade. */
  resend?: "unmade" | "never";
  /** Replaces the library's deadline. */
  within?: number;
  signal?: AbortSignal;
}

export class Request<T = unknown> {
  readonly call: Call;
  readonly reply: Promise<T>;
  readonly until: number;
  failure: Failure | undefined;
  mayHaveRun = false;
  isSettled = false;
  sentAt = 0;
  /** The attempt that is on its way. It can land after the caller has left. */
  flight: Promise<unknown> | undefined;
  /** The server that ASK named for the next attempt. */
  asked: string | undefined;
  readonly #timer: NodeJS.Timeout;
  #resolve!: (reply: T) => void;
  #reject!: (error: unknown) => void;

  constructor(call: Call, within: number) {
    this.call = call;
    this.until = now() + within;
    this.reply = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
    this.#timer = after(within, this.giveUp);
    call.signal?.addEventListener("abort", this.giveUp);
  }

  answer(reply: unknown): void {
    this.#settle();
    this.#resolve(reply as T);
  }

  /** Records a failed attempt, and tells whether to make another. */
  fail(failure: Failure, wasMade: boolean): boolean {
    this.failure = failure;
    this.mayHaveRun ||= wasMade || failure.mayHaveRun;
    const { resend } = this.call;
    const isSafe = !resend || (!this.mayHaveRun && (resend === "unmade" || failure.code === "ASK"));
    if (!failure.isTransient || !isSafe) this.giveUp();
    return !this.isSettled;
  }

  readonly giveUp = (): void => {
    if (this.isSettled) return;
    this.mayHaveRun ||= this.flight !== undefined;
    this.#settle();
    this.#reject(this.#error());
  };

  #settle(): void {
    this.isSettled = true;
    clearTimeout(this.#timer);
    this.call.signal?.removeEventListener("abort", this.giveUp);
  }

  #error(): unknown {
    const { id, signal } = this.call;
    const cause: unknown = signal?.aborted ? signal.reason : this.failure?.cause;
    const reason = signal?.aborted ? "the caller gave up" : (this.failure?.message ?? NO_REPLY);
    if (this.mayHaveRun && id !== undefined) return new UnknownOutcomeError(id, reason, { cause });
    if (signal?.aborted) return cause;
    if (!this.failure || this.failure.isTransient) return new UnavailableError(reason, { cause });
    return new (this.failure.code === "LOSTWRITES" ? LostWritesError : ServerError)(reason, { cause });
  }
}
