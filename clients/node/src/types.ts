// Options and results. Durations are milliseconds, and a field that is not set is left out.

export type Status =
  | "OK"
  | "QUEUED"
  | "SOLDOUT"
  | "LIMIT"
  | "FULL"
  | "NOTSTARTED"
  | "ENDED"
  | "PAUSED"
  | "NOTFOUND"
  | "NOTOWNER"
  | "CONFLICT"
  | "SOLD"
  | "CANCELLED"
  | "EXPIRED"
  | "REFUNDED"
  | "EXCEEDED"
  | "STALE"
  | "TAKEN";
export type SaleState = "notstarted" | "open" | "paused" | "ended";
export type OrderState = "queued" | "held" | "sold" | "cancelled" | "expired" | "refunded";

export interface SeckillOptions {
  /** How long a call is resent. 10 seconds by default. */
  deadline?: number;
  /** How many waiters queue in the server, each on a connection of its own. The rest poll. 16 by default. */
  waitingConnections?: number;
}

/** A sale's settings. `null` removes one. */
export interface Settings {
  limit?: number | null;
  start?: Date | null;
  end?: Date | null;
  hold?: number | null;
  retain?: number | null;
  late?: number | null;
  maxqueue?: number | null;
  stream?: string | null;
  paused?: boolean;
  draw?: boolean;
}

/** The settings of a new sale, of which these cannot be changed later. */
export interface NewSettings extends Settings {
  kind?: "seats" | "codes";
  /** How often `limit` renews, and a time at which a period begins. */
  period?: { length: number; from: Date };
}

/** A lock and the token that holds it. A `Lease` is one. */
export interface Holder {
  readonly key: string;
  readonly token: string;
}

export interface CartBuyOptions {
  buyer?: string;
  /** A purchase is made once for each order id. It is random unless it is given. */
  order?: string;
  /** Replaces the sale's own hold. 0 sells at once. */
  hold?: number;
  /** Up to 1,024 bytes of your own, kept with the order and its events. */
  data?: string | Uint8Array;
  /** The seats to buy, of a cart's first sale. */
  pick?: readonly string[];
  /** Asks for seats side by side. */
  together?: boolean;
  /** Gives up. A purchase that may have been sent rejects with `UnknownOutcomeError`. */
  signal?: AbortSignal;
}

export interface BuyOptions extends CartBuyOptions {
  /** By default 1, or as many as are picked. */
  quantity?: number;
  /** Joins the sale's queue if there are no units. */
  queue?: boolean;
  /** Buys only while this lock is held. */
  lock?: Holder;
}

export interface TakeOptions {
  /** Takes only while this lock is held. */
  lock?: Holder;
  /** Gives up. A call that may have been sent rejects with `UnknownOutcomeError`. */
  signal?: AbortSignal;
}

/** An order as your database has it. */
export interface ImportedOrder {
  order: string;
  state: Exclude<OrderState, "queued">;
  quantity: number;
  buyer?: string;
  /** A held order needs it. */
  deadline?: Date;
  ordered?: number;
  data?: string | Uint8Array;
  pick?: readonly string[];
}

export interface RefundOptions {
  /** With `false`, the units count as lost and do not go back on sale. */
  restock?: boolean;
}

export interface AmendOptions extends RefundOptions {
  /** An order takes each id once. */
  id: string;
}

export interface SeatOptions {
  /** The seats to give back and to take. The delta is then their difference, which may be 0. */
  drop?: readonly string[];
  pick?: readonly string[];
}

export interface LockOptions {
  /** The lease, which is renewed while the lock is held. 30 seconds by default. */
  ttl?: number;
  /** How long to wait before `LockBusyError`. 0 is one try, and the default is for ever. */
  wait?: number;
  /** Makes it a read lock. */
  shared?: boolean;
  /** Makes it a semaphore with this many holders. */
  permits?: number;
  /** Leaves an exclusive lock taken this long after its release. */
  keep?: number;
  /** Stops the renewals this long after the grant. The lock is lost when its last lease ends. */
  longest?: number;
  /** Ends the wait. It does nothing once the lock is granted. */
  signal?: AbortSignal;
}

