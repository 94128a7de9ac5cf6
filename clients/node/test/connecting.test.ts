// The library's own connections need the client's settings. Every server here wants TLS, a certificate and a password.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test, type TestContext } from "node:test";
import { createClient } from "redis";
import { Seckill, type Client } from "../src/index.js";
import { ioredis, nodeRedis, PACKAGES } from "./packages.js";
import { MODULE, waitUntil } from "./server.js";

const host = "127.0.0.1";
const password = "secret";
const folder = mkdtempSync(join(tmpdir(), "seckill-"));
const endings: (() => unknown)[] = [() => rmSync(folder, { recursive: true })];
after(async () => {
  for (const end of endings.reverse()) await end();
});

const [key, cert] = [join(folder, "key"), join(folder, "cert")];
const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -days 1".split(" ");
execFileSync("openssl", [...request, "-addext", `subjectAltName=IP:${host}`, "-keyout", key, "-out", cert], {
  stdio: "pipe",
});
const tls = { key: readFileSync(key), cert: readFileSync(cert), ca: readFileSync(cert) };
const secure = () => ({ password, socket: { ...tls, tls: true as const } });

async function freePort(): Promise<number> {
  const listener = createServer().listen(0, host);
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), "close");
  return port;
}

async function start(settings: string[], ...args: string[]) {
  const port = await freePort();
  const file = join(folder, `${port}.conf`);
  const common = [`bind ${host}`, "port 0", `tls-port ${port}`, `dir ${folder}`, `requirepass ${password}`];
  const files = [`tls-key-file ${key}`, `tls-cert-file ${cert}`, `tls-ca-cert-file ${cert}`];
  writeFileSync(file, [...common, ...files, ...settings].join("\n"));
  const server = spawn(process.env.REDIS_SERVER ?? "redis-server", [file, ...args], { stdio: "ignore" });
  const exit = once(server, "exit");
  const reconnectStrategy = (): number | false => server.exitCode === null && 20;
  const redis = createClient({ password, socket: { ...secure().socket, host, port, reconnectStrategy } });
  endings.push(() => (redis.isOpen && redis.destroy(), server.kill("SIGKILL"), exit));
  await redis.on("error", () => undefined).connect();
  return { port, redis };
}

const data = ['save ""', `loadmodule ${MODULE}`];
const primary = await start(data);
const node = await start([
  ...data,
  "cluster-enabled yes",
  "tls-cluster yes",
  `cluster-port ${await freePort()}`,
  `cluster-announce-ip ${host}`,
]);
const monitor = [`sentinel monitor shop ${host} ${primary.port} 1`, `sentinel auth-pass shop ${password}`];
const sentinel = await start([...monitor, "tls-replication yes"], "--sentinel");
await node.redis.clusterAddSlotsRange({ start: 0, end: 16_383 });
await waitUntil(async () => (await node.redis.clusterInfo()).includes("cluster_state:ok"));
await primary.redis.select(2);

const url = `rediss://:${password}@${host}:${primary.port}/2`;
const sentinelOptions = () => ({
  name: "shop",
  sentinelRootNodes: [{ host, port: sentinel.port }],
  sentinelClientOptions: secure(),
  nodeClientOptions: { ...secure(), database: 2 },
});
const clusterOptions = () => ({
  rootNodes: [{ socket: { host, port: node.port } }],
  defaults: { ...secure() },
});

async function connected<T extends Client & { connect(): Promise<unknown>; destroy(): unknown }>(
  t: TestContext,
  client: T,
): Promise<T> {
  client.on("error", () => undefined);
  t.after(() => client.destroy());
  await client.connect();
  return client;
}

/** Runs a sale that is named after the test. */
async function sell(t: TestContext, client: Client): Promise<void> {
  await using shop = new Seckill(client, { deadline: 60_000 });
  await shop.sale(t.name).create(2);
  assert.equal((await shop.sale(t.name).buy()).available, 1);
}

for (const name of PACKAGES) {
  for (const kind of ["single", "sentinel", "cluster"] as const) {
    void test(`TLS, the password and the database apply (${name}, ${kind})`, async (t) => {
      if (name.startsWith("ioredis")) {
        const { Redis, Cluster } = await ioredis(name);
        const sentinels = { name: "shop", sentinels: [{ host, port: sentinel.port }], sentinelPassword: password };
        const client = {
          single: () => new Redis(url, { tls }),
          sentinel: () =>
            new Redis({ ...sentinels, sentinelTLS: tls, enableTLSForSentinelMode: true, tls, password, db: 2 }),
          cluster: () => new Cluster([{ host, port: node.port }], { redisOptions: { tls, password } }),
        }[kind]();
        t.after(() => client.disconnect());
        await sell(t, client);
      } else {
        const redis = await nodeRedis(name);
        const client = {
          single: () => redis.createClient({ url, socket: secure().socket }),
          sentinel: () => redis.createSentinel(sentinelOptions()),
          cluster: () => redis.createCluster(clusterOptions()),
        }[kind]();
        await sell(t, await connected(t, client));
      }
      assert.equal(await (kind === "cluster" ? node : primary).redis.exists(t.name), 1);
    });
  }
}
