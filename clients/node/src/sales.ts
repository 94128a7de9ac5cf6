// The commands of a sale and of a cart.

import { randomUUID } from "node:crypto";
import { blob, identifier, integer, keyList, settingList, text, type Argument } from "./arguments.js";
import { ServerError } from "./errors.js";
import type { Link } from "./link.js";
import { toPurchase, type Bought, type Lane, type Line, type Merger } from "./merge.js";
import { date, flag, fromMap, toOrder, type Raw } from "./replies.js";
import type {
  Amendment,
  AmendOptions,
  Buyer,
  BuyOptions,
  CartBuyOptions,
  CartExtension,
  CartOutcome,
  CartPurchase,
  Extension,
  Order,
  OrderState,
  Purchase,
  RefundOptions,
  Restock,
  SaleInfo,
  Settings,
  Settlement,
  Status,
  StockCount,
} from "./types.js";

const PAGE = "500";

/** One sale. Making this object sends nothing. */
export class Sale {
  readonly #link: Link;
  readonly #merger: Merger;
  readonly #name: string;
  readonly #key: string;
  readonly #plainLane: Lane;

  /** Use `Seckill.sale`. */
  constructor(link: Link, merger: Merger, key: string) {
    this.#link = link;
    this.#merger = merger;
    this.#name = key;
    this.#key = link.transport.toKey(key);
    this.#plainLane = this.#lane([]);
  }

