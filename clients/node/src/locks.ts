// Taking, keeping and giving up a lock.
//
// A waiter queues in the server with BLOCK, on a connection of the library's own, but that reply only wakes it. A grant
// always comes from a LOCK that does not block, on the user's client, whose time of sending says how long the lease is
// sure to last. The same LOCK, sent now and then, serves waiters that have no connection or whose server went silent.

import { randomUUID } from "node:crypto";
import type { Apart } from "./apart.js";
import { integer, keyList, whole } from "./arguments.js";
import { Delivery } from "./delivery.js";
import { LockBusyError, LockLostError, UnavailableError } from "./errors.js";
import { track, type Link } from "./link.js";
import { Places } from "./places.js";
import { after, jitter, now, pause, unlessAborted } from "./time.js";
import type { Command } from "./transport.js";
import type { LockOptions } from "./types.js";

const LONGEST_BLOCK = 60_000;
// How long a caller who is leaving anyway waits for the server.
const GRACE = 1000;
// The holder is told with a tenth of the lease left, for clocks that drift and timers that are late.
const SURE_SHARE = 0.9;
const LATE = "it was not renewed in time";

/** A lock that has been granted. It is renewed until it is released. */
export interface Lease extends AsyncDisposable {
  /** The lock's key, or the first of them. */
  readonly key: string;
  readonly token: string;
  /** Higher for each grant. Store it with whatever the lock protects, and refuse writes with a lower one. */
  readonly fence: number;
  /** Aborts with a `LockLostError` when the lock is lost, or cannot be shown to be held in time. */
  readonly signal: AbortSignal;
  /** Throws `LockLostError` if the lock is lost. It reads the clock, so it is right even after a blocked event loop. */
  check(): void;
  /** Asks the server whether the lock is still held, and keeps it until the new lease is released too. */
  reenter(): Promise<Lease>;
  /** Rejects with `LockLostError` if the lock was lost and that has not been thrown yet. A second call does nothing. */
  release(): Promise<void>;
}

/** What the acquisitions of one library share. */
export class Locks {
  readonly link: Link;
  readonly apart: Apart;
  readonly places: Places;
  readonly active = new Set<Acquisition>();
  waiters = 0;
  #isClosed = false;

  constructor(link: Link, apart: Apart, waitingConnections: number) {
    this.link = link;
    this.apart = apart;
    this.places = new Places(waitingConnections);
  }

  async acquire(keys: readonly string[], options: LockOptions): Promise<Lease> {
    if (this.#isClosed) throw new UnavailableError("the library is closed");
    options.signal?.throwIfAborted();
    return new Acquisition(this, keys, options).acquire(options.signal);
  }

  /** Tells holders and waiters to leave. A lock whose holder is still at work is left to expire. */
  async close(): Promise<void> {
    this.#isClosed = true;
    for (const acquisition of this.active) acquisition.close();
    for (const until = now() + GRACE; this.active.size > 0 && now() < until;) await pause(10);
  }
}

/** One token's claim on some keys. */
class Acquisition {
  readonly #locks: Locks;
  readonly #link: Link;
  readonly #names: string[];
  readonly #keys: string[];
  readonly #token = randomUUID();
  readonly #ttl: number;
  readonly #wait: number;
  readonly #mode: string[];
  readonly #keep: string[];
  readonly #waiting = new AbortController();
  readonly #renewing = new AbortController();
  readonly #lost = new AbortController();
  readonly #inFlight = new Set<Promise<unknown>>();
  #mayHold = false;
  #isQueueing = false;
  #hasPlace = false;
  #wake = new AbortController();
  #fence = 0;
  #entries = 0;
  #sureUntil = 0;
  #hasThrown = false;
  #expiry: NodeJS.Timeout | undefined;
  #nextRenewal: NodeJS.Timeout | undefined;

