// Finds a reader's next events: those that are pending, in sweeps, and between sweeps the new ones.

import { slotOf } from "../clients/slot.js";
import { Failure } from "../delivery/failure.js";
import { ServerError, UnavailableError } from "../errors.js";
import { now } from "../time.js";
import { allEnded, type Delivery, type Group } from "./group.js";

const PAGE = 100;
// A reader that is stopped waits for its read, to hand back what is in it.
const LONGEST_BLOCK = 1000;

type Entry = [id: Buffer, fields: Buffer[]];
type Pending = [id: Buffer, owner: Buffer, idle: number, count: number];

/** One pass through the pending events. It has come to the id `start`, in the first of `streams`. */
interface Sweep {
  began: number;
  takesOwn: boolean;
  streams: string[];
  start: string;
}

export class Source {
  readonly fetched: Delivery[] = [];
  readonly untrimmed = new Set<string>();
  /** Whether events that it has not seen may be pending under its own name. */
  mayOwnEvents = true;
  readonly #group: Group;
  readonly #streams: string[];
  readonly #slots: string[][];
  readonly #idle: number;
  #sweep: Sweep | undefined;
  #sweepAt = 0;

  constructor(group: Group, streams: string[], idle: number) {
    this.#group = group;
    this.#streams = streams;
    this.#idle = idle;
    const bySlot = new Map<number, string[]>();
    for (const stream of streams) {
      const slot = group.link.servers.isCluster ? slotOf(stream) : 0;
      if (!bySlot.get(slot)?.push(stream)) bySlot.set(slot, [stream]);
    }
    this.#slots = [...bySlot.values()];
  }

  /** Takes one step, which may add to `fetched`, and gives the time to rest after it. */
  async fetch(): Promise<number> {
    if (!this.#sweep && now() >= this.#sweepAt) {
      this.#sweep = { began: now(), takesOwn: this.mayOwnEvents, streams: [...this.#streams], start: "-" };
      this.mayOwnEvents = false;
    }
    if (this.#sweep) {
      await this.#continue(this.#sweep);
    } else if (this.#slots.length > 1 || !(await this.#waitForNew())) {
      await allEnded(this.#slots.map(async (same) => this.#keep(await this.#group.call(same[0]!, this.#read(same)))));
      if (this.fetched.length === 0) return Math.max(100, 5 * this.#slots.length);
    }
    return 0;
  }

  /** Tells whether it could wait in the server. Only a poll finds a route, or follows a stream that is moving. */
  async #waitForNew(): Promise<boolean> {
    const { link } = this.#group;
    const key = this.#streams[0]!;
    const server = link.servers.find(key);
    if (server === undefined) return false;
    const blocksFor = Math.max(Math.ceil(Math.min(this.#sweepAt - now(), LONGEST_BLOCK)), 1);
    const args = this.#read(this.#streams, "BLOCK", String(blocksFor));
    const reply = await link.sendApart(server, { key, args, binary: true, blocksFor });
    if (!(reply instanceof Failure)) this.#keep(reply);
    else if (reply.code !== "ASK") throw new (reply.isTransient ? UnavailableError : ServerError)(reply.message, reply);
    return !(reply instanceof Failure);
  }

  #read(streams: string[], ...block: string[]): string[] {
    const head = ["XREADGROUP", "GROUP", this.#group.name, this.#group.consumer, "COUNT", String(PAGE)];
    return [...head, ...block, "STREAMS", ...streams, ...streams.map(() => ">")];
  }

  #keep(reply: unknown): void {
    for (const [stream, entries] of (reply ?? []) as [Buffer, Entry[]][]) {
      for (const [id, fields] of entries) {
        this.fetched.push({ stream: String(stream), entry: String(id), fields, count: 1 });
      }
    }
  }

  async #continue(sweep: Sweep): Promise<void> {
    const [stream] = sweep.streams;
    if (stream === undefined) {
      // New events get as much time as old ones took, so that handlers that fail slowly cannot starve them.
      this.#sweep = undefined;
      this.#sweepAt = now() + Math.max(1000, 50 * this.#streams.length, now() - sweep.began);
      return;
    }
    const range = [...(sweep.takesOwn ? [] : ["IDLE", String(this.#idle)]), sweep.start, "+", String(PAGE)];
    const pending = await this.#group.call<Pending[]>(stream, ["XPENDING", stream, this.#group.name, ...range]);
    await this.#takeOver(stream, pending);
    if (pending.length === PAGE) {
      sweep.start = `(${String(pending[PAGE - 1]![0])}`;
      return;
    }
    sweep.streams.shift();
    sweep.start = "-";
    if (this.untrimmed.has(stream)) await this.#group.trim(stream);
    this.untrimmed.delete(stream);
  }

  async #takeOver(stream: string, pending: Pending[]): Promise<void> {
    const { name, consumer } = this.#group;
    const due = pending.filter(([, owner, idle]) => idle >= this.#idle || String(owner) === consumer);
    if (due.length === 0) return;
    const counts = new Map(due.map(([id, , , count]) => [String(id), count + 1]));
    // An entry that another worker takes meanwhile is idle for less than any of these, and is left to it.
    const leastIdle = Math.min(this.#idle, ...due.map(([, , idle]) => idle));
    const claim = ["XCLAIM", stream, name, consumer, String(leastIdle), ...counts.keys()];
    for (const [id, fields] of await this.#group.call<Entry[]>(stream, claim)) {
      this.fetched.push({ stream, entry: String(id), fields, count: counts.get(String(id))! });
    }
  }
}
