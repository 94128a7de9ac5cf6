// The way to the servers through the user's client: deadlines, resending, and work that outlives its caller.

import { Delivery, Failure, NO_REPLY } from "./delivery.js";
import { UnavailableError } from "./errors.js";
import { after, now, pause, unlessAborted } from "./time.js";
import type { Command, Transport } from "./transport.js";

export class Link {
  readonly transport: Transport;
  readonly deadline: number;
  isClosed = false;
  readonly #background = new Set<Promise<unknown>>();

  constructor(transport: Transport, deadline: number) {
    this.transport = transport;
    this.deadline = deadline;
  }

  checkOpen(): void {
    if (this.isClosed) throw new UnavailableError("the library is closed");
  }

  /** A write names its `id`. If `signal` aborts, the call ends at once. */
  async call<T>(command: Command, id?: string, signal?: AbortSignal): Promise<T> {
    this.checkOpen();
    signal?.throwIfAborted();
    const delivery = new Delivery(id, now() + this.deadline);
    try {
      return await unlessAborted(this.deliver<T>(command, delivery, signal), signal);
    } catch (error) {
      if (!signal?.aborted) throw error;
      delivery.mayHaveRun = true;
      throw delivery.error(signal);
    }
  }

  /** Resends until there is a reply or no time. If `stop` aborts, it still takes a reply that is on its way. */
  async deliver<T>(command: Command, delivery: Delivery, stop?: AbortSignal): Promise<T> {
    while (!stop?.aborted) {
      const breaks = this.transport.breaks;
      delivery.sentAt = now();
      try {
        const reply = await this.send<T>(command, delivery.until, stop);
        delivery.mayHaveRun ||= this.transport.breaks !== breaks;
        return reply;
      } catch (error) {
        delivery.record(error as Failure);
        if (!(error as Failure).isTransient) break;
      }
      const wait = delivery.pause();
      const isLast = !delivery.hasTimeAfter(wait);
      await pause(isLast ? delivery.until - now() : wait, stop);
      if (isLast) break;
    }
    throw delivery.error(stop);
  }

  /** Makes one attempt, or rejects with a `Failure`. */
  async send<T>(command: Command, until: number, stop?: AbortSignal): Promise<T> {
    const breaks = this.transport.breaks;
    const unwanted = new AbortController();
    const drop = (): void => unwanted.abort();
    let timer: NodeJS.Timeout | undefined;
    stop?.addEventListener("abort", drop);
    try {
      return (await new Promise<unknown>((resolve, reject) => {
        timer = after(until - now(), () => {
          drop();
          // A command that was still unsent rejects first, with an error that says so.
          setImmediate(reject, new Error(NO_REPLY));
        });
        this.transport.send(command, unwanted.signal).then(resolve, reject);
      })) as T;
    } catch (error) {
      const failure = new Failure(error);
      failure.mayHaveRun ||= this.transport.breaks !== breaks;
      failure.isTransient &&= this.transport.isOpen;
      throw failure;
    } finally {
      clearTimeout(timer);
      stop?.removeEventListener("abort", drop);
    }
  }

  /** Has `close` wait for the work. Its error is for whoever awaits it, and nobody has to. */
  spawn<T>(work: Promise<T>): Promise<T> {
    return track(this.#background, work);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    const until = now() + this.deadline;
    while (this.#background.size > 0 && now() < until) {
      await pause(until - now(), undefined, Promise.allSettled(this.#background));
    }
    this.transport.close();
  }
}

/** Keeps `work` in `set` until it settles. */
export function track<T>(set: Set<Promise<unknown>>, work: Promise<T>): Promise<T> {
  const forget = (): void => void set.delete(work);
  set.add(work);
  work.then(forget, forget);
  return work;
}
