// Turns the requests that leave together into commands, and the replies into each request's outcome.

import type { Argument } from "../arguments.js";
import type { Command } from "../clients/servers.js";
import { Failure } from "./failure.js";
import type { Request } from "./request.js";

/** A reply or a `Failure`, and whether the write was made without being known to be safe. */
export type Outcome = [request: Request, result: unknown, wasMade: boolean];

export class Pipeline {
  readonly #areWrites: boolean;
  /** Each parcel is one command: a request, or a BATCH of purchases. */
  readonly #parcels: [Request, ...Request[]][] = [];

  constructor(requests: Request[], areWrites: boolean) {
    this.#areWrites = areWrites;
    const batches = new Map<string, Request[]>();
    for (const request of requests) {
      const { batch, key } = request.call;
      const name = batch && !request.asked ? `${batch.join(" ")}:${key}` : undefined;
      if (name !== undefined && batches.get(name)?.push(request)) continue;
      const parcel: [Request] = [request];
      this.#parcels.push(parcel);
      if (name !== undefined) batches.set(name, parcel);
    }
  }

  commands(): Command[] {
    const commands: Command[] = [];
    for (const parcel of this.#parcels) {
      const [first] = parcel;
      const { key, batch, binary } = first.call;
      if (first.asked) commands.push({ args: ["ASKING"] });
      if (batch) {
        const args: Argument[] = ["SECKILL.BATCH", key, ...batch, "NOWAIT", "EACH", "PURCHASES", String(parcel.length)];
        for (const request of parcel) args.push(...argumentsOf(request));
        commands.push({ args });
      } else {
        commands.push({ args: this.#areWrites ? [...argumentsOf(first), "NOWAIT"] : argumentsOf(first), binary });
      }
    }
    if (this.#areWrites) commands.push({ args: ["SECKILL.SYNC"] });
    return commands;
  }

  outcomes(replies: unknown[]): Outcome[] {
    const sync = this.#areWrites ? replies.at(-1) : undefined;
    const unsafe = sync instanceof Error ? new Failure(sync, true) : undefined;
    const outcomes: Outcome[] = [];
    let index = 0;
    for (const parcel of this.#parcels) {
      if (parcel[0].asked) index++;
      const reply = replies[index++];
      parcel.forEach((request, place) => {
        const own: unknown = request.call.batch && Array.isArray(reply) ? reply[place] : reply;
        outcomes.push(
          own instanceof Error ? [request, new Failure(own, true), false] : [request, unsafe ?? own, !!unsafe],
        );
      });
    }
    return outcomes;
  }
}

function argumentsOf({ call: { args } }: Request): Argument[] {
  return typeof args === "function" ? args() : args;
}