export interface ConsumeOptions {
  /** The reader's name in the group, which no other may have. By default, the host's name and the process id. */
  consumer?: string;
  /** How long an event that failed, or whose worker died, waits before it comes again. A minute by default. */
  idle?: number;
  /** Removes the entries that every group has acknowledged. */
  trim?: boolean;
  /** An event that fails on this delivery, or a later one, is moved to the stream `deadLetters`. */
  tries?: number;
  deadLetters?: string;
  /** Stops the reader, after the event that it is handling. */
  signal?: AbortSignal;
  /** Hears of what the reader rides out: a handler's error, or a server that is away. It logs by default. */
  onError?: (error: unknown, event?: SaleEvent) => void;
}

export interface BatchOptions extends ConsumeOptions {
  /** The most events in a batch. It is 100 by default, and never more. */
  size?: number;
}

export interface Take {
  status: Status;
  available: number;
  taken: number;
}

export interface Purchase {
  status: Status;
  available: number;
  /** 0 for a repeat, which the library's own resend can be. Go by the status. */
  taken: number;
  order: string;
  /** The order's seats or codes, if the sale has them. */
  names?: string[];
}

export interface Settlement {
  status: Status;
  /** Units moved: 0 for a refusal or a repeat. */
  units: number;
}

export interface Amendment extends Settlement {
  /** The order's units now. */
  quantity: number;
}

export interface Extension {
  status: Status;
  deadline?: Date;
}

export interface Restock {
  status: Status;
  available: number;
  added: number;
}

export interface StockCount {
  status: Status;
  available: number;
  shortfall: number;
}

export interface CartOutcome extends Settlement {
  /** The sale that refused. */
  key?: string;
}

export interface CartPurchase extends CartOutcome {
  order: string;
  /** The order's seats or codes, if the first sale has them. */
  names?: string[];
}

export interface CartExtension extends Extension {
  /** The sale that refused. */
  key?: string;
}

export interface Stock {
  state: SaleState;
  available: number;
}

export interface SaleInfo extends Stock {
  type: "sale";
  stock: number;
  held: number;
  sold: number;
  orders: number;
  buyers: number;
  limit?: number;
  start?: Date;
  end?: Date;
  hold?: number;
  retain?: number;
  stream?: string;
  backlog: number;
  now: Date;
  paused: boolean;
  late?: number;
  lost: number;
  shortfall: number;
  version?: number;
  queue: number;
  queued: number;
  maxqueue?: number;
  commitment?: string;
  seed?: string;
  kind?: "seats" | "codes";
  period?: number;
  renews?: Date;
}

export interface Order {
  order: string;
  state: OrderState;
  buyer?: string;
  quantity: number;
  created: Date;
  deadline?: Date;
  data?: Buffer;
  ordered: number;
  late?: Date;
  position?: number;
  /** Its seats or codes. */
  units?: string[];
}

export interface Unit {
  /** A code that was never sold has none. */
  name?: string;
  state: "free" | "held" | "sold" | "lost";
  order?: string;
}

export interface Buyer {
  held: number;
  sold: number;
  queued: number;
  /** The newest 100 at most, newest first. */
  orders: Order[];
}

export interface LockInfo {
  type: "lock";
  token?: string;
  fence: number;
  ttl?: number;
  entries: number;
  watchdog?: number;
  waiters: number;
  mode: "exclusive" | "shared";
  holders: number;
}

export interface SaleEvent {
  stream: string;
  /** The stream entry's id. After a failover, an event can come again under another. */
  entry: string;
  /** How often the event has come, counting this time. */
  deliveries: number;
  type: OrderState | "extended" | "amended";
  sale: string;
  order?: string;
  buyer?: string;
  quantity: number;
  at: Date;
  deadline?: Date;
  data?: Buffer;
  delta?: number;
  /** The amendment's id. */
  id?: string;
  norestock: boolean;
  /** The order's state until this event. */
  from?: OrderState;
  /** The order's seats or codes. */
  units?: string[];
}
