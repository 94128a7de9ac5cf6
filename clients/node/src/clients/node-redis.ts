// The three kinds of client of node-redis. The package is not imported, because the user may have only ioredis.

import type { Argument } from "../arguments.js";
import { databaseOf, splitAddress, type Client, type Connection, type Servers } from "./servers.js";
import { slotOf } from "./slot.js";

// The parts that versions 5 and 6 have in common, without their type parameters.
interface Common {
  readonly isOpen: boolean;
  readonly _keyPrefix?: Argument;
}

interface Single extends Common, NodeJS.EventEmitter {
  readonly isReady: boolean;
  readonly options?: { socket?: object; database?: number };
  sendCommand(args: Argument[], options: object): Promise<unknown>;
  duplicate(overrides: object): Single;
  connect(): Promise<unknown>;
  unref(): void;
  destroy(): void;
}

interface Sentinel extends Common {
  getMasterNode(): { host: string; port: number } | undefined;
  // A Sentinel client shows the settings of its connections in no other way.
  _execute<T>(isReadonly: boolean, use: (primary: Single) => Promise<T>): Promise<T>;
}

interface Cluster extends Common {
  readonly slots: ({ master: { address: string } } | undefined)[];
  readonly nodeByAddress: Map<string, object>;
  nodeClient(node: object): Single | Promise<Single>;
  sendCommand(key: string, isReadonly: boolean, args: Argument[]): Promise<unknown>;
}

const BLOB_STRING = "$".charCodeAt(0);
const TEXT = { typeMapping: {} };
const BINARY = { typeMapping: { [BLOB_STRING]: Buffer } };

export function nodeRedisServers(client: Client): Servers | undefined {
  if ("getMasterNode" in client) return new SentinelServers(client as unknown as Sentinel);
  if ("nodeByAddress" in client) return new ClusterServers(client as unknown as Cluster);
  return "isReady" in client && "duplicate" in client ? new OneServer(client as unknown as Single) : undefined;
}

abstract class Base<Kind extends Common> {
  protected readonly client: Kind;
  readonly keyPrefix: string;
  readonly isCluster: boolean = false;

  constructor(client: Kind) {
    this.client = client;
    this.keyPrefix = client._keyPrefix?.toString() ?? "";
  }

  get isOpen(): boolean {
    return this.client.isOpen;
  }
}

class OneServer extends Base<Single> implements Servers {
  #database: number | undefined;

  find(): string | undefined {
    return this.#database === undefined ? undefined : "";
  }

  async refresh(): Promise<void> {
    this.#database ??= await databaseOf(
      this.client.sendCommand(["CLIENT", "INFO"], TEXT),
      this.client.options?.database,
    );
  }

  copy(): Connection {
    return copyOf(this.client, {}, this.#database);
  }
}

class SentinelServers extends Base<Sentinel> implements Servers {
  find(): string | undefined {
    const primary = this.client.getMasterNode();
    return primary && `${primary.host}:${primary.port}`;
  }

  async refresh(): Promise<void> {
    await this.#primary();
  }

  async copy(): Promise<Connection> {
    return copyOf(await this.#primary(), {});
  }

  /** This has the client ask the Sentinels, if it has lost its primary. */
  #primary(): Promise<Single> {
    return this.client._execute(false, (primary) => Promise.resolve(primary));
  }
}

class ClusterServers extends Base<Cluster> implements Servers {
  override readonly isCluster = true;
  // The client learns of a move only from MOVED, which a dead primary never sends. So the library reads the map too.
  #primaries: string[] = [];

  find(key: string): string | undefined {
    const slot = slotOf(key);
    return this.#primaries[slot] ?? this.client.slots[slot]?.master.address;
  }

  async refresh(key: string): Promise<void> {
    // This lets the client meet the redirection, and so learn of new nodes.
    this.client.sendCommand(key, false, ["TYPE", key]).catch(() => undefined);
    const node = await this.#anyNode();
    const ranges = (await node.sendCommand(["CLUSTER", "SLOTS"], TEXT)) as [number, number, [string, number]][];
    this.#primaries = new Array<string>(16_384);
    for (const [first, last, [host, port]] of ranges) this.#primaries.fill(`${host}:${port}`, first, last + 1);
  }

  async copy(server: string): Promise<Connection> {
    const known = this.client.nodeByAddress.get(server);
    return known
      ? copyOf(await this.client.nodeClient(known), {})
      : copyOf(await this.#anyNode(), splitAddress(server));
  }

  #anyNode(): Promise<Single> {
    const nodes = [...this.client.nodeByAddress.values()].map(async (node) => {
      const client = await this.client.nodeClient(node);
      if (!client.isReady) throw new Error("no connection");
      return client;
    });
    // The first to be ready, from a random start, so that a node that has gone silent is not asked each time.
    return Promise.any([...nodes.splice(Math.floor(Math.random() * nodes.length)), ...nodes]);
  }
}

function copyOf(source: Single, address: object, database?: number): Connection {
  const client = source.duplicate({
    RESP: 2,
    socket: { ...source.options?.socket, ...address, socketTimeout: undefined, reconnectStrategy: false },
    commandOptions: { timeout: undefined },
    disableOfflineQueue: true,
    maintNotifications: "disabled",
    clientSideCache: undefined,
    commandsQueueMaxLength: undefined,
    pingInterval: undefined,
    readonly: false,
  });
  // Its errors also reach the commands that are using it.
  client.on("error", () => undefined).unref();
  let isDestroyed = false;
  const destroy = (): void => {
    isDestroyed = true;
    if (client.isOpen) client.destroy();
  };
  // A socket that was still connecting outlives `destroy`.
  client.on("ready", () => isDestroyed && destroy());
  return {
    get isReady() {
      return client.isReady;
    },
    async connect() {
      await client.connect();
      if (database !== undefined && database !== (source.options?.database ?? 0)) {
        await client.sendCommand(["SELECT", String(database)], TEXT);
      }
    },
    send: (commands) =>
      Promise.all(commands.map(({ args, binary }) => client.sendCommand(args, binary ? BINARY : TEXT).catch(itself))),
    destroy,
  };
}

const itself = (error: unknown): unknown => error;
