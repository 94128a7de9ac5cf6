// The library's own connections, which are kept between uses.

import { codeOf, type Command, type Connection, type Servers } from "../clients/servers.js";
import { after, inTime } from "../time.js";

const LONGEST_IDLE = 60_000;

export class Connections {
  readonly #servers: Servers;
  readonly #patience: number;
  readonly #open = new Set<Connection>();
  readonly #idle = new Map<string, { connection: Connection; timer: NodeJS.Timeout }[]>();
  #isClosed = false;

  /** `patience` is how long a server may take to connect, or to reply. */
  constructor(servers: Servers, patience: number) {
    this.#servers = servers;
    this.#patience = patience;
  }

  /** `keep`, `exchange` or `destroy` must follow it. */
  async take(server: string): Promise<Connection> {
    for (let idle; (idle = this.#idle.get(server)?.pop()); this.destroy(idle.connection)) {
      clearTimeout(idle.timer);
      if (idle.connection.isReady) return idle.connection;
    }
    const connection = await inTime(this.#patience, Promise.resolve(this.#servers.copy(server)));
    this.#open.add(connection);
    try {
      await inTime(this.#patience, connection.connect());
      // A server that is full says so here, while it is still certain that nothing was written.
      const [pong] = await inTime(this.#patience, connection.send([{ args: ["PING"] }]));
      if (pong instanceof Error && ["", "ERR"].includes(codeOf(pong))) throw pong;
      return connection;
    } catch (error) {
      this.destroy(connection);
      throw error;
    }
  }

  /** Sends the commands once, gives a reply or an `Error` for each, and takes the connection back. */
  async exchange(server: string, connection: Connection, commands: Command[], blocksFor = 0): Promise<unknown[]> {
    try {
      const replies = await inTime(blocksFor + this.#patience, connection.send(commands));
      // After READONLY, the host's name may lead to the new primary.
      if (replies.some((reply) => codeOf(reply) === "READONLY")) this.destroy(connection);
      else this.keep(server, connection);
      return replies;
    } catch (error) {
      this.destroy(connection);
      return commands.map(() => error);
    }
  }

  keep(server: string, connection: Connection): void {
    if (this.#isClosed || !connection.isReady) return this.destroy(connection);
    const idle = this.#idle.get(server) ?? [];
    const retire = (): void => this.destroy(idle.shift()!.connection);
    idle.push({ connection, timer: after(LONGEST_IDLE, retire).unref() });
    this.#idle.set(server, idle);
  }

  destroy(connection: Connection): void {
    this.#open.delete(connection);
    connection.destroy();
  }

  /** Work that comes later, such as a holder's release, gets a connection that is not kept. */
  close(): void {
    this.#isClosed = true;
    for (const idle of this.#idle.values()) idle.forEach(({ timer }) => clearTimeout(timer));
    this.#idle.clear();
    for (const connection of this.#open) this.destroy(connection);
  }
}
