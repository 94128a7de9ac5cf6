// The way from a call to its server and back.
//
// A call becomes a `Request`, which joins the lane of its key's server. The lane's sender takes all that have gathered,
// and sends them as one pipeline on one of the library's `Connections`. A pipeline of writes ends in SECKILL.SYNC. Each
// request is then answered, or fails, or joins a lane again if its `Failure` passes.

import { setImmediate as nextTurn } from "node:timers/promises";
import { text } from "../arguments.js";
import type { Command, Connection, Servers } from "../clients/servers.js";
import { UnavailableError } from "../errors.js";
import { inTime, now, pause } from "../time.js";
import { Connections } from "./connections.js";
import { backoff, Failure } from "./failure.js";
import { Pipeline, type Outcome } from "./pipeline.js";
import { Request, type Call } from "./request.js";

// With two pipelines on their way, the server works on one while the other waits for the replicas.
const MOST_SENDERS = 2;
// This is also the server's limit on a BATCH.
const MOST_REQUESTS = 1024;
const REFRESH_INTERVAL = 250;
const LONGEST_REFRESH = 2000;
// An attempt that starts closer than this to the deadline would only turn a clear failure into an unknown outcome.
const LAST_MOMENT = 50;

/** The writes, or the other commands, that wait for one server. With no server, they wait for a route. */
interface Lane {
  server: string | undefined;
  hasWrites: boolean;
  queue: Request[];
  senders: number;
  /** After a failure that passes, nothing leaves before this time. */
  resumeAt: number;
  failures: number;
}

export class Link {
  readonly servers: Servers;
  readonly deadline: number;
  isClosed = false;
  readonly #connections: Connections;
  readonly #writeLanes = new Map<string | undefined, Lane>();
  readonly #otherLanes = new Map<string | undefined, Lane>();
  readonly #background = new Set<Promise<unknown>>();
  #refreshAt = 0;
  #hasEnded = false;

  constructor(servers: Servers, deadline: number) {
    this.servers = servers;
    this.deadline = deadline;
    this.#connections = new Connections(servers, deadline);
  }

  /** Adds the client's `keyPrefix`, which no client does for a module's commands. */
  readonly toKey = (name: string): string => this.servers.keyPrefix + text("key", name);

  readonly fromKey = (key: unknown): string => {
    const name = String(key);
    return name.startsWith(this.servers.keyPrefix) ? name.slice(this.servers.keyPrefix.length) : name;
  };

  checkOpen(): void {
    if (this.isClosed) throw new UnavailableError("the library is closed");
  }

  /** Gives the reply, which for a write is safe. */
  call<T>(call: Call): Promise<T> {
    this.checkOpen();
    return this.start<T>(call).reply;
  }

  /** As `call`, also after `close`, for work that needs to know about the attempts. */
  start<T>(call: Call): Request<T> {
    call.signal?.throwIfAborted();
    const request = new Request<T>(call, call.within ?? this.deadline);
    this.#join(request as Request);
    return request;
  }

  #join(request: Request): void {
    if (!this.servers.isOpen) {
      request.failure = new Failure(new Error("the client is closed"), false);
      return request.giveUp();
    }
    const server = request.asked ?? this.servers.find(request.call.key);
    const hasWrites = request.call.id !== undefined;
    const lanes = hasWrites ? this.#writeLanes : this.#otherLanes;
    let lane = lanes.get(server);
    if (!lane) lanes.set(server, (lane = { server, hasWrites, queue: [], senders: 0, resumeAt: 0, failures: 0 }));
    const startsPipeline = lane.queue.length % MOST_REQUESTS === 0;
    lane.queue.push(request);
    if (lane.senders < (startsPipeline ? MOST_SENDERS : 1)) void this.spawn(this.#drain(lane));
  }

  async #drain(lane: Lane): Promise<void> {
    lane.senders++;
    try {
      // One turn of the event loop gathers the requests that came together, and callers who were just answered.
      for (await nextTurn(); lane.queue.length > 0; await nextTurn()) {
        while (now() < lane.resumeAt) await pause(lane.resumeAt - now());
        if (lane.queue.length === 0) return;
        await (lane.server === undefined ? this.#findRoutes(lane) : this.#send(lane, lane.server));
      }
    } finally {
      lane.senders--;
      if (this.#hasEnded) this.servers.close?.();
    }
  }

  #board(lane: Lane): Request[] {
    const tooLate = now() + LAST_MOMENT;
    const isWanted = ({ isSettled, failure, until }: Request): boolean => !isSettled && !(failure && until < tooLate);
    return lane.queue.splice(0, MOST_REQUESTS).filter(isWanted);
  }

