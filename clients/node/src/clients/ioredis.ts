// The three kinds of client of ioredis. The package is not imported, because the user may have only node-redis.

import type { Socket } from "node:net";
import type { Argument } from "../arguments.js";
import { databaseOf, splitAddress, type Client, type Connection, type Servers } from "./servers.js";
import { slotOf } from "./slot.js";

interface Address {
  host: string;
  port: number;
}

interface Common extends NodeJS.EventEmitter {
  readonly status: string;
  readonly options: {
    keyPrefix?: Argument;
    db?: number;
    sentinels?: unknown[] | null;
    natMap?: Record<string, Address> | ((address: string) => Address | null);
  };
  connect(): Promise<void>;
}

interface Pipeline {
  call(name: Argument, args: Argument[]): unknown;
  callBuffer(name: Argument, args: Argument[]): unknown;
  exec(): Promise<[error: Error | null, reply: unknown][]>;
}

interface Single extends Common {
  readonly stream: Socket;
  call(...args: string[]): Promise<unknown>;
  pipeline(): Pipeline;
  duplicate(overrides: object): Single;
  disconnect(): void;
}

interface Cluster extends Common {
  readonly slots: (string[] | undefined)[];
  nodes(): Single[];
  refreshSlotsCache(done: (error?: Error | null) => void): void;
}

export function ioredisServers(client: Client): Servers | undefined {
  if ("refreshSlotsCache" in client) return new ClusterServers(client as unknown as Cluster);
  if (!("callBuffer" in client)) return undefined;
  const single = client as unknown as Single;
  return single.options.sentinels ? new SentinelServers(single) : new OneServer(single);
}

abstract class Base<Kind extends Common> {
  protected readonly client: Kind;
  readonly keyPrefix: string;
  readonly isCluster: boolean = false;

  constructor(client: Kind) {
    this.client = client;
    this.keyPrefix = client.options.keyPrefix?.toString() ?? "";
  }

  get isOpen(): boolean {
    return this.client.status !== "end";
  }
}

class OneServer extends Base<Single> implements Servers {
  #database: number | undefined;

  find(): string | undefined {
    return this.#database === undefined ? undefined : "";
  }

  async refresh(): Promise<void> {
    this.#database ??= await databaseOf(this.client.call("CLIENT", "INFO"), this.client.options.db);
  }

  copy(): Connection {
    return connectionOn(copyOf(this.client, {}), this.#database);
  }
}

class SentinelServers extends OneServer {
  // By default the client stays with a deposed primary. This connection is closed when the Sentinels announce another.
  #watcher: Single | undefined;
  #connecting: Promise<void> | undefined;
  #primary = "";

  override find(): string | undefined {
    return this.#watcher?.status === "ready" && !this.#connecting ? this.#primary : undefined;
  }

  override async refresh(): Promise<void> {
    await super.refresh();
    if (this.find() === undefined) await (this.#connecting ??= this.#watch());
  }

  async #watch(): Promise<void> {
    this.close();
    const watcher = (this.#watcher = copyOf(this.client, { failoverDetector: true }));
    this.client.once("end", this.close);
    try {
      await connectionOn(watcher).connect();
      this.#primary = `${watcher.stream.remoteAddress}:${watcher.stream.remotePort}`;
    } finally {
      this.#connecting = undefined;
    }
  }

  readonly close = (): void => {
    this.client.off("end", this.close);
    this.#watcher?.disconnect();
    this.#watcher = undefined;
  };
}

class ClusterServers extends Base<Cluster> implements Servers {
  override readonly isCluster = true;

  find(key: string): string | undefined {
    return this.client.slots[slotOf(key)]?.[0];
  }

  atAddress(address: string): string {
    const { natMap } = this.client.options;
    const mapped = typeof natMap === "function" ? natMap(address) : natMap?.[address];
    return mapped ? `${mapped.host}:${mapped.port}` : address;
  }

  async refresh(): Promise<void> {
    if (this.client.status === "wait") return this.client.connect();
    await new Promise<void>((resolve, reject) => {
      this.client.refreshSlotsCache((error) => (error ? reject(error) : resolve()));
    });
  }

  copy(server: string): Connection {
    const [source] = this.client.nodes();
    if (!source) throw new Error("the client knows of no node");
    return connectionOn(copyOf(source, splitAddress(server)));
  }
}

function copyOf(source: Single, overrides: object): Single {
  return source.duplicate({
    lazyConnect: true,
    retryStrategy: null,
    sentinelRetryStrategy: null,
    reconnectOnError: null,
    autoResendUnfulfilledCommands: false,
    enableOfflineQueue: false,
    enableReadyCheck: false,
    enableAutoPipelining: false,
    failoverDetector: false,
    commandTimeout: undefined,
    socketTimeout: undefined,
    blockingTimeout: undefined,
    stringNumbers: false,
    readOnly: false,
    keyPrefix: "",
    // If the client's own SELECT fails, it goes on in database 0.
    db: 0,
    ...overrides,
  });
}

function connectionOn(client: Single, database = 0): Connection {
  let cause: Error | undefined;
  client.on("error", (error: Error) => (cause ??= error));
  return {
    get isReady() {
      return client.status === "ready";
    },
    async connect() {
      // Its own error says only that the connection is closed.
      await client.connect().catch((error: Error) => Promise.reject(cause ?? error));
      client.stream.unref();
      if (database !== 0) await client.call("SELECT", String(database));
    },
    async send(commands) {
      const pipeline = client.pipeline();
      for (const { args, binary } of commands) pipeline[binary ? "callBuffer" : "call"](args[0]!, args.slice(1));
      return (await pipeline.exec()).map(([error, reply]) => error ?? reply);
    },
    destroy() {
      if (client.status === "end") return;
      client.disconnect();
      // Otherwise it waits for a server that may be silent.
      (client.stream as Socket | undefined)?.destroy();
    },
  };
}
