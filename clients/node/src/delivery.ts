// The rules of resending: which failures pass, how long to pause, and what the caller hears in the end.

import { AbortError, ClientClosedError, ClientOfflineError, ErrorReply, TimeoutError } from "redis";
import { ServerError, UnavailableError, UnknownOutcomeError } from "./errors.js";
import { jitter, now } from "./time.js";

const MAY_HAVE_RUN = /^(UNBLOCKED|UNREPLICATED) /;
const TRANSIENT = /^(BUSY|CLUSTERDOWN|LOADING|MASTERDOWN|NOREPLICAS|READONLY|TRYAGAIN|UNBLOCKED|UNREPLICATED) /;
const UNSENT = [AbortError, ClientClosedError, ClientOfflineError, TimeoutError];
// An attempt that starts closer than this to the deadline would only turn a clear failure into an unknown outcome.
const LAST_MOMENT = 50;

export const NO_REPLY = "no reply in time";

/** Why one attempt brought no reply. */
export class Failure extends Error {
  readonly isRejection: boolean;
  isTransient: boolean;
  mayHaveRun: boolean;

  constructor(cause: unknown) {
    super((cause instanceof Error ? cause.message : String(cause)) || NO_REPLY, { cause });
    const isReply = cause instanceof ErrorReply;
    this.isTransient = !isReply || TRANSIENT.test(this.message);
    this.isRejection = !this.isTransient;
    this.mayHaveRun = isReply ? MAY_HAVE_RUN.test(this.message) : !UNSENT.some((kind) => cause instanceof kind);
  }
}

/** What has happened to a command over all its attempts. A write has an `id`, and a read has none. */
export class Delivery {
  readonly id: string | undefined;
  readonly until: number;
  mayHaveRun = false;
  /** When the latest attempt began. */
  sentAt = 0;
  #tries = 0;
  #failure: Failure | undefined;

  constructor(id: string | undefined, until: number) {
    this.id = id;
    this.until = until;
  }

  record(failure: Failure): void {
    this.#tries++;
    this.mayHaveRun ||= failure.mayHaveRun;
    this.#failure = failure;
  }

  pause(): number {
    return jitter(Math.min(4 * 2 ** this.#tries, 170));
  }

  hasTimeAfter(pause: number): boolean {
    return now() + pause + LAST_MOMENT < this.until;
  }

  error(signal?: AbortSignal): Error {
    const cause: unknown = signal?.aborted ? signal.reason : this.#failure?.cause;
    const reason = signal?.aborted ? "the caller gave up" : (this.#failure?.message ?? NO_REPLY);
    if (this.mayHaveRun && this.id !== undefined) return new UnknownOutcomeError(this.id, reason, { cause });
    if (signal?.aborted) return cause as Error;
    return new (this.#failure?.isRejection ? ServerError : UnavailableError)(reason, { cause });
  }
}
