// The commands of a sale, a cart and a counter.

import { randomUUID } from "node:crypto";
import {
  blob,
  identifier,
  integer,
  keyList,
  moment,
  nameList,
  settingList,
  text,
  whole,
  type Argument,
} from "./arguments.js";
import type { Link } from "./delivery/link.js";
import { ServerError } from "./errors.js";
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
  Holder,
  ImportedOrder,
  NewSettings,
  Order,
  OrderState,
  Purchase,
  RefundOptions,
  Restock,
  SaleInfo,
  SeatOptions,
  Settings,
  Settlement,
  Status,
  StockCount,
  Take,
  TakeOptions,
  Unit,
} from "./types.js";

const PAGE = "500";

type Bought = [status: Status, available: number, taken: number, names?: string[]];
/** As SECKILL.BATCH takes it, where empty means not given. */
type Line = [quantity: string, buyer: string, order: string, data: Argument];

/** A plain integer string. Making this object sends nothing. */
export class Counter {
  readonly #link: Link;
  readonly #name: string;
  readonly #key: string;
  readonly #within: number | undefined;

  /** Use `Seckill.counter`. */
  constructor(link: Link, key: string, within?: number) {
    this.#link = link;
    this.#name = key;
    this.#key = link.toKey(key);
    this.#within = within;
  }

