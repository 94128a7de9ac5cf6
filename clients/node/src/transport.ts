// Sends one command, once, through node-redis. Only this file knows how its kinds of client differ.

import { RESP_TYPES } from "redis";
import { text, type Argument } from "./arguments.js";

/** What `createClient`, `createSentinel` or `createCluster` gives, with any modules, protocol and type mapping. */
export interface Client {
  readonly isOpen: boolean;
  sendCommand(...args: never[]): Promise<unknown>;
  duplicate(...args: never[]): unknown;
}

/** The parts that the three kinds have in common, without their type parameters. */
export interface Connection extends NodeJS.EventEmitter {
  readonly isOpen: boolean;
  readonly options?: { socket?: object };
  readonly _keyPrefix?: Argument;
  sendCommand(...args: unknown[]): Promise<unknown>;
  duplicate(overrides: object): Connection;
  connect(): Promise<unknown>;
  destroy(): void;
}

interface Cluster extends Connection {
  getNodeClientForKey(key: string): Promise<Connection>;
}

interface Sentinel extends Connection {
  _execute<T>(isReadonly: boolean, use: (client: Connection) => Promise<T>): Promise<T>;
}

export interface Command {
  /** Picks the server. */
  key: string;
  args: Argument[];
  /** Gives the reply's strings as buffers. */
  binary?: boolean;
}

const TEXT = { [RESP_TYPES.MAP]: Array };
const BINARY = { ...TEXT, [RESP_TYPES.BLOB_STRING]: Buffer };
// How long a command may wait for a connection before it is routed afresh, as its server may have been replaced.
const LONGEST_UNSENT = 1000;

export class Transport {
  readonly #client: Connection;
  readonly #isSentinel: boolean;
  readonly #prefix: string;
  readonly isCluster: boolean;
  /** Rises when a connection under Sentinel breaks. That client resends by itself, and shows it in no other way. */
  breaks = 0;
  readonly #countBreak = (): void => void this.breaks++;

  constructor(client: Client) {
    if (typeof client.duplicate !== "function") {
      throw new TypeError("client must be from createClient, createSentinel or createCluster");
    }
    this.#client = client as Connection;
    this.#isSentinel = "getSentinelNode" in client;
    this.#prefix = this.#client._keyPrefix?.toString() ?? "";
    this.isCluster = "getNodeClientForKey" in client;
    if (this.#isSentinel) this.#client.on("client-error", this.#countBreak).on("topology-change", this.#countBreak);
  }

  get isOpen(): boolean {
    return this.#client.isOpen;
  }

  /** Adds the client's `keyPrefix`, which node-redis does not do for raw commands. */
  readonly toKey = (name: string): string => this.#prefix + text("key", name);

  readonly fromKey = (key: unknown): string => {
    const name = String(key);
    return name.startsWith(this.#prefix) ? name.slice(this.#prefix.length) : name;
  };

  /** Aborting `signal` drops the command if it has not been sent, and does nothing if it has. */
  send({ key, args, binary }: Command, signal: AbortSignal, connection = this.#client): Promise<unknown> {
    const typeMapping = binary ? BINARY : TEXT;
    const options = { typeMapping, abortSignal: signal, timeout: LONGEST_UNSENT, rejectInFlight: false };
    if (connection !== this.#client) return connection.sendCommand(args, options);
    if (this.#isSentinel) return connection.sendCommand(false, args, options);
    return this.isCluster ? connection.sendCommand(key, false, args, options) : connection.sendCommand(args, options);
  }

  /** The client, inside the user's, of the one server that has `key`. */
  async serverOf(key: string): Promise<Connection> {
    // Duplicating a whole Sentinel client would block the event loop while node-redis builds its classes.
    if (this.#isSentinel) return (this.#client as Sentinel)._execute(false, (primary) => Promise.resolve(primary));
    return this.isCluster ? (this.#client as Cluster).getNodeClientForKey(key) : this.#client;
  }

  /** Makes a connection with the same settings, but one that may be silent for long and never reconnects. */
  copy(server: Connection): Connection {
    const socket = { ...server.options?.socket, socketTimeout: undefined, reconnectStrategy: false };
    // Its errors also reach the command that is using it.
    return server.duplicate({ socket, clientSideCache: undefined }).on("error", () => undefined);
  }

  close(): void {
    this.#client.off("client-error", this.#countBreak).off("topology-change", this.#countBreak);
  }
}
