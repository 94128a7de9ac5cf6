import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { getEventListeners } from "node:events";
import { promisify } from "node:util";
import { RESP_TYPES } from "redis";
import { UnavailableError, UnknownOutcomeError, type SaleEvent } from "../src/index.js";
import { test } from "./server.js";

test("a mistake rejects, and names its cause", async ({ shop, redis }) => {
  const sale = shop.sale("s");
  const mistakes: [() => Promise<unknown>, RegExp][] = [
    [() => sale.buy({ quantity: 1.5 }), /quantity/],
    [() => sale.buy({ quantity: 2 ** 53 }), /quantity/],
    [() => sale.buy({ order: "" }), /order/],
    [() => sale.buy({ buyer: 7 as never }), /buyer/],
    [() => sale.buy({ buyer: "张".repeat(86) }), /buyer/],
    [() => sale.buy({ data: new Uint8Array() }), /data/],
    [() => sale.buy({ hold: NaN }), /hold/],
    [() => sale.create(1, { start: new Date("soon") }), /start/],
    [() => sale.create(1, { limt: 1 } as never), /limt/],
    [() => sale.create(0, { kind: "rooms" as never }), /kind/],
    [() => sale.buy({ pick: "A1" as never }), /array of names/],
    [() => shop.consume([], "g", () => undefined), /one stream/],
    [() => shop.consume("e", "g", () => undefined, { tries: 3 }), /deadLetters/],
    [() => shop.cart(["a", "b"]).buy([1]), /each of the 2/],
    [() => shop.lock(["l", "l"]), /different/],
    [() => shop.lock("l", { ttl: 0 }), /ttl/],
    [() => shop.lock("l", { shared: true, keep: 1 }), /exclusive/],
  ];
  for (const [mistake, cause] of mistakes) await assert.rejects(mistake(), cause);
  assert.equal(await redis.dbSize(), 0);
});

test(
  "the client's key prefix applies, and its reply types do not",
  async ({ shop, redis, packageName }) => {
    const prefix = packageName === "redis-oldest" ? "" : "app:"; // node-redis 5 has no such option.
    const sale = shop.sale("s");
    const data = Buffer.from([0, 254]);
    await sale.create(1, { stream: "events" });
    await using lock = await shop.lock("l");
    assert.deepEqual(await sale.buy({ order: "o", data, lock }), { status: "OK", available: 0, taken: 1, order: "o" });
    assert.deepEqual(
      (await redis.keys("*")).sort(),
      ["events", "l", "s"].map((key) => prefix + key),
    );
    assert.deepEqual((await sale.order("o"))?.data, data);
    assert.equal((await sale.info())?.stream, "events");
    assert.equal((await shop.cart(["s"]).buy([1])).key, "s");

    const stop = new AbortController();
    const events: SaleEvent[] = [];
    await shop.consume("events", "g", (event) => (events.push(event), stop.abort()), { signal: stop.signal });
    assert.deepEqual(
      events.map((event) => [event.stream, event.sale, event.data]),
      [["events", "s", data]],
    );
    assert.equal(Number((await redis.xPending(`${prefix}events`, "g")).pending), 0);
  },
  (name) => {
    const typeMapping = { [RESP_TYPES.NUMBER]: String, [RESP_TYPES.SIMPLE_STRING]: Buffer, [RESP_TYPES.MAP]: Map };
    return {
      keyPrefix: "app:",
      ...(name.startsWith("ioredis") ? { stringNumbers: true } : { commandOptions: { typeMapping } }),
    };
  },
);

test("the library uses the database that the client has selected", async ({ shop, redis, select }) => {
  await select(3);
  await shop.sale("s").create(1);
  assert.match(await redis.info("keyspace"), /^# Keyspace\s+db3:keys=1,\S+\s*$/);
});

test(
  "a user without CLIENT INFO gets the database in the client's options",
  async ({ shop, redis }) => {
    await redis.aclSetUser("default", "-client|info");
    await shop.sale("s").create(1);
    assert.match(await redis.info("keyspace"), /db2:keys=1,/);
  },
  (name) => (name.startsWith("ioredis") ? { db: 2 } : { database: 2 }),
);

test("a connection that was closed while idle does not make a take unknown", async ({ shop, redis }) => {
  await redis.set("stock", 2);
  await shop.counter("stock").take();
  const { id } = (await redis.clientList()).find(({ cmd }) => cmd === "seckill.sync")!;
  await redis.clientKill({ filter: "ID", id });
  await redis.ping();
  assert.deepEqual(await shop.counter("stock").take(), { status: "OK", available: 0, taken: 1 });
});

test("a program that closes only its client can exit", async ({ path, packageName }) => {
  const program = `
    import { Seckill } from ${JSON.stringify(import.meta.resolve("../src/index.js"))};
    import * as client from ${JSON.stringify(packageName)};
    const path = ${JSON.stringify(path)};
    const redis = !${packageName.startsWith("ioredis")} ? await client.createClient({ socket: { path } }).connect() : new client.default(path);
    await new Seckill(redis).sale("s").create(1);
    await redis.quit();`;
  await promisify(execFile)(process.execPath, ["--input-type=module", "--eval", program], { timeout: 50_000 });
});

test("an aborted purchase says whether it may have been made", async ({ shop, closeClient }) => {
  const sale = shop.sale("s");
  await sale.create(5);

  const early = new AbortController();
  const unsent = sale.buy({ signal: early.signal });
  early.abort();
  await assert.rejects(unsent, { name: "AbortError" });

  const late = new AbortController();
  const sent = sale.buy({ order: "o", signal: late.signal });
  setImmediate(() => late.abort());
  await assert.rejects(sent, (error) => error instanceof UnknownOutcomeError && error.id === "o");

  const { signal } = new AbortController();
  assert.equal((await sale.buy({ signal })).available, 3);
  assert.deepEqual(getEventListeners(signal, "abort"), []);

  await closeClient();
  await assert.rejects(sale.buy(), UnavailableError);
});

test("callers who buy in step share each batch", async ({ shop, redis }) => {
  await shop.sale("s").create(2000);
  const caller = async () => {
    for (let round = 0; round < 10; round++) assert.equal((await shop.sale("s").buy()).status, "OK");
  };
  await Promise.all(Array.from({ length: 200 }, caller));
  assert.match(await redis.info("commandstats"), /cmdstat_seckill.batch:calls=10,/);
});
