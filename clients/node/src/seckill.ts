import { Apart } from "./apart.js";
import { whole } from "./arguments.js";
import { Reader } from "./events.js";
import { Link } from "./link.js";
import { Locks, type Lease } from "./locks.js";
import { Merger } from "./merge.js";
import { fromMap, type Raw } from "./replies.js";
import { Cart, ofType, Sale } from "./sales.js";
import { LONGEST_TIMER } from "./time.js";
import { Transport, type Client } from "./transport.js";
import type { ConsumeOptions, LockInfo, LockOptions, SaleEvent, SaleState, SeckillOptions, Stock } from "./types.js";

const MOST_STOCK_KEYS = 1024;

/** Sales, locks and events on your connected client. Make one and share it. */
export class Seckill implements AsyncDisposable {
  readonly #link: Link;
  readonly #apart: Apart;
  readonly #merger: Merger;
  readonly #locks: Locks;

  constructor(client: Client, { deadline = 10_000, waitingConnections = 16 }: SeckillOptions = {}) {
    whole("deadline", deadline, 1);
    whole("waitingConnections", waitingConnections, 0);
    this.#link = new Link(new Transport(client), Math.min(deadline, LONGEST_TIMER));
    this.#apart = new Apart(this.#link);
    this.#merger = new Merger(this.#link);
    this.#locks = new Locks(this.#link, this.#apart, waitingConnections);
  }

  sale(key: string): Sale {
    return new Sale(this.#link, this.#merger, key);
  }

  cart(keys: readonly string[]): Cart {
    return new Cart(this.#link, keys);
  }

  /** Gives each key's state and available units, or null if it is no sale or counter. Any slots will do. */
  async stock(keys: readonly string[]): Promise<(Stock | null)[]> {
    const rest = keys.map(this.#link.transport.toKey);
    const size = this.#link.transport.isCluster ? 1 : MOST_STOCK_KEYS;
    const calls: Promise<([SaleState, number] | null)[]>[] = [];
    for (let start = 0; start < rest.length; start += size) {
      calls.push(this.#link.call({ key: rest[start]!, args: ["SECKILL.STOCK", ...rest.slice(start, start + size)] }));
    }
    return (await Promise.all(calls)).flat().map((reply) => reply && { state: reply[0], available: reply[1] });
  }

  /** Takes a lock, or several as one. Hold it with `await using`, or release it in a `finally`. */
  lock(keys: string | readonly string[], options: LockOptions = {}): Promise<Lease> {
    return this.#locks.acquire(typeof keys === "string" ? [keys] : keys, options);
  }

  /** Describes a lock, if it is taken. */
  async lockInfo(name: string): Promise<LockInfo | null> {
    const key = this.#link.transport.toKey(name);
    const reply = await this.#link.call<Raw>({ key, args: ["SECKILL.INFO", key] });
    return reply === null ? null : ofType("lock", fromMap<LockInfo>(reply));
  }

  /**
   * Gives the group's events to `handler`, each at least once, until `signal` aborts or the library closes.
   * An event is acknowledged when the handler's promise resolves.
   */
  async consume(
    stream: string,
    group: string,
    handler: (event: SaleEvent) => unknown,
    options: ConsumeOptions = {},
  ): Promise<void> {
    await new Reader(this.#link, this.#apart, stream, group, options).run(handler);
  }

  /** Ends waits, renewals and readers, sends what is queued and closes its own connections, but not the client. */
  async close(): Promise<void> {
    await this.#locks.close();
    await this.#link.close();
    this.#apart.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