  constructor(locks: Locks, keys: readonly string[], options: LockOptions) {
    const { ttl = 30_000, wait = Infinity, shared, permits, keep } = options;
    this.#locks = locks;
    this.#link = locks.link;
    this.#names = keyList(keys);
    this.#keys = this.#names.map(locks.link.transport.toKey);
    this.#ttl = whole("ttl", ttl, 1);
    this.#wait = wait === Infinity ? wait : whole("wait", wait, 0);
    this.#mode = permits !== undefined ? ["SHARED", integer("permits", permits, 1)] : shared ? ["SHARED", "0"] : [];
    this.#keep = keep === undefined ? [] : ["KEEP", integer("keep", keep, 0)];
    if (this.#keep.length > 0 && this.#mode.length > 0) throw new TypeError("keep needs an exclusive lock");
  }

  async acquire(signal?: AbortSignal): Promise<Lease> {
    const giveUp = (): void => this.#waiting.abort(signal?.reason);
    signal?.addEventListener("abort", giveUp);
    this.#locks.active.add(this);
    this.#locks.waiters++;
    try {
      const [fence, sentAt] = await unlessAborted(this.#waitForGrant(), this.#waiting.signal);
      this.#waiting.signal.throwIfAborted();
      this.#waiting.abort();
      this.#fence = fence;
      this.#prove(sentAt);
      this.#renewAt(sentAt + this.#ttl / 3);
      return this.#enter();
    } catch (error) {
      this.#waiting.abort();
      await pause(GRACE, undefined, this.#letGo([]));
      throw error;
    } finally {
      this.#locks.waiters--;
      signal?.removeEventListener("abort", giveUp);
    }
  }

  async #waitForGrant(): Promise<[fence: number, sentAt: number]> {
    const until = now() + this.#wait;
    for (let staleGrants = 0; ;) {
      this.#wake = new AbortController();
      const [fence, sentAt] = await this.#try();
      if (fence !== undefined) {
        if (now() < sentAt + this.#ttl * SURE_SHARE) return [fence, sentAt];
        // A grant that took a whole lease to arrive proves nothing, so it is asked for once more.
        if (++staleGrants > 1) throw this.#lossOf("a reply takes longer than its ttl");
        continue;
      }
      if (now() >= until) throw new LockBusyError(`${this.#name()} is busy`);
      if (!this.#isQueueing) void track(this.#inFlight, this.#queue(until));
      // Together, the waiters that have no place in the server ask about 200 times a second at most.
      const interval = jitter(Math.max(this.#hasPlace ? 1000 : 50, this.#locks.waiters * 5));
      await pause(Math.min(interval, until - now()), this.#wake.signal);
    }
  }

  async #try(): Promise<[fence: number | undefined, sentAt: number]> {
    const { signal } = this.#waiting;
    signal.throwIfAborted();
    const ttl = String(this.#ttl);
    const command = this.#command("LOCK", ttl, "TOKEN", this.#token, ...this.#mode, "WATCHDOG", ttl);
    const delivery = new Delivery(this.#token, now() + this.#link.deadline);
    const mayHaveHeld = this.#mayHold;
    this.#mayHold = true;
    const grant = await track(this.#inFlight, this.#link.deliver<[string, number] | null>(command, delivery, signal));
    this.#mayHold = mayHaveHeld || grant !== null || delivery.mayHaveRun;
    return [grant?.[1], delivery.sentAt];
  }

  async #queue(until: number): Promise<void> {
    const { signal } = this.#waiting;
    this.#isQueueing = true;
    this.#mayHold = true;
    await this.#locks.places.use(signal, async () => {
      const block = Math.ceil(Math.min(Math.max(until - now(), 1), LONGEST_BLOCK));
      const options = ["TOKEN", this.#token, ...this.#mode, "BLOCK", String(block)];
      this.#hasPlace = true;
      try {
        await this.#locks.apart.send([this.#command("LOCK", String(this.#ttl), ...options)], block, signal);
      } catch {
        await pause(jitter(100), signal); // The next try reports an error that lasts.
      }
      this.#hasPlace = false;
    });
    this.#isQueueing = false;
    this.#wake.abort();
  }

  #enter(): Lease {
    let isReleased = false;
    const release = async (): Promise<void> => {
      if (isReleased) return;
      isReleased = true;
      await this.#leave();
    };
    this.#entries++;
    return {
      key: this.#names[0]!,
      token: this.#token,
      fence: this.#fence,
      signal: this.#lost.signal,
      check: () => this.#check(),
      reenter: () => this.#reenter(),
      release,
      [Symbol.asyncDispose]: release,
    };
  }

  /** LOCK would hide a loss by granting anew, so this renews. */
  async #reenter(): Promise<Lease> {
    this.#check();
    await this.#renew(Math.min(this.#sureUntil, now() + this.#link.deadline)).finally(() => this.#check());
    return this.#enter();
  }

  async #leave(): Promise<void> {
    const wasHeld = this.#isHeld();
    if (--this.#entries === 0) {
      const unlocking = this.#letGo(this.#keep);
      if (wasHeld && !(await unlocking)) this.#lose("the server no longer had it");
    }
    // A second error would have `await using` wrap the first in a SuppressedError.
    if (!this.#hasThrown) this.#throwIfLost();
  }

  #renewAt(moment: number): void {
    this.#nextRenewal = after(moment - now(), () => {
      // Each renewal starts on time, even if the one before it hangs.
      this.#renewAt(now() + this.#ttl / 3);
      if (this.#isHeld()) void this.#link.spawn(this.#renew(this.#sureUntil));
    });
  }

  async #renew(until: number): Promise<void> {
    const ttl = String(this.#ttl);
    const command = this.#command("RENEW", this.#token, ttl, "WATCHDOG", ttl);
    const delivery = new Delivery(undefined, until);
    const reply = await this.#link.deliver<number>(command, delivery, this.#renewing.signal);
    if (!this.#isHeld()) return;
    if (reply === 1) this.#prove(delivery.sentAt);
    else this.#lose("the server no longer has it");
  }

  #prove(sentAt: number): void {
    this.#sureUntil = Math.max(this.#sureUntil, sentAt + this.#ttl * SURE_SHARE);
    clearTimeout(this.#expiry);
    this.#expiry = after(this.#sureUntil - now(), () => this.#isHeld() && this.#prove(sentAt));
  }

  #isHeld(): boolean {
    if (!this.#renewing.signal.aborted && now() >= this.#sureUntil) this.#lose(LATE);
    return !this.#renewing.signal.aborted;
  }

  #check(): void {
    if (this.#isHeld()) return;
    this.#throwIfLost();
    throw new LockLostError(`${this.#name()} has been released`);
  }

  #throwIfLost(): void {
    this.#hasThrown = this.#lost.signal.aborted;
    this.#lost.signal.throwIfAborted();
  }

  #lose(reason: string): void {
    this.#stopRenewing();
    this.#lost.abort(this.#lossOf(reason));
  }

  #stopRenewing(): void {
    clearTimeout(this.#expiry);
    clearTimeout(this.#nextRenewal);
    this.#renewing.abort();
  }

  close(): void {
    if (this.#entries > 0) this.#lose("the library is closed");
    else this.#waiting.abort(new UnavailableError("the library is closed"));
  }

  /** Frees the lock or withdraws the waiter. It is false only if the lock is known not to have been held. */
  #letGo(options: string[]): Promise<boolean> {
    this.#stopRenewing();
    this.#wake.abort();
    this.#locks.active.delete(this);
    if (this.#link.isClosed || !this.#mayHold) return Promise.resolve(true);
    const unlocking = this.#link.spawn(this.#unlock(options));
    if (this.#inFlight.size > 0) void this.#link.spawn(this.#undoLateGrants(unlocking));
    return unlocking;
  }

  async #unlock(options: string[]): Promise<boolean> {
    const delivery = new Delivery(this.#token, now() + this.#link.deadline);
    const freed = await this.#link.deliver<number>(this.#command("UNLOCK", this.#token, ...options), delivery);
    return freed === this.#keys.length || delivery.mayHaveRun;
  }

  /** A LOCK on another connection can arrive after the UNLOCK, so that is repeated until each is answered. */
  async #undoLateGrants(unlocking: Promise<boolean>): Promise<void> {
    await unlocking.catch(() => undefined);
    for (let isLast = false; !isLast && this.#link.transport.isOpen;) {
      await pause(250, undefined, Promise.allSettled(this.#inFlight));
      isLast = this.#inFlight.size === 0;
      await this.#unlock([]).catch(() => undefined);
    }
  }

  #command(name: string, ...args: string[]): Command {
    const keys = this.#keys;
    const head = keys.length === 1 ? [`SECKILL.${name}`] : [`SECKILL.M${name}`, String(keys.length)];
    return { key: keys[0]!, args: [...head, ...keys, ...args] };
  }

  #lossOf(reason: string): LockLostError {
    return new LockLostError(`${this.#name()} was lost: ${reason}`);
  }

  #name(): string {
    return `the lock ${this.#names.map((name) => JSON.stringify(name)).join(", ")}`;
  }
}
