// Which errors pass, and after which of them a write may have been made.

import { codeOf } from "../clients/servers.js";

const MAY_HAVE_RUN = new Set(["", "UNBLOCKED", "UNREPLICATED"]);
const TRANSIENT = new Set([
  ...MAY_HAVE_RUN,
  ...["ASK", "BUSY", "CLUSTERDOWN", "LOADING", "MASTERDOWN", "MISCONF", "MOVED", "NOREPLICAS", "READONLY", "TRYAGAIN"],
]);

/** Why one attempt brought no reply. */
export class Failure {
  readonly cause: unknown;
  readonly message: string;
  /** The server's first word, or empty if the connection failed. */
  readonly code: string;
  readonly isTransient: boolean;
  readonly mayHaveRun: boolean;

  constructor(cause: unknown, isSent: boolean) {
    this.cause = cause;
    this.message = (cause instanceof Error ? cause.message : String(cause)) || "no connection";
    this.code = codeOf(cause);
    this.isTransient = TRANSIENT.has(this.code) || this.message.startsWith("ERR max number of clients");
    this.mayHaveRun = isSent && MAY_HAVE_RUN.has(this.code);
  }
}

/** Doubles from 4 to 256 ms, less up to a half at random, so that a crowd spreads out. */
export function backoff(failures: number): number {
  return 2 * 2 ** Math.min(failures, 6) * (1 + Math.random());
}
