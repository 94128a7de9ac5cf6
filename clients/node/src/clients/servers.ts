// What the library needs from the user's client: where a key's primary is, and new connections with the same settings.
//
// The client's own connections carry no writes. They resend by themselves, which would hide that an attempt may have
// run, and a wait for the replicas there would hold up the application's commands.

import type { Argument } from "../arguments.js";

/** A client of node-redis (`createClient`, `createSentinel`, `createCluster`) or of ioredis (`Redis`, `Cluster`). */
export interface Client {
  sendCommand(...args: never[]): unknown;
  on(event: "error", listener: (error: Error) => void): unknown;
}

export interface Command {
  args: Argument[];
  /** Gives the reply's strings as buffers. */
  binary?: boolean;
}

/** It speaks RESP2, never reconnects, and does not keep the process alive. */
export interface Connection {
  readonly isReady: boolean;
  connect(): Promise<void>;
  /** Sends one pipeline, and gives a reply or an `Error` for each command. */
  send(commands: Command[]): Promise<unknown[]>;
  destroy(): void;
}

export interface Servers {
  /** False once the user has closed the client. */
  readonly isOpen: boolean;
  readonly keyPrefix: string;
  readonly isCluster: boolean;
  /** Names the key's primary as far as it is known. */
  find(key: string): string | undefined;
  /** Names the server at an address from the cluster, such as that in an ASK error. */
  atAddress?(address: string): string;
  /** Learns what `find` needs, at first and after a failure on `key`. */
  refresh(key: string): Promise<void>;
  /** Makes a connection that is not connected yet. */
  copy(server: string): Connection | Promise<Connection>;
  close?(): void;
}

/** The server's errors start with a word in capitals. Node's own have a `code`. */
export function codeOf(error: unknown): string {
  return error instanceof Error && !("code" in error) ? (/^[A-Z]{3,}(?= |$)/.exec(error.message)?.[0] ?? "") : "";
}

/** Asks the user's connection for its database, since neither client shows what `select` chose. */
export async function databaseOf(clientInfo: Promise<unknown>, configured = 0): Promise<number> {
  try {
    return Number(/\bdb=(\d+)/.exec(String(await clientInfo))![1]);
  } catch (error) {
    if (codeOf(error) === "NOPERM") return configured;
    throw error;
  }
}

export function splitAddress(address: string): { host: string; port: number } {
  const colon = address.lastIndexOf(":");
  return { host: address.slice(0, colon), port: Number(address.slice(colon + 1)) };
}
