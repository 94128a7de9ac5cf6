// Buys a unit and works under a lock, with node-redis. Usage: node example.js HOST PORT [cluster]

import { randomUUID } from "node:crypto";
import { createClient, createCluster } from "redis";

const LEASE_MS = 30_000;
const WAIT_MS = 30_000;

/**
 * @typedef {object} Connection
 * @property {<Reply>(command: string, key: string, ...args: (string | number)[]) => Promise<Reply>} call
 * @property {() => Promise<unknown>} close
 */

const [host, port, mode] = process.argv.slice(2);

/** @returns {Promise<Connection>} */
async function connect() {
  const url = `redis://${host}:${port}`;
  // Without an error listener a dropped connection ends the process. Arguments must be strings.
  if (mode === "cluster") {
    const cluster = await createCluster({ rootNodes: [{ url }] }).on("error", console.error).connect();
    return {
      call: (command, key, ...args) => cluster.sendCommand(key, false, [command, key, ...args.map(String)]),
      close: () => cluster.close(),
    };
  }
  const client = await createClient({ url }).on("error", console.error).connect();
  return {
    call: (command, key, ...args) => client.sendCommand([command, key, ...args.map(String)]),
    close: () => client.close(),
  };
}

/**
 * Gives the status. The order id makes a resend harmless, so OK is a win even if nothing was taken.
 * @param {Connection} redis
 * @param {string} sale
 * @param {string} buyer
 * @param {string} order
 * @returns {Promise<string>}
 */
async function buy(redis, sale, buyer, order) {
  /** @type {[status: string, available: number, taken: number]} */
  const [status] = await redis.call("SECKILL.DECR", sale, 1, "BUYER", buyer, "ORDER", order);
  return status;
}

/**
 * Waits on a connection of its own: BLOCK would hold up every command on a shared one.
 * @param {string} key
 * @param {(fence: number) => Promise<void>} work
 * @returns {Promise<void>}
 */
async function withLock(key, work) {
  const token = randomUUID(); // Our own token, so that a resent LOCK does not wait for itself.
  const own = await connect();
  try {
    /** @type {[token: string, fence: number] | null} */
    const grant = await own.call("SECKILL.LOCK", key, LEASE_MS, "TOKEN", token, "BLOCK", WAIT_MS);
    if (grant === null) throw new Error(`${key} stayed busy`);
    await work(grant[1]).finally(() => own.call("SECKILL.UNLOCK", key, token));
  } finally {
    await own.close();
  }
}

const shared = await connect();
console.log(`purchase: ${await buy(shared, "sale:phone", "buyer-1", "order-1")}`);
await withLock("lock:invoice", async (fence) => console.log(`fence: ${fence}`));
await shared.close();
