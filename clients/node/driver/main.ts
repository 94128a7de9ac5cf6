// The conformance driver.

import { createInterface } from "node:readline";
import { LockBusyError, Seckill, type ImportedOrder, type NewSettings, type SaleEvent } from "../src/index.js";
import { connect, type UsersClient } from "./clients.js";
import { Conversation, type Request } from "./protocol.js";

interface Library {
  user: UsersClient;
  shop: Seckill;
}

const libraries = new Map<string, Library>();
const running = new Map<number, Conversation>();

async function perform(request: Request, conversation: Conversation): Promise<unknown> {
  if (request.op === "connect") {
    const user = await connect(request);
    return void libraries.set(request.client, { user, shop: new Seckill(user.client, { deadline: request.deadline }) });
  }
  const library = libraries.get(request.client)!;
  const { shop } = library;
  const { order, id } = request;
  const { signal } = conversation;
  const restock = !request.norestock;
  const timed = <T extends { within(ms: number): T }>(it: T): T => (request.within ? it.within(request.within) : it);
  const sale = () => timed(shop.sale(request.key));
  const cart = () => timed(shop.cart(request.keys));
  const ops: Record<string, () => Promise<unknown>> = {
    close: () => shop.close().then(() => library.user.destroy()),
    create: () => sale().create(request.stock, settings(request)),
    alter: () => sale().alter(settings(request)),
    restock: () => sale().restock(request.delta, { id }),
    setstock: () => sale().setStock(request.total, request),
    buy: () => sale().buy({ ...request, signal }),
    confirm: () => sale().confirm(order),
    cancel: () => sale().cancel(order),
    refund: () => sale().refund(order, { restock }),
    extend: () => sale().extend(order, request.ms),
    amend: () => sale().amend(order, request.delta, { ...request, restock }),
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
    take: () => timed(shop.counter(request.key)).take(request.quantity, { signal }),
    addunits: () => sale().addUnits(request.names, { id }),
    units: () => collect(sale().units()),
    seatmap: async () => (await sale().seatMap())?.toString("hex"),
    import: () =>
      sale().importOrder({
        ...request,
        deadline: request.deadline ? new Date(request.deadline) : undefined,
      } as ImportedOrder),
    recover: () => shop.recover(request.key),
    unlock: () => shop.unlock(request.keys, request),
    renew: () => shop.renew(request.keys, request),
    read: () => read(shop, request, conversation),
    load: () => load(library, request),
  };
  return ops[request.op]!();
}

function settings(request: Request): NewSettings {
  const native = ([name, value]: [string, unknown]): [string, unknown] => {
    if (value === 0 || value === "") return [name, null];
    if (name === "period") {
      const { ms, from } = value as { ms: number; from: number };
      return [name, { length: ms, from: new Date(from) }];
    }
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
  const { keys, ttl, wait, keep, longest, shared } = request;
  const mode = shared === 0 ? { shared: true } : { permits: shared };
  try {
    await using lease = await shop.lock(keys, { ttl, wait, keep, longest, ...mode, signal: conversation.signal });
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

function read(shop: Seckill, request: Request, conversation: Conversation): Promise<void> {
  const { streams, group, batch: size, dead: deadLetters } = request;
  const fields = (event: SaleEvent) => ({ event: event.type, ...event });
  const report = (error: unknown) => conversation.write({ note: "trouble", message: String(error) });
  const options = {
    ...request,
    deadLetters,
    signal: conversation.signal,
    onError: request.report ? report : undefined,
  };

  async function handle(note: object): Promise<void> {
    conversation.write(note);
    if ((await conversation.word()) !== "done") throw new Error("told to fail");
  }

  if (size === undefined)
    return shop.consume(streams, group, (it) => handle({ note: "event", ...fields(it) }), options);
  const handler = (events: SaleEvent[]) => handle({ note: "events", events: events.map(fields) });
  return shop.consumeBatches(streams, group, handler, { ...options, size });
}

async function load({ shop, user }: Library, request: Request): Promise<number> {
  const { keys, scripts, prefix } = request;
  const until = performance.now() + request.ms;
  let total = 0;

  function expectOk(status: unknown): void {
    if (status !== "OK") throw new Error(`a call answered ${String(status)}`);
  }

  async function caller(number: number): Promise<void> {
    const key = keys[number % keys.length]!;
    const sale = shop.sale(key);
    for (let count = 0; performance.now() < until; count++, total++) {
      const name = `${prefix}-${number}-${count}`;
      if (scripts) {
        for (const sha of scripts) expectOk(((await user.runScript(sha, key, name)) as unknown[])[0]);
      } else {
        expectOk((await sale.buy({ buyer: name, order: name })).status);
        expectOk((await sale.confirm(name)).status);
      }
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