  async #send(lane: Lane, server: string): Promise<void> {
    let connection: Connection;
    try {
      connection = await this.#connections.take(server);
    } catch (error) {
      return this.#fail(lane, this.#board(lane), error);
    }
    // They board only now, so that a caller who gives up while it connects knows that nothing was sent.
    const requests = this.#board(lane);
    if (requests.length === 0) return this.#connections.keep(server, connection);
    const sentAt = now();
    const pipeline = new Pipeline(requests, lane.hasWrites);
    const flight = this.#connections.exchange(server, connection, pipeline.commands());
    for (const request of requests) {
      request.flight = flight;
      request.sentAt = sentAt;
    }
    this.#land(lane, pipeline.outcomes(await flight));
  }

  async #findRoutes(lane: Lane): Promise<void> {
    let error: unknown = new Error("no server is known for the key");
    try {
      await inTime(LONGEST_REFRESH, this.servers.refresh(lane.queue[0]!.call.key));
    } catch (cause) {
      error = cause;
    }
    const lost: Request[] = [];
    for (const request of this.#board(lane)) {
      if (this.servers.find(request.call.key) === undefined) lost.push(request);
      else this.#join(request);
    }
    this.#fail(lane, lost, error);
  }

  #fail(lane: Lane, requests: Request[], error: unknown): void {
    const failure = new Failure(error, false);
    const outcomes = requests.map((request): Outcome => [request, failure, false]);
    this.#land(lane, outcomes);
  }

  #land(lane: Lane, outcomes: Outcome[]): void {
    const passing: Request[] = [];
    for (const [request, result, wasMade] of outcomes) {
      request.flight = request.asked = undefined;
      if (!(result instanceof Failure)) {
        request.answer(result);
        continue;
      }
      if (result.code === "ASK") {
        const address = result.message.slice(result.message.lastIndexOf(" ") + 1);
        request.asked = this.servers.atAddress?.(address) ?? address;
      } else if (result.isTransient) {
        passing.push(request);
      }
      if (request.fail(result, wasMade)) this.#join(request);
    }
    if (passing.length < outcomes.length) lane.failures = 0;
    if (passing[0]) {
      lane.resumeAt = now() + backoff(lane.failures++);
      this.#refreshRoutes(passing[0].call.key);
    }
  }

  #refreshRoutes(key: string): void {
    if (this.isClosed || !this.servers.isOpen || now() < this.#refreshAt) return;
    this.#refreshAt = Infinity;
    const allow = (): void => void (this.#refreshAt = now() + REFRESH_INTERVAL);
    // The calls report a server that stays away.
    inTime(LONGEST_REFRESH, this.servers.refresh(key)).then(allow, allow);
  }

  /**
   * Sends a command that waits in the server, once, on a connection of its own, and gives its reply or a `Failure`.
   * `unwanted` only keeps it from being sent. `hangUp` closes the connection.
   */
  async sendApart(
    server: string,
    command: Command & { key: string; blocksFor: number },
    { unwanted, hangUp }: { unwanted?: AbortSignal; hangUp?: AbortSignal } = {},
  ): Promise<unknown> {
    let reply: unknown;
    try {
      const connection = await this.#connections.take(server);
      const destroy = (): void => this.#connections.destroy(connection);
      if (unwanted?.aborted || hangUp?.aborted) return (this.#connections.keep(server, connection), null);
      hangUp?.addEventListener("abort", destroy);
      [reply] = await this.#connections.exchange(server, connection, [command], command.blocksFor);
      hangUp?.removeEventListener("abort", destroy);
    } catch (error) {
      reply = error;
    }
    if (!(reply instanceof Error)) return reply;
    this.#refreshRoutes(command.key);
    return new Failure(reply, true);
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
    this.#hasEnded = true;
    this.#connections.close();
    this.servers.close?.();
  }
}

/** Keeps `work` in `set` until it settles. */
export function track<T>(set: Set<Promise<unknown>>, work: Promise<T>): Promise<T> {
  const forget = (): void => void set.delete(work);
  set.add(work);
  work.then(forget, forget);
  return work;
}
