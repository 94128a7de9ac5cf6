// Makes the user's client. SECKILL_CLIENT picks its package.

import type { Client } from "../src/index.js";
import { ioredis, nodeRedis } from "../test/packages.js";
import type { Request } from "./protocol.js";

export interface UsersClient {
  client: Client;
  /** One of the rival's calls: the script, and WAIT behind it. */
  runScript(sha: string, key: string, id: string): Promise<unknown>;
  destroy(): unknown;
}

const host = "127.0.0.1";
const log = (error: unknown): void => console.error(String(error));
const onlySingle = (): Promise<never> => Promise.reject(new Error("scripts need a single server"));

export function connect(request: Request): Promise<UsersClient> {
  const name = process.env.SECKILL_CLIENT ?? "redis";
  return (name.startsWith("ioredis") ? withIoredis : withNodeRedis)(name, request);
}

function addresses({ port, sentinels = [port] }: Request): { host: string; port: number }[] {
  return sentinels.map((port) => ({ host, port }));
}

async function withNodeRedis(name: string, request: Request): Promise<UsersClient> {
  const { createClient, createCluster, createSentinel } = await nodeRedis(name);
  const { topology, port, resp: RESP, database } = request;
  const socket = { host, port };
  if (topology !== "single") {
    const client =
      topology === "cluster"
        ? createCluster({ rootNodes: [{ socket }], RESP, useReplicas: request.readonly })
        : createSentinel({ name: "shop", sentinelRootNodes: addresses(request), RESP });
    (client as NodeJS.EventEmitter).on("error", log);
    await client.connect();
    return { client, runScript: onlySingle, destroy: () => client.destroy() };
  }
  const client = await createClient({ socket, RESP }).on("error", log).connect();
  if (database !== undefined) await client.select(database);
  return pooled(
    client,
    () => client.destroy(),
    async () => {
      const own = await client.duplicate().on("error", log).connect();
      return {
        runScript: async (sha, key, id) =>
          (await Promise.all([own.evalSha(sha, { keys: [key], arguments: [id] }), own.wait(1, 1000)]))[0],
        destroy: () => own.destroy(),
      };
    },
  );
}

async function withIoredis(name: string, request: Request): Promise<UsersClient> {
  const { Redis, Cluster } = await ioredis(name);
  const { topology, port, database } = request;
  if (topology === "cluster") {
    const client = new Cluster([{ host, port }], { scaleReads: request.readonly ? "slave" : "master" }).on(
      "error",
      log,
    );
    return { client, runScript: onlySingle, destroy: () => client.disconnect() };
  }
  const options = topology === "single" ? { host, port } : { name: "shop", sentinels: addresses(request) };
  const client = new Redis(options).on("error", log);
  if (database !== undefined) await client.select(database);
  return pooled(
    client,
    () => client.disconnect(),
    () => {
      const own = client.duplicate().on("error", log);
      return Promise.resolve({
        runScript: async (sha, key, id) => (await own.pipeline().evalsha(sha, 1, key, id).wait(1, 1000).exec())![0]![1],
        destroy: () => own.disconnect(),
      });
    },
  );
}

/** Gives each script a connection to itself, because WAIT would hold up the other callers on a shared one. */
function pooled(client: Client, destroy: () => void, open: () => Promise<Omit<UsersClient, "client">>): UsersClient {
  const idle: Omit<UsersClient, "client">[] = [];
  return {
    client,
    async runScript(sha, key, id) {
      const connection = idle.pop() ?? (await open());
      return connection.runScript(sha, key, id).finally(() => idle.push(connection));
    },
    destroy() {
      for (const connection of idle) connection.destroy();
      destroy();
    },
  };
}
