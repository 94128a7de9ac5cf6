// These tests cover what is particular to Node. clients/conformance covers what all the libraries share.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { createConnection } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { test as nodeTest, type TestContext } from "node:test";
import { setTimeout } from "node:timers/promises";
import { createClient, type RedisClientType } from "redis";
import { Seckill, type Client } from "../src/index.js";
import { ioredis, nodeRedis, PACKAGES } from "./packages.js";

export const MODULE = process.env.SECKILL_MODULE ?? resolve("../../target/release/libseckill.so");

export async function waitUntil(condition: () => boolean | Promise<boolean>): Promise<void> {
  for (const until = performance.now() + 60_000; !(await condition()); await setTimeout(10)) {
    assert(performance.now() < until, "it did not happen within a minute");
  }
}

function isListening(path: string): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = createConnection(path, () => (probe.destroy(), resolve(true))).on("error", () => resolve(false));
  });
}

interface Site {
  /** The library, on the user's client. */
  shop: Seckill;
  closeClient: () => Promise<void>;
  select: (database: number) => Promise<unknown>;
  /** A connection for the test itself. */
  redis: RedisClientType;
  path: string;
  packageName: string;
}

/** Runs the test on each client, with a server of its own. `options` gives the client's, by its package's name. */
export function test(
  title: string,
  body: (site: Site) => Promise<void>,
  options: (name: string) => object = () => ({}),
): void {
  for (const name of PACKAGES)
    void nodeTest(`${title} (${name})`, async (t) => body(await start(t, name, options(name))));
}

async function start(t: TestContext, packageName: string, options: object): Promise<Site> {
  const folder = mkdtempSync(join(tmpdir(), "seckill-"));
  const path = join(folder, "redis.sock");
  const args = ["--port", "0", "--unixsocket", path, "--dir", folder, "--save", "", "--loadmodule", MODULE];
  const server = spawn(process.env.REDIS_SERVER ?? "redis-server", args, { stdio: "ignore" });
  const endings: (() => unknown)[] = [() => rmSync(folder, { recursive: true }), () => server.kill("SIGKILL")];
  t.after(async () => {
    for (const end of endings.reverse()) await end();
  });
  await waitUntil(async () => (await isListening(path)) || server.exitCode !== null);
  assert.equal(server.exitCode, null, "the server did not start");
  const redis = (await createClient({ socket: { path, tls: false } }).connect()) as RedisClientType;
  const { client, ...user } = await connect(packageName, path, options);
  const shop = new Seckill(client, { deadline: 60_000 });
  endings.push(
    () => redis.destroy(),
    user.closeClient,
    () => shop.close(),
  );
  return { shop, redis, path, packageName, ...user };
}

async function connect(
  name: string,
  path: string,
  options: object,
): Promise<Pick<Site, "closeClient" | "select"> & { client: Client }> {
  if (name.startsWith("ioredis")) {
    const client = new (await ioredis(name)).Redis({ ...options, path });
    const closeClient = (): Promise<void> => (client.disconnect(), waitUntil(() => client.status === "end"));
    return { client, closeClient, select: (database) => client.select(database) };
  }
  const client = await (await nodeRedis(name)).createClient({ ...options, socket: { path, tls: false } }).connect();
  const closeClient = async (): Promise<void> => (client.isOpen ? client.close() : undefined);
  return { client, closeClient, select: (database) => client.select(database) };
}
