// Reads a sale's stream as one consumer of a group.

import { hostname } from "node:os";
import type { Apart } from "./apart.js";
import { integer, text, whole, type Argument } from "./arguments.js";
import { SeckillError, ServerError, UnavailableError } from "./errors.js";
import type { Link } from "./link.js";
import { bytes, date, flag, fromMap, type Raw } from "./replies.js";
import { now, pause, unlessAborted } from "./time.js";
import type { Command } from "./transport.js";
import type { ConsumeOptions, SaleEvent } from "./types.js";

// Few are taken at once, because their idle time runs while they wait for the handler.
const COUNT = "16";
const TRIM_INTERVAL = 2000;
const START = "0-0";

type Entry = [id: Buffer, fields: Raw[]];

export class Reader {
  readonly #link: Link;
  readonly #apart: Apart;
  readonly #stream: string;
  readonly #group: string;
  readonly #consumer: string;
  readonly #idle: string;
  readonly #block: number;
  readonly #replicas: number;
  readonly #signal: AbortSignal;
  readonly #onError: (error: unknown, event?: SaleEvent) => void;
  #hasGroup = false;
  #cursor = START;
  #claimAt = 0;
  #trimAt: number;

  constructor(link: Link, apart: Apart, stream: string, group: string, options: ConsumeOptions) {
    const { consumer = `${hostname()}-${process.pid}`, idle = 60_000, replicas = 0 } = options;
    this.#link = link;
    this.#apart = apart;
    this.#stream = link.transport.toKey(stream);
    this.#group = text("group", group);
    this.#consumer = text("consumer", consumer);
    this.#idle = integer("idle", idle, 1);
    this.#block = Math.min(Math.max(idle, 50), 1000);
    this.#replicas = whole("replicas", replicas, 0);
    this.#trimAt = options.trim ? 0 : Infinity;
    this.#signal = options.signal ?? new AbortController().signal;
    this.#onError = options.onError ?? ((error) => console.error(`seckill: reading ${stream}:`, error));
  }

  async run(handler: (event: SaleEvent) => unknown): Promise<void> {
    while (this.#goesOn()) {
      try {
        for (const entry of await this.#fetch()) if (this.#goesOn()) await this.#handle(entry, handler);
      } catch (error) {
        if (!this.#goesOn()) return;
        if (error instanceof ServerError && error.code === "NOGROUP") this.#hasGroup = false;
        else if (error instanceof UnavailableError && this.#link.transport.isOpen) this.#onError(error);
        else throw error;
      }
    }
  }

  #goesOn(): boolean {
    return !this.#signal.aborted && !this.#link.isClosed;
  }

  async #handle([id, fields]: Entry, handler: (event: SaleEvent) => unknown): Promise<void> {
    let event: SaleEvent | undefined;
    try {
      event = this.#toEvent(String(id), fields);
      await handler(event);
    } catch (error) {
      return this.#onError(error, event);
    }
    // What has been handled is acknowledged even if the reader was stopped meanwhile.
    await this.#link.call(this.#command("XACK", this.#stream, this.#group, id));
  }

  #toEvent(entry: string, fields: Raw[]): SaleEvent {
    const { event: type, ...rest } = fromMap<Omit<SaleEvent, "type"> & { event?: SaleEvent["type"] }>(fields, {
      sale: this.#link.transport.fromKey,
      quantity: Number,
      delta: Number,
      at: date,
      deadline: date,
      data: bytes,
      norestock: flag,
    });
    if (type === undefined) throw new SeckillError(`entry ${entry} is not a sale's event, and stays pending`);
    return { ...rest, entry, type, norestock: rest.norestock === true };
  }

