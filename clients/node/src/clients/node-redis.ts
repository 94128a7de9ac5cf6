// The three kinds of client of node-redis. The package is not imported, because the user may have only ioredis.

import { randomUUID } from "node:crypto";
import type { Argument } from "../arguments.js";
import type { SeckillOptions } from "../types.js";
import {
  codeOf,
  databaseOf,
  PrefixError,
  splitAddress,
  type Client,
  type Connection,
  type Servers,
} from "./servers.js";
import { slotOf } from "./slot.js";

// The parts that versions 5 and 6 have in common, without their type parameters.
interface Common {
  readonly isOpen: boolean;
  eval(script: string, options: { keys: string[] }): Promise<unknown>;
}

interface Single extends Common, NodeJS.EventEmitter {
  readonly isReady: boolean;
  readonly options?: { socket?: object; database?: number; keyPrefix?: Argument };
  sendCommand(args: Argument[], options: object): Promise<unknown>;
  duplicate(overrides: object): Single;
  connect(): Promise<unknown>;
  unref(): void;
  destroy(): void;
}

interface Sentinel extends Common {
  getMasterNode(): { host: string; port: number } | undefined;
  sendCommand(isReadonly: boolean, args: Argument[], options: object): Promise<unknown>;
}

interface Cluster extends Common {
  readonly slots: ({ master: { address: string } } | undefined)[];
  readonly nodeByAddress: Map<string, object>;
  nodeClient(node: object): Single | Promise<Single>;
  sendCommand(key: string, isReadonly: boolean, args: Argument[]): Promise<unknown>;
  clusterKeySlot(key: string): Promise<unknown>;
}

const BLOB_STRING = "$".charCodeAt(0);
const TEXT = { typeMapping: {} };
const BINARY = { typeMapping: { [BLOB_STRING]: Buffer } };

export function nodeRedisServers(client: Client, { keyPrefix, nodeClient }: SeckillOptions): Servers | undefined {
  if ("nodeByAddress" in client) return new ClusterServers(client as unknown as Cluster, keyPrefix);
  if ("getMasterNode" in client) {
    if (isSingle(nodeClient)) return new SentinelServers(client as unknown as Sentinel, keyPrefix, nodeClient);
    throw new TypeError(
      "a client from createSentinel does not show its settings, so add the option " +
        "nodeClient: createClient(nodeClientOptions), or nodeClient: createClient() if it has none",
    );
  }
  return isSingle(client) ? new OneServer(client, client.options?.keyPrefix?.toString()) : undefined;
}

function isSingle(client: object | undefined): client is Single {
  return client !== undefined && "isReady" in client && "duplicate" in client && "unref" in client;
}

abstract class Base<Kind extends Common> {
  protected readonly client: Kind;
  readonly keyPrefix: string;
  readonly isCluster: boolean = false;
  readonly #isPrefixGiven: boolean;

  constructor(client: Kind, keyPrefix: string | undefined) {
    this.client = client;
    this.keyPrefix = keyPrefix ?? "";
    this.#isPrefixGiven = keyPrefix !== undefined;
  }

  /** Only the server can say what the client makes of a key. */
  protected async checkPrefix(agrees: Promise<boolean>): Promise<void> {
    const isRight = await agrees.catch((error: Error) => {
      if (codeOf(error) !== "NOPERM" && !error.message.startsWith("ERR unknown")) throw error;
      if (this.#isPrefixGiven) return true;
      throw new PrefixError(
        `give Seckill a keyPrefix ("" for none), as the client's cannot be checked: ${error.message}`,
      );
    });
    if (isRight) return;
    throw new PrefixError(
      `the client does not use the keyPrefix "${this.keyPrefix}". With createSentinel or createCluster, give ` +
        "Seckill the same keyPrefix as the client. If your node-redis has no such option, remove it",
    );
  }

  protected async prefixes(key: string): Promise<boolean> {
    const sent = await this.client.eval("return KEYS[1]", { keys: [key.slice(this.keyPrefix.length)] });
    return String(sent) === Buffer.from(key).toString();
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

  async refresh(key: string): Promise<void> {
    if (this.#database !== undefined) return;
    // Version 5 keeps the option, but ignores it.
    if (this.keyPrefix) await this.checkPrefix(this.prefixes(key));
    this.#database = await databaseOf(this.client.sendCommand(["CLIENT", "INFO"], TEXT), this.client.options?.database);
  }

  copy(): Connection {
    return copyOf(this.client, {}, this.#database);
  }
}

class SentinelServers extends Base<Sentinel> implements Servers {
  readonly #template: Single;
  #database: number | undefined;

  constructor(client: Sentinel, keyPrefix: string | undefined, template: Single) {
    super(client, keyPrefix);
    this.#template = template;
  }

  find(): string | undefined {
    const primary = this.#database === undefined ? undefined : this.client.getMasterNode();
    return primary && `${primary.host}:${primary.port}`;
  }

  async refresh(key: string): Promise<void> {
    if (this.#database === undefined) await this.checkPrefix(this.prefixes(key));
    // Any command has the client ask the Sentinels, if it has lost its primary.
    const info = this.client.sendCommand(false, ["CLIENT", "INFO"], TEXT);
    this.#database = await databaseOf(info, this.#template.options?.database);
  }

  copy(server: string): Connection {
    return copyOf(this.#template, splitAddress(server), this.#database);
  }
}

class ClusterServers extends Base<Cluster> implements Servers {
  override readonly isCluster = true;
  // The client learns of a move only from MOVED, which a dead primary never sends. So the library reads the map too.
  #primaries: string[] = [];
  #isChecked = false;

  find(key: string): string | undefined {
    if (!this.#isChecked) return undefined;
    const slot = slotOf(key);
    return this.#primaries[slot] ?? this.client.slots[slot]?.master.address;
  }

  async refresh(key: string): Promise<void> {
    if (!this.#isChecked) {
      // A new name each time keeps one dead node from failing every attempt.
      const name = randomUUID();
      const slot = this.client.clusterKeySlot(name);
      await this.checkPrefix(slot.then((slot) => Number(slot) === slotOf(this.keyPrefix + name)));
      this.#isChecked = true;
      return;
    }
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
    // The other options have its parts already, and its host would win over `address`.
    url: undefined,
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
