// Reads sales' streams as one consumer of a group.
//
// The reader gives the events that its `Source` finds to the handler, and acknowledges them. It goes in steps. A step
// that fails is tried again, so an error drops nothing that was fetched.

import { hostname } from "node:os";
import { text, whole } from "../arguments.js";
import { backoff } from "../delivery/failure.js";
import type { Link } from "../delivery/link.js";
import { SeckillError, ServerError, UnavailableError } from "../errors.js";
import { bytes, date, flag, fromMap } from "../replies.js";
import { pause } from "../time.js";
import type { BatchOptions, SaleEvent } from "../types.js";
import { Group, type Delivery } from "./group.js";
import { Source } from "./source.js";

const FATAL = ["WRONGTYPE", "NOPERM", "NOAUTH", "WRONGPASS"];

export class Reader {
  readonly #link: Link;
  readonly #group: Group;
  readonly #source: Source;
  readonly #streams: string[];
  readonly #size: number;
  readonly #tries: number;
  readonly #deadLetters: string | undefined;
  readonly #trims: boolean;
  readonly #signal: AbortSignal | undefined;
  readonly #report: (error: unknown, event?: SaleEvent) => void;
  #lacksGroup = false;
  #hasMadeGroup = false;
  // An event goes from the source's `fetched` to `#handled`, by way of `#dead` if it has had its tries.
  #dead: Delivery | undefined;
  #handled: Delivery[] = [];
  #failures = 0;

  constructor(link: Link, streams: string | readonly string[], group: string, options: BatchOptions) {
    const { consumer = `${hostname()}-${process.pid}`, idle = 60_000, size = 100, tries, deadLetters } = options;
    this.#link = link;
    this.#streams = [...new Set((typeof streams === "string" ? [streams] : streams).map(link.toKey))];
    this.#group = new Group(link, text("group", group), text("consumer", consumer));
    this.#source = new Source(this.#group, this.#streams, whole("idle", idle, 1));
    this.#size = whole("size", size, 1);
    this.#tries = tries === undefined ? Infinity : whole("tries", tries, 1);
    this.#deadLetters = deadLetters === undefined ? undefined : link.toKey(deadLetters);
    this.#trims = options.trim === true;
    this.#signal = options.signal;
    this.#report = options.onError ?? ((error) => console.error(`seckill: the reader of group ${group}:`, error));
    if (this.#streams.length === 0) throw new RangeError("give at least one stream");
    if ((tries === undefined) !== (deadLetters === undefined) || this.#streams.includes(this.#deadLetters!)) {
      throw new TypeError("tries goes with deadLetters, which must not be a stream that is read");
    }
  }

  async run(handler: (events: SaleEvent[]) => unknown): Promise<void> {
    try {
      while (this.#goesOn()) {
        const isBehind = this.#lacksGroup || this.#dead !== undefined || this.#handled.length > 0;
        if (this.#source.fetched.length > 0 && !isBehind) {
          await this.#handleBatch(handler);
        } else {
          const rest = await this.#link.spawn(this.#step());
          if (rest > 0) await pause(rest, this.#signal);
        }
      }
    } finally {
      await this.#link.spawn(this.#handBack());
    }
  }

  #goesOn(): boolean {
    return !this.#signal?.aborted && !this.#link.isClosed;
  }

  /** Does what is next at the server, and gives the time to rest after it. */
  async #step(): Promise<number> {
    let rest = 0;
    try {
      if (this.#lacksGroup) {
        await this.#group.create(this.#streams);
        this.#lacksGroup = false;
        this.#hasMadeGroup = true;
      } else if (this.#dead || this.#handled.length > 0) {
        await this.#finish();
      } else {
        rest = await this.#source.fetch();
      }
    } catch (error) {
      const code = error instanceof ServerError ? error.code : "";
      if (!(error instanceof SeckillError) || FATAL.includes(code) || !this.#link.servers.isOpen) throw error;
      this.#source.mayOwnEvents ||= error instanceof UnavailableError;
      // The group is made only now, since a full server would refuse that even if it exists.
      this.#lacksGroup ||= code === "NOGROUP";
      if (code !== "NOGROUP" || this.#hasMadeGroup) this.#report(error);
      return backoff(this.#failures++);
    }
    this.#failures = 0;
    return rest;
  }

  async #finish(): Promise<void> {
    const dead = this.#dead;
    if (dead) {
      // After an error the event stays pending. A full server, which refuses the move, must not stop the reader.
      this.#dead = undefined;
      await this.#group.copy(dead, this.#deadLetters!);
      this.#handled = [dead];
    }
    if (!this.#handled[0]) return;
    await this.#group.acknowledge(this.#handled);
    if (this.#trims) this.#source.untrimmed.add(this.#handled[0].stream);
    this.#handled = [];
  }

  async #handleBatch(handler: (events: SaleEvent[]) => unknown): Promise<void> {
    const { fetched } = this.#source;
    const first = fetched[0]!;
    const batch = fetched.slice(0, this.#size);
    // An event that has come before is alone, so that one bad event cannot keep failing the others.
    const end = batch.findIndex(({ count, stream }) => count > 1 || stream !== first.stream);
    if (end >= 0) batch.length = Math.max(end, 1);
    let event: SaleEvent | undefined;
    try {
      const events = batch.map((delivery) => this.#toEvent(delivery));
      [event] = events;
      await handler(events);
      this.#handled = batch;
    } catch (error) {
      if (!this.#goesOn()) return; // The stop may have cut it short, so it is handed back.
      this.#report(error, event);
      if (batch.length === 1 && first.count >= this.#tries) this.#dead = first;
    }
    fetched.splice(0, batch.length);
  }

  async #handBack(): Promise<void> {
    await this.#finish().catch(this.#report);
    await this.#group.handBack(this.#source.fetched).catch(this.#report);
  }

  #toEvent({ stream, entry, fields, count }: Delivery): SaleEvent {
    const { event: type, ...rest } = fromMap<Omit<SaleEvent, "type"> & { event?: SaleEvent["type"] }>(fields, {
      sale: this.#link.fromKey,
      quantity: Number,
      delta: Number,
      at: date,
      deadline: date,
      data: bytes,
      norestock: flag,
      units: (raw) => String(raw).split("\n").filter(Boolean),
    });
    if (type === undefined) throw new SeckillError(`entry ${entry} is not a sale's event`);
    const origin = { stream: this.#link.fromKey(stream), entry, deliveries: count };
    return { ...rest, ...origin, type, norestock: rest.norestock === true };
  }
}
