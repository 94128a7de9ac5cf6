import assert from "node:assert/strict";
import { LockBusyError, LockLostError, UnavailableError } from "../src/index.js";
import { test, waitUntil } from "./server.js";

test("a blocked event loop cannot hide the end of a lease, which is thrown once", async ({ shop }) => {
  await assert.rejects(async () => {
    await using lease = await shop.lock("l", { ttl: 2000 });
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2000);
    lease.check();
    assert.fail("the lease passed its check");
  }, LockLostError);
});

test("the last lease to be released frees the lock", async ({ shop }) => {
  const outer = await shop.lock("l");
  const inner = await outer.reenter();
  await outer.release();
  await outer.release();
  await assert.rejects(shop.lock("l", { wait: 100 }), LockBusyError);
  await inner.release();
  await waitUntil(async () => (await shop.lockInfo("l")) === null);
  await assert.rejects(inner.reenter(), /released/);
  assert.equal(inner.signal.aborted, false);
});

test("a lease longer than any timer stays held", async ({ shop, redis }) => {
  await using lease = await shop.lock("l", { ttl: 2 ** 34 });
  await assert.rejects(shop.lock("l", { wait: 100 }), LockBusyError);
  lease.check();
  assert.doesNotMatch(await redis.info("commandstats"), /seckill.renew/);
});

test("closing tells holders and waiters, and leaves a busy holder's lock to expire", async ({ shop, redis }) => {
  const lease = await shop.lock("l", { ttl: 600_000 });
  const waiter = assert.rejects(shop.lock("l"), UnavailableError);
  await waitUntil(async () => (await shop.lockInfo("l"))?.waiters === 1);
  await shop.close();
  await waiter;
  assert(lease.signal.reason instanceof LockLostError);
  assert.equal(await redis.exists("l"), 1);
  await waitUntil(async () => (await redis.clientList()).length === 2);
});
