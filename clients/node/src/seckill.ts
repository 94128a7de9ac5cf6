import { identifier, integer, keyList, whole } from "./arguments.js";
import { ioredisServers } from "./clients/ioredis.js";
import { nodeRedisServers } from "./clients/node-redis.js";
import type { Client } from "./clients/servers.js";
import { Link } from "./delivery/link.js";
import { Reader } from "./events/reader.js";
import { lockCommand, Locks, type Lease } from "./locks.js";
import { fromMap, type Raw } from "./replies.js";
import { Cart, Counter, ofType, Sale } from "./sales.js";
import { LONGEST_TIMER } from "./time.js";
import type {
  BatchOptions,
  ConsumeOptions,
  LockInfo,
  LockOptions,
  SaleEvent,
  SaleState,
  SeckillOptions,
  Stock,
} from "./types.js";

const MOST_STOCK_KEYS = 1024;

/** Sales, locks and events on your connected client. Make one and share it. */
export class Seckill implements AsyncDisposable {
  readonly #link: Link;
  readonly #locks: Locks;

  constructor(client: Client, { deadline = 10_000, waitingConnections = 16 }: SeckillOptions = {}) {
    whole("deadline", deadline, 1);
    whole("waitingConnections", waitingConnections, 0);
    const servers = ioredisServers(client) ?? nodeRedisServers(client);
    if (!servers)
      throw new TypeError("client must be from createClient, createSentinel or createCluster, or from ioredis");
    this.#link = new Link(servers, Math.min(deadline, LONGEST_TIMER));
    this.#locks = new Locks(this.#link, waitingConnections);
  }

  sale(key: string): Sale {
    return new Sale(this.#link, key);
  }

  cart(keys: readonly string[]): Cart {
    return new Cart(this.#link, keys);
  }

  counter(key: string): Counter {
    return new Counter(this.#link, key);
  }

  /** Gives each key's state and available units, or null if it is no sale or counter. Any slots will do. */
  async stock(keys: readonly string[]): Promise<(Stock | null)[]> {
    const rest = keys.map(this.#link.toKey);
    const size = this.#link.servers.isCluster ? 1 : MOST_STOCK_KEYS;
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
    const key = this.#link.toKey(name);
    const reply = await this.#link.call<Raw>({ key, args: ["SECKILL.INFO", key] });
    return reply === null ? null : ofType("lock", fromMap<LockInfo>(reply));
  }

  /** Releases locks by their token, from any process. It is false if the token did not hold them all. */
  async unlock(keys: string | readonly string[], { token }: { token: string }): Promise<boolean> {
    this.#link.checkOpen();
    return this.#locks.unlock(this.#keys(keys), identifier("token", token), []);
  }

  /** Lengthens a token's lease to `ttl` from now, once, from any process. It tells whether it holds them all. */
  async renew(
    keys: string | readonly string[],
    { token, ttl = 30_000 }: { token: string; ttl?: number },
  ): Promise<boolean> {
    const all = this.#keys(keys);
    const args = lockCommand("RENEW", all, identifier("token", token), integer("ttl", ttl, 1));
    return (await this.#link.call({ key: all[0]!, args, id: token })) === 1;
  }

  #keys(names: string | readonly string[]): string[] {
    return keyList(typeof names === "string" ? [names] : names).map(this.#link.toKey);
  }

  /**
   * Tells the primary that serves `key` that its data is right, which ends `LostWritesError` for all its keys.
   * This is an operator's decision. It is sent once, so that it cannot reach another server after a failover.
   */
  async recover(key: string): Promise<void> {
    await this.#link.call({ key: this.#link.toKey(key), args: ["SECKILL.RECOVER"], resend: "never" });
  }

  /**
   * Gives the group's events to `handler`, each at least once, until `signal` aborts or the library closes.
   * An event is acknowledged when the handler's promise resolves.
   */
  consume(
    streams: string | readonly string[],
    group: string,
    handler: (event: SaleEvent) => unknown,
    options: ConsumeOptions = {},
  ): Promise<void> {
    return this.consumeBatches(streams, group, (events) => handler(events[0]!), { ...options, size: 1 });
  }

  /**
   * As `consume`, for several events of one stream at a time. A batch fails as a whole. Its events then come again one
   * by one, so that a bad one fails alone.
   */
  async consumeBatches(
    streams: string | readonly string[],
    group: string,
    handler: (events: SaleEvent[]) => unknown,
    options: BatchOptions = {},
  ): Promise<void> {
    await new Reader(this.#link, streams, group, options).run(handler);
  }

  /** Ends waits, renewals and readers, sends what is queued and closes its own connections, but not the client. */
  async close(): Promise<void> {
    await this.#locks.close();
    await this.#link.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
