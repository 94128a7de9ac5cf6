import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import { RESP_TYPES } from "redis";
import { UnavailableError, UnknownOutcomeError, type SaleEvent } from "../src/index.js";
import { start } from "./server.js";

test("a mistake rejects, and names its cause", async (t) => {
  const { shop, redis } = await start(t);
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
    [() => shop.cart(["a", "b"]).buy([1]), /each of the 2/],
    [() => shop.lock(["l", "l"]), /different/],
    [() => shop.lock("l", { ttl: 0 }), /ttl/],
    [() => shop.lock("l", { shared: true, keep: 1 }), /exclusive/],
  ];
  for (const [mistake, cause] of mistakes) await assert.rejects(mistake(), cause);
  assert.equal(await redis.dbSize(), 0);
});

test("the client's key prefix applies, and its type mapping does not", async (t) => {
  const typeMapping = { [RESP_TYPES.NUMBER]: String, [RESP_TYPES.SIMPLE_STRING]: Buffer, [RESP_TYPES.MAP]: Map };
  const { shop, redis } = await start(t, { keyPrefix: "app:", commandOptions: { typeMapping } });
  const sale = shop.sale("s");
  const data = Buffer.from([0, 254]);
  await sale.create(1, { stream: "events" });
  await using lock = await shop.lock("l");
  assert.deepEqual(await sale.buy({ order: "o", data, lock }), { status: "OK", available: 0, taken: 1, order: "o" });
  assert.deepEqual((await redis.keys("*")).sort(), ["app:events", "app:l", "app:s"]);
  assert.deepEqual((await sale.order("o"))?.data, data);
  assert.equal((await sale.info())?.stream, "events");
  assert.equal((await shop.cart(["s"]).buy([1])).key, "s");

  const stop = new AbortController();
  const events: SaleEvent[] = [];
  await shop.consume("events", "g", (event) => (events.push(event), stop.abort()), { signal: stop.signal });
  assert.deepEqual(
    events.map((event) => [event.sale, event.data]),
    [["s", data]],
  );
  assert.equal(Number((await redis.xPending("events", "g")).pending), 0);
});

test("an aborted purchase says whether it may have been made", async (t) => {
  const { shop, redis } = await start(t);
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

  redis.destroy();
  await assert.rejects(sale.buy(), UnavailableError);
});

test("callers who buy in step share each batch", async (t) => {
  const { shop, redis } = await start(t);
  await shop.sale("s").create(2000);
  const caller = async () => {
    for (let round = 0; round < 10; round++) assert.equal((await shop.sale("s").buy()).status, "OK");
  };
  await Promise.all(Array.from({ length: 200 }, caller));
  assert.match(await redis.info("commandstats"), /cmdstat_seckill.batch:calls=10,/);
});