  /** Gives a copy whose calls have this deadline in place of the library's. */
  within(deadline: number): Counter {
    return new Counter(this.#link, this.#name, whole("deadline", deadline, 1));
  }

  /** Takes all of `quantity` or none. It has no id, so a lost reply is `UnknownOutcomeError` and no resend. */
  async take(quantity = 1, { lock, signal }: TakeOptions = {}): Promise<Take> {
    const args = ["SECKILL.DECR", this.#key, integer("quantity", quantity, 1), ...guardOf(this.#link, lock)];
    const call = { key: this.#key, args, id: this.#name, within: this.#within, signal };
    const [status, available, taken] = await this.#link.call<Bought>({ ...call, resend: "unmade" });
    return { status, available, taken };
  }
}

/** One sale. Making this object sends nothing. */
export class Sale {
  readonly #link: Link;
  readonly #name: string;
  readonly #key: string;
  readonly #within: number | undefined;

  /** Use `Seckill.sale`. */
  constructor(link: Link, key: string, within?: number) {
    this.#link = link;
    this.#name = key;
    this.#key = link.toKey(key);
    this.#within = within;
  }

  /** Gives a copy whose calls have this deadline in place of the library's: `sale.within(500).buy()`. */
  within(deadline: number): Sale {
    return new Sale(this.#link, this.#name, whole("deadline", deadline, 1));
  }

  /** Creates the sale unless it exists, and tells whether it did. After a lost reply, it finds its own work. */
  async create(stock: number, settings: NewSettings = {}): Promise<boolean> {
    const args = [integer("stock", stock, 0), ...settingList(settings, this.#link.toKey)];
    return (await this.#write<number>("CREATE", args, this.#name)) === 1;
  }

  /** Changes the settings that are named. */
  async alter(settings: Settings): Promise<void> {
    await this.#write("ALTER", settingList(settings, this.#link.toKey), this.#name);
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

  /** Adds up to 4,096 codes, or one row of seats, once for each `id`. */
  async addUnits(names: readonly string[], { id }: { id: string }): Promise<Restock> {
    const args = [identifier("id", id), ...nameList("UNITS", names)];
    const [status, available, added] = await this.#write("ADDUNITS", args, id);
    return { status, available, added };
  }

  /** Makes an order what your database says it is, to repair a sale or to move one over. It sends no event. */
  async importOrder({
    order,
    state,
    quantity,
    buyer,
    deadline,
    ordered,
    data,
    pick,
  }: ImportedOrder): Promise<StockCount> {
    const args: Argument[] = [identifier("order", order), text("state", state), integer("quantity", quantity, 0)];
    if (buyer !== undefined) args.push("BUYER", identifier("buyer", buyer));
    if (deadline !== undefined) args.push("DEADLINE", moment("deadline", deadline));
    if (ordered !== undefined) args.push("ORDERED", integer("ordered", ordered, 0));
    if (data !== undefined) args.push("DATA", blob(data));
    const [status, available, shortfall] = await this.#write("IMPORT", [...args, ...nameList("PICK", pick)], order);
    return { status, available, shortfall };
  }

  /** Buys once for each order id. Concurrent purchases share a command. */
  async buy(options: BuyOptions = {}): Promise<Purchase> {
    const { quantity = options.pick?.length ?? 1, signal } = options;
    const own = [...guardOf(this.#link, options.lock), ...choiceOf(options)];
    const line = toLine(integer("quantity", quantity, 1), options);
    const order = line[2];
    const batch = [...holdOf(options), ...(options.queue ? ["QUEUE"] : [])];
    const [status, available, taken, names] = await (own.length > 0
      ? this.#write<Bought>("DECR", [line[0], ...named(line), ...batch, ...own], order, signal)
      : this.#link.call<Bought>({ key: this.#key, args: line, id: order, batch, within: this.#within, signal }));
    return names ? { status, available, taken, order, names } : { status, available, taken, order };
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
  async amend(order: string, delta: number, options: AmendOptions & SeatOptions): Promise<Amendment> {
    const args = [identifier("order", order), integer("delta", delta), identifier("id", options.id)];
    args.push(...nameList("DROP", options.drop), ...nameList("PICK", options.pick));
    const [status, quantity, units] = await this.#write("AMEND", [...args, ...restockOf(options)], order);
    return { status, quantity, units };
  }

  /** Describes the sale, if it exists. */
  async info(): Promise<SaleInfo | null> {
    const reply = await this.#read("INFO");
    const readers = { start: date, end: date, now: date, renews: date, paused: flag, stream: this.#link.fromKey };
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

  /** Lists the seats or codes, in the order in which they were added. */
  async *units(): AsyncGenerator<Unit, void> {
    let cursor = "0";
    do {
      const [next, page] = (await this.#read("UNITS", cursor, "COUNT", PAGE)) as [Raw, [Raw, Raw, Raw][]];
      yield* page.map(([name, state, order]) => fromMap<Unit>(["name", name, "state", state, "order", order]));
      cursor = String(next);
    } while (cursor !== "0");
  }

  /** Gives a bit for each seat, set if it is free, if the sale exists. The first seat is the highest bit. */
  async seatMap(): Promise<Buffer | null> {
    return (await this.#read("SEATMAP")) as Buffer | null;
  }

  async #settle(name: string, order: string, args: Argument[]): Promise<Settlement> {
    const [status, units] = await this.#write(name, [identifier("order", order), ...args], order);
    return { status, units };
  }

  #write<T = [Status, number, number]>(name: string, args: Argument[], id: string, signal?: AbortSignal): Promise<T> {
    return this.#link.call({
      key: this.#key,
      args: [`SECKILL.${name}`, this.#key, ...args],
      id,
      within: this.#within,
      signal,
    });
  }

  #read(name: string, ...args: Argument[]): Promise<Raw> {
    return this.#link.call({
      key: this.#key,
      args: [`SECKILL.${name}`, this.#key, ...args],
      binary: true,
      within: this.#within,
    });
  }
}

/** One order across several sales. Each call changes all of them or none. In a cluster they share a slot. */
export class Cart {
  readonly #link: Link;
  readonly #names: string[];
  readonly #keys: string[];
  readonly #within: number | undefined;

  /** Use `Seckill.cart`. */
  constructor(link: Link, keys: readonly string[], within?: number) {
    this.#link = link;
    this.#names = keyList(keys);
    this.#keys = this.#names.map(link.toKey);
    this.#within = within;
  }

  /** Gives a copy whose calls have this deadline in place of the library's. */
  within(deadline: number): Cart {
    return new Cart(this.#link, this.#names, whole("deadline", deadline, 1));
  }

  /** Buys a quantity from each sale, in the order of the keys. */
  async buy(quantities: readonly number[], options: CartBuyOptions = {}): Promise<CartPurchase> {
    const line = toLine("", options);
    const args = [...this.#each("quantity", quantities), ...named(line), ...holdOf(options), ...choiceOf(options)];
    const [outcome, units, names] = await this.#write<number>("MDECR", args, line[2], options.signal);
    return { ...outcome, units, order: line[2], ...(names && { names }) };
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
  ): Promise<[{ status: Status; key?: string }, T, names?: string[]]> {
    const keys = this.#keys;
    const command = { key: keys[0]!, args: [`SECKILL.${name}`, String(keys.length), ...keys, ...args] };
    const call = { ...command, id, within: this.#within, signal };
    const [status, key, last, names] = await this.#link.call<[Status, string | null, T, string[]?]>(call);
    return [key === null ? { status } : { status, key: this.#link.fromKey(key) }, last, names];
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

function guardOf(link: Link, lock: Holder | undefined): string[] {
  return lock ? ["LOCK", link.toKey(lock.key), identifier("the lock's token", lock.token)] : [];
}

function choiceOf({ pick, together }: CartBuyOptions): string[] {
  return [...nameList("PICK", pick), ...(together ? ["TOGETHER"] : [])];
}

function restockOf({ restock = true }: RefundOptions): string[] {
  return restock ? [] : ["NORESTOCK"];
}

function deadlineOf(deadline: number | null): { deadline?: Date } {
  return deadline === null ? {} : { deadline: date(deadline) };
}
