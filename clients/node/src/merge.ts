// Merges concurrent purchases of one sale into SECKILL.BATCH.
//
// Each sale has one batch in flight. Purchases gather behind it, so a lone caller waits for nobody, and batches grow
// with the load.

import { setImmediate as nextTurn } from "node:timers/promises";
import type { Argument } from "./arguments.js";
import { Delivery, type Failure } from "./delivery.js";
import type { Link } from "./link.js";
import { now, pause } from "./time.js";
import type { Purchase, Status } from "./types.js";

const LARGEST_BATCH = 1024;
const CULPRIT = /^(\S+) purchase (\d+): (.*)$/s;

/** As SECKILL.BATCH takes it, where empty means not given. */
export type Line = [quantity: string, buyer: string, order: string, data: Argument];
export type Bought = [status: Status, available: number, taken: number];

/** A sale's key and the options that a whole batch shares. `name` tells lanes apart. */
export interface Lane {
  name: string;
  key: string;
  options: string[];
}

class Waiting extends Delivery {
  isInFlight = false;
  isSettled = false;
  readonly line: Line;
  readonly #resolve: (outcome: Purchase | Promise<never>) => void;
  readonly #signal: AbortSignal | undefined;
  readonly #timer: NodeJS.Timeout;

  constructor(
    line: Line,
    deadline: number,
    resolve: (outcome: Purchase | Promise<never>) => void,
    signal?: AbortSignal,
  ) {
    super(line[2], now() + deadline);
    this.line = line;
    this.#resolve = resolve;
    this.#signal = signal;
    this.#timer = setTimeout(this.giveUp, deadline);
    signal?.addEventListener("abort", this.giveUp);
  }

  readonly giveUp = (): void => {
    this.mayHaveRun ||= this.isInFlight;
    if (!this.isSettled) this.settle(Promise.reject(this.error(this.#signal)));
  };

  settle(outcome: Purchase | Promise<never>): void {
    this.isSettled = true;
    clearTimeout(this.#timer);
    this.#signal?.removeEventListener("abort", this.giveUp);
    this.#resolve(outcome);
  }
}

export class Merger {
  readonly #link: Link;
  readonly #queues = new Map<string, Waiting[]>();

  constructor(link: Link) {
    this.#link = link;
  }

  buy(lane: Lane, line: Line, signal?: AbortSignal): Promise<Purchase> {
    this.#link.checkOpen();
    signal?.throwIfAborted();
    return new Promise((resolve) => this.#queue(lane).push(new Waiting(line, this.#link.deadline, resolve, signal)));
  }

  #queue(lane: Lane): Waiting[] {
    let queue = this.#queues.get(lane.name);
    if (!queue) {
      this.#queues.set(lane.name, (queue = []));
      void this.#link.spawn(this.#drain(lane, queue));
    }
    return queue;
  }

  async #drain(lane: Lane, queue: Waiting[]): Promise<void> {
    try {
      // One turn of the event loop gathers the requests that came together, and callers who were just answered.
      for (await nextTurn(); queue.length > 0; await nextTurn()) {
        const batch = queue.splice(0, LARGEST_BATCH).filter((purchase) => !purchase.isSettled);
        if (batch.length > 0) await this.#send(lane, batch);
      }
    } finally {
      this.#queues.delete(lane.name);
    }
  }

  async #send(lane: Lane, batch: Waiting[]): Promise<void> {
    const args: Argument[] = ["SECKILL.BATCH", lane.key, ...lane.options, "PURCHASES", String(batch.length)];
    let until = 0;
    for (const purchase of batch) {
      args.push(...purchase.line);
      purchase.isInFlight = true;
      until = Math.max(until, purchase.until);
    }
    try {
      const replies = await this.#link.send<Bought[]>({ key: lane.key, args }, until);
      batch.forEach((purchase, index) => purchase.settle(toPurchase(replies[index]!, purchase.line[2])));
    } catch (failure) {
      this.#recover(lane, batch, failure as Failure);
    }
  }

  #recover(lane: Lane, batch: Waiting[], failure: Failure): void {
    for (const purchase of batch) {
      purchase.isInFlight = false;
      purchase.mayHaveRun ||= failure.mayHaveRun;
    }
    let failed = batch;
    const culprit = CULPRIT.exec(failure.message);
    if (culprit) {
      failure.message = `${culprit[1]} ${culprit[3]}`;
      failed = batch.splice(Number(culprit[2]) - 1, 1);
      this.#queue(lane).unshift(...batch);
    }
    for (const purchase of failed) {
      purchase.record(failure);
      if (!failure.isTransient) purchase.giveUp();
    }
    if (failure.isTransient) void this.#link.spawn(this.#resend(lane, failed));
  }

  async #resend(lane: Lane, failed: Waiting[]): Promise<void> {
    const wait = failed[0]?.pause() ?? 0;
    const inTime = failed.filter((purchase) => purchase.hasTimeAfter(wait));
    await pause(wait);
    this.#queue(lane).unshift(...inTime);
  }
}

export function toPurchase(reply: Bought, order: string): Purchase {
  return { status: reply[0], available: reply[1], taken: reply[2], order };
}