  async #fetch(): Promise<Entry[]> {
    if (!this.#hasGroup) await this.#createGroup();
    if (now() >= this.#trimAt) await this.#trim();
    const claimed = now() >= this.#claimAt ? await this.#claim() : [];
    const entries = claimed.length > 0 ? claimed : await this.#read();
    return entries.length > 0 && this.#replicas > 0 ? this.#onceReplicated(entries) : entries;
  }

  async #createGroup(): Promise<void> {
    try {
      await this.#call("XGROUP", "CREATE", this.#stream, this.#group, "0", "MKSTREAM");
    } catch (error) {
      if (!(error instanceof ServerError && error.code === "BUSYGROUP")) throw error;
    }
    this.#hasGroup = true;
  }

  async #claim(): Promise<Entry[]> {
    const args = [this.#stream, this.#group, this.#consumer, this.#idle, this.#cursor, "COUNT", COUNT];
    const [cursor, entries] = await this.#call<[Buffer, Entry[]]>("XAUTOCLAIM", ...args);
    this.#cursor = String(cursor);
    if (this.#cursor === START) this.#claimAt = now() + this.#block;
    return entries;
  }

  async #read(): Promise<Entry[]> {
    const head = ["XREADGROUP", "GROUP", this.#group, this.#consumer, "COUNT", COUNT];
    const tail = ["STREAMS", this.#stream, ">"];
    // The user's client goes first, as it follows redirections and reports errors.
    let reply = await this.#call<unknown>(...head, ...tail);
    if (reply === null && this.#cursor === START) {
      const blocking = this.#command(...head, "BLOCK", String(this.#block), ...tail);
      reply = await this.#sendApart(blocking).then(
        ([only]) => only,
        () => pause(100, this.#signal),
      );
    }
    // RESP2 wraps the stream's name and entries in one more list.
    return Array.isArray(reply) ? (reply.flat(Array.isArray(reply[0]) ? 1 : 0)[1] as Entry[]) : [];
  }

  /** WAIT covers only its own connection's writes, so the entries are claimed there first. */
  async #onceReplicated(entries: Entry[]): Promise<Entry[]> {
    const ids = entries.map(([id]) => id);
    const claim = this.#command("XCLAIM", this.#stream, this.#group, this.#consumer, "0", ...ids, "JUSTID");
    const wait = this.#command("WAIT", String(this.#replicas), "1000");
    while (this.#goesOn()) {
      try {
        const [surviving, copies] = (await this.#sendApart(claim, wait)) as [Buffer[], number];
        if (copies >= this.#replicas) return entries.filter(([id]) => surviving.some((other) => other.equals(id)));
      } catch (error) {
        if (this.#goesOn()) this.#onError(error);
        await pause(500, this.#signal);
        await this.#call("XPENDING", this.#stream, this.#group); // Finds a stream that has moved, or is gone.
      }
    }
    return [];
  }

  /** Removes what every group has acknowledged. Pending ids are read second, so a delivery in between is kept. */
  async #trim(): Promise<void> {
    this.#trimAt = now() + TRIM_INTERVAL;
    try {
      const reply = await this.#call<Raw[]>("XINFO", "GROUPS", this.#stream);
      const groups = reply.map((group) =>
        fromMap<{ name: Buffer; "last-delivered-id": string }>(group, { name: bytes }),
      );
      const needed = groups.map((group) => group["last-delivered-id"]);
      for (const { name } of groups) {
        const [count, oldest] = await this.#call<[number, Buffer]>("XPENDING", this.#stream, name);
        if (count > 0) needed.push(String(oldest));
      }
      const [lowest = START] = needed.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
      while ((await this.#call<number>("XTRIM", this.#stream, "MINID", "~", lowest)) > 0);
    } catch (error) {
      if (!(error instanceof ServerError)) throw error;
      this.#onError(error);
    }
  }

  #sendApart(...commands: [Command, ...Command[]]): Promise<unknown[]> {
    return unlessAborted(this.#apart.send(commands, 1000, this.#signal), this.#signal);
  }

  #call<T>(...args: Argument[]): Promise<T> {
    return this.#link.call(this.#command(...args), undefined, this.#signal);
  }

  #command(...args: Argument[]): Command {
    return { key: this.#stream, args, binary: true };
  }
}