  /** Creates the sale unless it exists, and tells whether it did. After a lost reply, it finds its own work. */
  async create(stock: number, settings: Settings = {}): Promise<boolean> {
    const args = [integer("stock", stock, 0), ...settingList(settings, this.#link.transport.toKey)];
    return (await this.#write<number>("CREATE", args, this.#name)) === 1;
  }

  /** Changes the settings that are named. */
  async alter(settings: Settings): Promise<void> {
    await this.#write("ALTER", settingList(settings, this.#link.transport.toKey), this.#name);
  }

  /** Adds units, or withdraws them, once for each `id`. */
  async restock(delta: number, { id }: { id: string }): Promise<Restock> {
    const [status, available, added] = await this.#write(
      "RESTOCK",
      [integer("delta", delta), identifier("id", id)],
      id,
    );
    return { status, available, added };
  }

  /** Sets all that the sale has had to sell, sold units included. `version` must rise. */
  async setStock(total: number, { version }: { version: number }): Promise<StockCount> {
    const args = [integer("total", total, 0), integer("version", version, 1)];
    const [status, available, shortfall] = await this.#write("SETSTOCK", args, String(version));
    return { status, available, shortfall };
  }

  /** Buys once for each order id. Concurrent purchases share a command. */
  async buy(options: BuyOptions = {}): Promise<Purchase> {
    const { quantity = 1, lock, signal } = options;
    const line = toLine(integer("quantity", quantity, 1), options);
    const shared = [...holdOf(options), ...(options.queue ? ["QUEUE"] : [])];
    if (!lock) return await this.#merger.buy(shared.length > 0 ? this.#lane(shared) : this.#plainLane, line, signal);
    const holder = ["LOCK", this.#link.transport.toKey(lock.key), identifier("the lock's token", lock.token)];
    const args = [line[0], ...named(line), ...shared, ...holder];
    return toPurchase(await this.#write<Bought>("DECR", args, line[2], signal), line[2]);
  }

  /** Turns a held order into a sold one. */
  async confirm(order: string): Promise<Settlement> {
    return this.#settle("CONFIRM", order, []);
  }

  /** Cancels a held or queued order. It never undoes a sold one. */
  async cancel(order: string): Promise<Settlement> {
    return this.#settle("CANCEL", order, []);
  }

  /** Refunds the whole order. */
  async refund(order: string, options: RefundOptions = {}): Promise<Settlement> {
    return this.#settle("REFUND", order, restockOf(options));
  }

  /** Keeps the order held for at least `hold` from now. */
  async extend(order: string, hold: number): Promise<Extension> {
    const args = [identifier("order", order), integer("hold", hold, 1)];
    const [status, deadline] = await this.#write<[Status, number | null]>("EXTEND", args, order);
    return { status, ...deadlineOf(deadline) };
  }

  /** Changes the order's quantity: an edit while it is held, and a partial refund once it is sold. */
  async amend(order: string, delta: number, options: AmendOptions): Promise<Amendment> {
    const args = [identifier("order", order), integer("delta", delta), identifier("id", options.id)];
    const [status, quantity, units] = await this.#write("AMEND", [...args, ...restockOf(options)], order);
    return { status, quantity, units };
  }

  /** Describes the sale, if it exists. */
  async info(): Promise<SaleInfo | null> {
    const reply = await this.#read("INFO");
    const readers = { start: date, end: date, now: date, paused: flag, stream: this.#link.transport.fromKey };
    return reply === null ? null : ofType("sale", fromMap<SaleInfo>(reply, readers));
  }

  /** Describes an order, if the sale knows it. */
  async order(order: string): Promise<Order | null> {
    const reply = await this.#read("ORDER", identifier("order", order));
    return reply === null ? null : toOrder(reply);
  }

  /** Gives a buyer's units and newest orders, if the sale knows them. */
  async buyer(buyer: string): Promise<Buyer | null> {
    const reply = await this.#read("BUYER", identifier("buyer", buyer));
    return reply === null ? null : fromMap<Buyer>(reply, { orders: (raw) => (raw as Raw[]).map(toOrder) });
  }

  /** Lists the orders, oldest first. */
  async *orders(state?: OrderState): AsyncGenerator<Order, void> {
    const only = state === undefined ? [] : ["STATE", text("state", state)];
    let cursor = "0";
    do {
      const [next, page] = (await this.#read("SCAN", cursor, "COUNT", PAGE, ...only)) as [Raw, Raw[]];
      yield* page.map(toOrder);
      cursor = String(next);
    } while (cursor !== "0");
  }

  #lane(options: string[]): Lane {
    return { name: `${options.join(" ")}:${this.#key}`, key: this.#key, options };
  }

  async #settle(name: string, order: string, args: Argument[]): Promise<Settlement> {
    const [status, units] = await this.#write(name, [identifier("order", order), ...args], order);
    return { status, units };
  }

  #write<T = [Status, number, number]>(name: string, args: Argument[], id: string, signal?: AbortSignal): Promise<T> {
    return this.#link.call({ key: this.#key, args: [`SECKILL.${name}`, this.#key, ...args] }, id, signal);
  }

  #read(name: string, ...args: Argument[]): Promise<Raw> {
    return this.#link.call({ key: this.#key, args: [`SECKILL.${name}`, this.#key, ...args], binary: true });
  }
}

/** One order across several sales. Each call changes all of them or none. In a cluster they share a slot. */
export class Cart {
  readonly #link: Link;
  readonly #keys: string[];

  /** Use `Seckill.cart`. */
  constructor(link: Link, keys: readonly string[]) {
    this.#link = link;
    this.#keys = keyList(keys).map(link.transport.toKey);
  }

  /** Buys a quantity from each sale, in the order of the keys. */
  async buy(quantities: readonly number[], options: CartBuyOptions = {}): Promise<CartPurchase> {
    const line = toLine("", options);
    const args = [...this.#each("quantity", quantities), ...named(line), ...holdOf(options)];
    const [outcome, units] = await this.#write<number>("MDECR", args, line[2], options.signal);
    return { ...outcome, units, order: line[2] };
  }

  /** Turns every held line into a sold one. */
  async confirm(order: string): Promise<CartOutcome> {
    return this.#settle("MCONFIRM", order, []);
  }

  /** Cancels every line, unless one is sold. */
  async cancel(order: string): Promise<CartOutcome> {
    return this.#settle("MCANCEL", order, []);
  }

  /** Refunds every line. */
  async refund(order: string, options: RefundOptions = {}): Promise<CartOutcome> {
    return this.#settle("MREFUND", order, restockOf(options));
  }

  /** Keeps every line held for at least `hold` from now, and gives the earliest deadline. */
  async extend(order: string, hold: number): Promise<CartExtension> {
    const args = [identifier("order", order), integer("hold", hold, 1)];
    const [outcome, deadline] = await this.#write<number | null>("MEXTEND", args, order);
    return { ...outcome, ...deadlineOf(deadline) };
  }

  /** Changes each line's quantity by its delta. */
  async amend(order: string, deltas: readonly number[], options: AmendOptions): Promise<CartOutcome> {
    const args = [...this.#each("delta", deltas), identifier("id", options.id), ...restockOf(options)];
    return this.#settle("MAMEND", order, args);
  }

  #each(name: string, numbers: readonly number[]): string[] {
    if (numbers.length !== this.#keys.length) {
      throw new RangeError(`give a ${name} for each of the ${this.#keys.length} keys, not ${numbers.length}`);
    }
    return numbers.map((number) => integer(name, number));
  }

  async #settle(name: string, order: string, args: Argument[]): Promise<CartOutcome> {
    const [outcome, units] = await this.#write<number>(name, [identifier("order", order), ...args], order);
    return { ...outcome, units };
  }

  async #write<T>(
    name: string,
    args: Argument[],
    id: string,
    signal?: AbortSignal,
  ): Promise<[{ status: Status; key?: string }, T]> {
    const keys = this.#keys;
    const command = { key: keys[0]!, args: [`SECKILL.${name}`, String(keys.length), ...keys, ...args] };
    const [status, key, last] = await this.#link.call<[Status, string | null, T]>(command, id, signal);
    return [key === null ? { status } : { status, key: this.#link.transport.fromKey(key) }, last];
  }
}

/** SECKILL.INFO describes both sales and locks. */
export function ofType<T extends { type: string }>(type: T["type"], info: T): T {
  if (info.type !== type) throw new ServerError(`WRONGTYPE the key is not a ${type}`);
  return info;
}

function toLine(quantity: string, { buyer, order = randomUUID(), data }: CartBuyOptions): Line {
  return [
    quantity,
    buyer === undefined ? "" : identifier("buyer", buyer),
    identifier("order", order),
    data === undefined ? "" : blob(data),
  ];
}

function named([, buyer, order, data]: Line): Argument[] {
  return [...(buyer ? ["BUYER", buyer] : []), "ORDER", order, ...(data ? ["DATA", data] : [])];
}

function holdOf({ hold }: CartBuyOptions): string[] {
  return hold === undefined ? [] : ["HOLD", integer("hold", hold, 0)];
}

function restockOf({ restock = true }: RefundOptions): string[] {
  return restock ? [] : ["NORESTOCK"];
}

function deadlineOf(deadline: number | null): { deadline?: Date } {
  return deadline === null ? {} : { deadline: date(deadline) };
}
