// The library's own connections, for commands that wait in the server and would hold up the user's client.

import { NO_REPLY } from "./delivery.js";
import type { Link } from "./link.js";
import { after } from "./time.js";
import type { Command, Connection } from "./transport.js";

const LONGEST_IDLE = 5000;

export class Apart {
  readonly #link: Link;
  readonly #open = new Set<Connection>();
  readonly #idle = new Map<Connection, { server: Connection; timer: NodeJS.Timeout }>();

  constructor(link: Link) {
    this.#link = link;
  }

  /** Sends the commands on one connection, once. If `stop` aborts, it still takes replies that are on their way. */
  async send(commands: [Command, ...Command[]], blocksFor: number, stop: AbortSignal): Promise<unknown[]> {
    const { transport, deadline } = this.#link;
    const server = await transport.serverOf(commands[0].key);
    stop.throwIfAborted();
    this.#link.checkOpen();
    const connection = this.#takeIdle(server) ?? transport.copy(server);
    this.#open.add(connection);
    let timer: NodeJS.Timeout | undefined;
    try {
      const exchange = async (): Promise<unknown[]> => {
        if (!connection.isOpen) await connection.connect();
        // It may have been closed before there was a socket to close.
        if (!this.#open.has(connection)) this.#destroy(connection);
        return Promise.all(commands.map((command) => transport.send(command, stop, connection)));
      };
      const replies = await new Promise<unknown[]>((resolve, reject) => {
        timer = after(blocksFor + deadline, () => reject(new Error(NO_REPLY)));
        exchange().then(resolve, reject);
      });
      this.#link.checkOpen();
      this.#idle.set(connection, { server, timer: after(LONGEST_IDLE, () => this.#destroy(connection)) });
      return replies;
    } catch (error) {
      this.#destroy(connection);
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  #takeIdle(server: Connection): Connection | undefined {
    for (const [connection, idle] of this.#idle) {
      if (idle.server !== server) continue;
      clearTimeout(idle.timer);
      this.#idle.delete(connection);
      return connection;
    }
    return undefined;
  }

  #destroy(connection: Connection): void {
    clearTimeout(this.#idle.get(connection)?.timer);
    this.#idle.delete(connection);
    this.#open.delete(connection);
    connection.destroy();
  }

  close(): void {
    for (const connection of this.#open) this.#destroy(connection);
  }
}
