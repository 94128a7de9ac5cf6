// The conformance driver.

import { createInterface } from "node:readline";
import { createClient, createCluster, createSentinel } from "redis";
import { LockBusyError, Seckill, type SaleEvent, type Settings } from "../src/index.js";
import { Conversation, type Request } from "./protocol.js";

type Library = Awaited<ReturnType<typeof connect>>;

const libraries = new Map<string, Library>();
const running = new Map<number, Conversation>();

async function connect({ topology, port, resp: RESP, deadline }: Request) {
  const socket = { host: "127.0.0.1", port };
  const single = topology === "single" ? createClient({ socket, RESP }) : undefined;
  const client =
    single ??
    (topology === "cluster"
      ? createCluster({ rootNodes: [{ socket }], RESP })
      : createSentinel({ name: "shop", sentinelRootNodes: [socket], RESP }));
  (client as NodeJS.EventEmitter).on("error", (error) => console.error(String(error)));
  await client.connect();
  return { single, client, shop: new Seckill(client, { deadline }) };
}

async function perform(request: Request, conversation: Conversation): Promise<unknown> {
  if (request.op === "connect") return void libraries.set(request.client, await connect(request));
  const library = libraries.get(request.client)!;
  const { shop } = library;
  const { order, id } = request;
  const { signal } = conversation;
  const restock = !request.norestock;
  const sale = () => shop.sale(request.key);
  const cart = () => shop.cart(request.keys);
  const ops: Record<string, () => Promise<unknown>> = {
    close: () => shop.close().then(() => library.client.destroy()),
    create: () => sale().create(request.stock, settings(request)),
    alter: () => sale().alter(settings(request)),
    restock: () => sale().restock(request.delta, { id }),
    setstock: () => sale().setStock(request.total, request),
    buy: () => sale().buy({ ...request, signal }),
    confirm: () => sale().confirm(order),
    cancel: () => sale().cancel(order),
    refund: () => sale().refund(order, { restock }),
    extend: () => sale().extend(order, request.ms),
    amend: () => sale().amend(order, request.delta, { id, restock }),
    mbuy: () => cart().buy(request.quantities, { ...request, signal }),
    mconfirm: () => cart().confirm(order),
    mcancel: () => cart().cancel(order),
    mrefund: () => cart().refund(order, { restock }),
    mextend: () => cart().extend(order, request.ms),
    mamend: () => cart().amend(order, request.deltas, { id, restock }),
    stock: () => shop.stock(request.keys),
    info: () => sale().info(),
    order: () => sale().order(order),
    buyer: () => sale().buyer(request.buyer),
    orders: () => collect(sale().orders(request.state)),
    lock: () => hold(shop, request, conversation),
    lockinfo: () => shop.lockInfo(request.key),
    read: () =>
      shop.consume(request.stream, request.group, (event) => handle(event, conversation), { ...request, signal }),
    load: () => load(library, request),
  };
  return ops[request.op]!();
}

function settings(request: Request): Settings {
  const native = ([name, value]: [string, number | string | boolean]): [string, unknown] => {
    if (value === 0 || value === "") return [name, null];
    return [name, name === "start" || name === "end" ? new Date(Number(value)) : value];
  };
  return Object.fromEntries(Object.entries(request.settings).map(native));
}

async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

async function hold(shop: Seckill, request: Request, conversation: Conversation): Promise<boolean> {
  const { keys, ttl, wait, keep, shared } = request;
  const mode = shared === 0 ? { shared: true } : { permits: shared };
  try {
    await using lease = await shop.lock(keys, { ttl, wait, keep, ...mode, signal: conversation.signal });
    lease.signal.addEventListener("abort", () => conversation.tell("lost"));
    conversation.write({ note: "held", token: lease.token, fence: lease.fence });
    while ((await conversation.word()) === "reenter") {
      const inner = await lease.reenter();
      await inner.release();
      conversation.write({ note: "reentered", fence: inner.fence });
    }
  } catch (error) {
    if (error instanceof LockBusyError) return false;
    throw error;
  }
  conversation.signal.throwIfAborted();
  return true;
}

async function handle(event: SaleEvent, conversation: Conversation): Promise<void> {
  conversation.write({ note: "event", event: event.type, ...event });
  if ((await conversation.word()) !== "done") throw new Error("told to fail");
}

async function load({ shop, single }: Library, request: Request): Promise<number> {
  const { key, sha, replicas, prefix } = request;
  const sale = shop.sale(key);
  const until = performance.now() + request.ms;
  let total = 0;

  async function byLua(name: string, sha: string): Promise<unknown> {
    const buying = single!.evalSha(sha, { keys: [key], arguments: ["1", name, name] });
    const reply =
      replicas === undefined ? await buying : (await Promise.all([buying, single!.wait(replicas, 1000)]))[0];
    return (reply as unknown[])[0];
  }

  async function caller(number: number): Promise<void> {
    for (let count = 0; performance.now() < until; count++, total++) {
      const name = `${prefix}-${number}-${count}`;
      const status = sha ? await byLua(name, sha) : (await sale.buy({ buyer: name, order: name })).status;
      if (status !== "OK") throw new Error(`a purchase answered ${String(status)}`);
    }
  }

  await Promise.all(Array.from({ length: request.callers }, (_, number) => caller(number)));
  return total;
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line) as Request;
  if (request.tell !== undefined) {
    running.get(request.seq)?.tell(request.tell);
    continue;
  }
  const conversation = new Conversation(request.seq);
  running.set(request.seq, conversation);
  void perform(request, conversation)
    .then(
      (ok) => conversation.write({ ok: ok ?? null }),
      (error) => conversation.fail(error),
    )
    .finally(() => running.delete(request.seq));
}
process.exit();
