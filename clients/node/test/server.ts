// These tests cover what is particular to Node. clients/conformance covers what all the libraries share.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { TestContext } from "node:test";
import { setTimeout } from "node:timers/promises";
import { createClient, type RedisClientOptions, type RedisClientType } from "redis";
import { Seckill } from "../src/index.js";

const MODULE = process.env.SECKILL_MODULE ?? resolve("../../target/release/libseckill.so");

export async function waitUntil(condition: () => boolean | Promise<boolean>): Promise<void> {
  for (const until = performance.now() + 60_000; !(await condition()); await setTimeout(10)) {
    assert(performance.now() < until, "it did not happen within a minute");
  }
}

/** Starts a server that lasts as long as the test. */
export async function start(
  test: TestContext,
  options: RedisClientOptions = {},
): Promise<{ shop: Seckill; redis: RedisClientType }> {
  const folder = mkdtempSync(join(tmpdir(), "seckill-"));
  const path = join(folder, "redis.sock");
  const args = ["--port", "0", "--unixsocket", path, "--dir", folder, "--save", "", "--loadmodule", MODULE];
  const server = spawn(process.env.REDIS_SERVER ?? "redis-server", args, { stdio: "ignore" });
  const redis = createClient({ ...options, socket: { path, tls: false } }) as RedisClientType;
  const shop = new Seckill(redis, { deadline: 60_000 });
  test.after(async () => {
    await shop.close();
    redis.destroy();
    server.kill("SIGKILL");
    rmSync(folder, { recursive: true });
  });
  await waitUntil(() => existsSync(path) || server.exitCode !== null);
  assert.equal(server.exitCode, null, "the server did not start");
  await redis.connect();
  return { shop, redis };
}
