// The requests and answers that clients/conformance/README.md describes.

import { LockLostError, LostWritesError, UnknownOutcomeError, type OrderState } from "../src/index.js";

/** Each op reads only the fields that it is sent. */
export interface Request {
  seq: number;
  op: string;
  tell?: string;
  client: string;
  topology: "single" | "sentinel" | "cluster";
  port: number;
  resp: 2 | 3;
  deadline: number;
  database?: number;
  sentinels?: number[];
  readonly?: boolean;
  within?: number;
  key: string;
  keys: string[];
  stock: number;
  settings: Record<string, unknown>;
  order: string;
  buyer: string;
  id: string;
  delta: number;
  deltas: number[];
  quantities: number[];
  total: number;
  version: number;
  ms: number;
  norestock?: boolean;
  state?: OrderState;
  ttl: number;
  wait: number;
  shared?: number;
  keep?: number;
  token: string;
  longest?: number;
  quantity: number;
  names: string[];
  pick?: string[];
  drop?: string[];
  streams: string[];
  batch?: number;
  dead?: string;
  report?: boolean;
  group: string;
  callers: number;
  prefix: string;
  scripts?: string[];
}

/** A running request's side of the conversation. */
export class Conversation {
  readonly #seq: number;
  readonly #cancel = new AbortController();
  readonly #words: string[] = [];
  #heard: (() => void) | undefined;
  readonly signal = this.#cancel.signal;

  constructor(seq: number) {
    this.#seq = seq;
  }

  tell(word: string): void {
    if (word === "cancel") this.#cancel.abort();
    this.#words.push(word);
    this.#heard?.();
  }

  async word(): Promise<string | undefined> {
    if (this.#words.length === 0) await new Promise<void>((resolve) => (this.#heard = resolve));
    return this.#words.shift();
  }

  write(fields: object): void {
    process.stdout.write(JSON.stringify({ seq: this.#seq, ...fields }, plain) + "\n");
  }

  fail(error: unknown): void {
    const message = String(error);
    if (error instanceof UnknownOutcomeError) this.write({ error: "unknown", message, id: error.id });
    else if (error instanceof LostWritesError) this.write({ error: "lostwrites", message });
    else if (error instanceof LockLostError) this.write({ error: "lost", message });
    else this.write({ error: this.signal.aborted && error === this.signal.reason ? "cancelled" : "failed", message });
  }
}

function plain(this: Record<string, unknown>, name: string, value: unknown): unknown {
  const original = this[name];
  return original instanceof Date ? original.getTime() : Buffer.isBuffer(original) ? original.toString() : value;
}
