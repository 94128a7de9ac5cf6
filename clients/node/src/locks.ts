// Taking, keeping and giving up a lock.
//
// A waiter queues in the server with BLOCK, on a connection of its own, but that reply only wakes it. A grant always
// comes from a LOCK that does not block, whose time of sending says how long the lease is sure to last. The same LOCK,
// sent now and then, serves waiters that have no connection or whose server went silent.

import { randomUUID } from "node:crypto";
import { integer, keyList, whole } from "./arguments.js";
import { Failure } from "./delivery/failure.js";
import { track, type Link } from "./delivery/link.js";
import { LockBusyError, LockLostError, LostWritesError, UnavailableError } from "./errors.js";
import { Places } from "./places.js";
import { after, jitter, now, pause, unlessAborted } from "./time.js";
import type { LockOptions } from "./types.js";

const LONGEST_BLOCK = 3650 * 86_400_000;
const QUEUED_POLL = 10_000;
// How long a caller who is leaving anyway waits for the server.
const GRACE = 1000;
// The rest of a lease is left for clocks that drift.
const SURE_SHARE = 0.99;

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

export function lockCommand(name: string, keys: string[], ...args: string[]): string[] {
  const head = keys.length === 1 ? [`SECKILL.${name}`] : [`SECKILL.M${name}`, String(keys.length)];
  return [...head, ...keys, ...args];
}

/** What the acquisitions of one library share. */
export class Locks {
  readonly link: Link;
  readonly places: Places;
  readonly active = new Set<Acquisition>();
  waiters = 0;
  #isClosed = false;

  constructor(link: Link, waitingConnections: number) {
    this.link = link;
    this.places = new Places(waitingConnections);
  }

