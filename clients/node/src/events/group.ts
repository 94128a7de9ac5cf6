// The commands of one consumer of a group. Each is sent once, so that the reader sees every error and can report it.

import type { Argument } from "../arguments.js";
import type { Link } from "../delivery/link.js";
import { ServerError } from "../errors.js";
import { bytes, fromMap, type Raw } from "../replies.js";

export interface Delivery {
  stream: string;
  entry: string;
  fields: Buffer[];
  /** How often the entry has been delivered, counting this time. */
  count: number;
}

export class Group {
  readonly link: Link;
  readonly name: string;
  readonly consumer: string;

  constructor(link: Link, name: string, consumer: string) {
    this.link = link;
    this.name = name;
    this.consumer = consumer;
  }

  call<T>(stream: string, args: Argument[]): Promise<T> {
    return this.link.start<T>({ key: stream, args, binary: true, resend: "never" }).reply;
  }

  async create(streams: string[]): Promise<void> {
    const create = (stream: string): Promise<unknown> =>
      this.call(stream, ["XGROUP", "CREATE", stream, this.name, "0", "MKSTREAM"]).catch((error: unknown) => {
        if (!(error instanceof ServerError && error.code === "BUSYGROUP")) throw error;
      });
    await allEnded(streams.map(create));
  }

  async acknowledge(deliveries: Delivery[]): Promise<void> {
    const { stream } = deliveries[0]!;
    await this.call(stream, ["XACK", stream, this.name, ...deliveries.map(({ entry }) => entry)]);
  }

  async copy({ stream, entry, fields, count }: Delivery, target: string): Promise<void> {
    const origin = ["stream", stream, "entry", entry, "deliveries", String(count)];
    await this.call(target, ["XADD", target, "*", ...fields, ...origin]);
  }

  /** Makes the events look long abandoned, so that the next sweep takes them at once. */
  async handBack(deliveries: Delivery[]): Promise<void> {
    const claim = ({ stream, entry, count }: Delivery): Promise<unknown> => {
      const options = ["TIME", "1", "RETRYCOUNT", String(count - 1), "JUSTID"];
      return this.call(stream, ["XCLAIM", stream, this.name, this.consumer, "0", entry, ...options]);
    };
    await allEnded(deliveries.map(claim));
  }

  /** Removes what every group has acknowledged. Pending ids are read second, so a delivery in between is kept. */
  async trim(stream: string): Promise<void> {
    const reply = await this.call<Raw[]>(stream, ["XINFO", "GROUPS", stream]);
    const groups = reply.map((group) => fromMap<{ name: Buffer; "last-delivered-id": string }>(group, { name: bytes }));
    const needed = groups.map((group) => group["last-delivered-id"]);
    for (const { name } of groups) {
      const [count, oldest] = await this.call<[number, Buffer]>(stream, ["XPENDING", stream, name]);
      if (count > 0) needed.push(String(oldest));
    }
    const [lowest = "0-0"] = needed.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
    // Each call removes a bounded number, so that the server does not stall.
    while ((await this.call<number>(stream, ["XTRIM", stream, "MINID", "~", lowest])) > 0);
  }
}

/** Waits for all of them, and then throws the first error. */
export async function allEnded(calls: Promise<unknown>[]): Promise<void> {
  for (const end of await Promise.allSettled(calls)) if (end.status === "rejected") throw end.reason;
}
