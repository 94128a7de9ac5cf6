// The requests and answers that clients/conformance/README.md describes.

import { LockLostError, UnknownOutcomeError, type OrderState } from "../src/index.js";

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
  key: string;
  keys: string[];
  stock: number;
  settings: Record<string, number | string | boolean>;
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
  stream: string;
  group: string;
  callers: number;
  prefix: string;
  sha?: string;
  replicas?: number;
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
    else if (error instanceof LockLostError) this.write({ error: "lost", message });
    else this.write({ error: this.signal.aborted && error === this.signal.reason ? "cancelled" : "failed", message });
  }
}

function plain(this: Record<string, unknown>, name: string, value: unknown): unknown {
  const original = this[name];
  return original instanceof Date ? original.getTime() : Buffer.isBuffer(original) ? original.toString() : value;
}