  async acquire(keys: readonly string[], options: LockOptions): Promise<Lease> {
    if (this.#isClosed) throw new UnavailableError("the library is closed");
    options.signal?.throwIfAborted();
    return new Acquisition(this, keys, options).acquire(options.signal);
  }

  /** Frees the lock or withdraws the waiter. It is false only if the lock is known not to have been held. */
  async unlock(keys: string[], token: string, options: string[]): Promise<boolean> {
    const request = this.link.start({ key: keys[0]!, args: lockCommand("UNLOCK", keys, token, ...options), id: token });
    return (await request.reply) === keys.length || request.mayHaveRun;
  }

  /** Tells holders and waiters to leave, and gives them a moment to do so. */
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
  readonly #longest: number;
  readonly #mode: string[];
  readonly #keep: string[];
  readonly #waiting = new AbortController();
  readonly #renewing = new AbortController();
  readonly #lost = new AbortController();
  readonly #inFlight = new Set<Promise<unknown>>();
  #mayHold = false;
  #isQueueing = false;
  #block: { server: string; hangUp: AbortController } | undefined;
  #wake = new AbortController();
  #fence = 0;
  #entries = 0;
  #sureUntil = 0;
  #renewUntil = Infinity;
  #hasThrown = false;
  #expiry: NodeJS.Timeout | undefined;
  #nextRenewal: NodeJS.Timeout | undefined;

  constructor(locks: Locks, keys: readonly string[], options: LockOptions) {
    const { ttl = 30_000, wait = Infinity, shared, permits, keep, longest } = options;
    this.#locks = locks;
    this.#link = locks.link;
    this.#names = keyList(keys);
    this.#keys = this.#names.map(locks.link.toKey);
    this.#ttl = whole("ttl", ttl, 1);
    this.#wait = wait === Infinity ? wait : whole("wait", wait, 0);
    this.#longest = longest === undefined ? Infinity : whole("longest", longest, 1);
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
      this.#renewUntil = sentAt + this.#longest;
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
      const [fence, sentAt, isStopped] = await this.#try().catch((error: unknown) => {
        if (error instanceof LostWritesError && now() < until) return [undefined, 0, true] as const;
        throw error;
      });
      if (fence !== undefined) {
        if (now() < sentAt + this.#ttl * SURE_SHARE) return [fence, sentAt];
        // A grant that took a whole lease to arrive proves nothing, so it is asked for once more.
        if (++staleGrants > 1) throw this.#lossOf("a reply takes longer than its ttl");
        continue;
      }
      if (now() >= until) throw new LockBusyError(`${this.#name()} is busy`);
      if (!isStopped && !this.#isQueueing) void track(this.#inFlight, this.#queue(until));
      if (this.#block?.server !== this.#link.servers.find(this.#keys[0]!)) this.#block?.hangUp.abort();
      // Together, the waiters that have no place in the server ask about 200 times a second at most.
      const interval = this.#block ? QUEUED_POLL : jitter(Math.max(50, this.#locks.waiters * 5));
      await pause(Math.min(interval, until - now()), this.#wake.signal);
    }
  }

  async #try(): Promise<[fence: number | undefined, sentAt: number, isStopped?: boolean]> {
    const options = ["TOKEN", this.#token, ...this.#mode, ...this.#watchdog(this.#longest)];
    const args = lockCommand("LOCK", this.#keys, String(this.#ttl), ...options);
    const { signal } = this.#waiting;
    const request = this.#link.start<[string, number] | null>({ key: this.#keys[0]!, args, id: this.#token, signal });
    const mayHaveHeld = this.#mayHold;
    this.#mayHold = true;
    const landing = request.reply.catch(async () => (await request.flight, null));
    void track(this.#inFlight, landing);
    let grant = null;
    try {
      grant = await request.reply;
      return [grant?.[1], request.sentAt];
    } catch (error) {
      // An earlier attempt that may have run leaves nothing unknown: the token is tried again or released.
      const { failure } = request;
      throw failure?.code === "LOSTWRITES" ? new LostWritesError(failure.message, { cause: failure.cause }) : error;
    } finally {
      this.#mayHold = mayHaveHeld || grant !== null || request.mayHaveRun;
    }
  }

  #watchdog(left: number): string[] {
    const length = Math.floor(Math.min(this.#ttl, left));
    return length > 0 ? ["WATCHDOG", String(length)] : [];
  }

  async #queue(until: number): Promise<void> {
    const { signal } = this.#waiting;
    const key = this.#keys[0]!;
    this.#isQueueing = true;
    this.#mayHold = true;
    await this.#locks.places.use(signal, async () => {
      const server = this.#link.servers.find(key);
      if (server === undefined) return pause(jitter(100), signal);
      const blocksFor = Math.ceil(Math.min(Math.max(until - now(), 1), LONGEST_BLOCK));
      const options = ["TOKEN", this.#token, ...this.#mode, "BLOCK", String(blocksFor)];
      const command = { key, args: lockCommand("LOCK", this.#keys, String(this.#ttl), ...options), blocksFor };
      const hangUp = new AbortController();
      this.#block = { server, hangUp };
      const reply = await this.#link.sendApart(server, command, { unwanted: signal, hangUp: hangUp.signal });
      this.#block = undefined;
      if (reply instanceof Failure) await pause(jitter(100), signal); // The next try reports an error that lasts.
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
    if (moment >= this.#renewUntil) return;
    this.#nextRenewal = after(moment - now(), () => {
      // Each renewal starts on time, even if the one before it hangs.
      this.#renewAt(now() + this.#ttl / 3);
      if (this.#isHeld()) void this.#link.spawn(this.#renew(this.#sureUntil));
    });
  }

  async #renew(until: number): Promise<void> {
    if (now() >= this.#renewUntil) return;
    const request = this.#link.start({
      key: this.#keys[0]!,
      args: () =>
        lockCommand("RENEW", this.#keys, this.#token, String(this.#ttl), ...this.#watchdog(this.#renewUntil - now())),
      id: this.#token,
      within: Math.min(until, this.#renewUntil) - now(),
      signal: this.#renewing.signal,
    });
    const reply = await request.reply;
    if (!this.#isHeld()) return;
    if (reply === 1) this.#prove(request.sentAt);
    else this.#lose("the server no longer has it");
  }

  #prove(sentAt: number): void {
    this.#sureUntil = Math.max(this.#sureUntil, sentAt + this.#ttl * SURE_SHARE);
    clearTimeout(this.#expiry);
    this.#expiry = after(this.#sureUntil - now(), () => this.#isHeld() && this.#prove(sentAt));
  }

  #isHeld(): boolean {
    if (!this.#renewing.signal.aborted && now() >= this.#sureUntil) {
      this.#lose(now() >= this.#renewUntil ? "its longest time has passed" : "it was not renewed in time");
    }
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
    if (!this.#mayHold) return Promise.resolve(true);
    const unlocking = this.#link.spawn(this.#locks.unlock(this.#keys, this.#token, options));
    if (this.#inFlight.size > 0) void this.#link.spawn(this.#undoLateGrants(unlocking));
    return unlocking;
  }

  /** A LOCK on another connection can arrive after the UNLOCK, so that is repeated until each is answered. */
  async #undoLateGrants(unlocking: Promise<boolean>): Promise<void> {
    await unlocking.catch(() => undefined);
    const until = now() + this.#link.deadline;
    for (let isLast = false; !isLast;) {
      await pause(250, undefined, Promise.allSettled(this.#inFlight));
      isLast = this.#inFlight.size === 0 || now() >= until;
      if (isLast) this.#block?.hangUp.abort();
      await this.#locks.unlock(this.#keys, this.#token, []).catch(() => undefined);
    }
  }

  #lossOf(reason: string): LockLostError {
    return new LockLostError(`${this.#name()} was lost: ${reason}`);
  }

  #name(): string {
    return `the lock ${this.#names.map((name) => JSON.stringify(name)).join(", ")}`;
  }
}
