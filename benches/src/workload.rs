//! Each piece of work and each way of doing it: the data it needs, its commands and the totals it must leave.

use std::ops::Range;

use clap::ValueEnum;
use harness::Client;

use crate::sale::{batch_of, buyer, order, purchase, purchase_from, sale_total, split};
use crate::wire::{Batch, Request, batches};

/// More than any run sells, and of a size that a shop might have.
pub const STOCK: usize = 100_000_000;
pub const TAKEN: &str = "*3\r\n$2\r\nOK\r\n";
pub const QUEUED: &str = "*3\r\n$6\r\nQUEUED\r\n";
const SOLD_OUT: &str = "*3\r\n$7\r\nSOLDOUT\r\n";
pub const GRANTED: &str = "*2\r\n";
pub const RELEASED: &str = ":1\r\n";

/// Deep enough that system calls are a small part of a command's cost.
pub const PIPELINE_DEPTH: usize = 1000;
pub const BATCH_SIZES: [usize; 4] = [1, 8, 64, 1024];
const SOLD_OUT_STOCK: usize = 1000;
const LOCK_NAMES: usize = 100;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Work {
    Counter,
    Purchase,
    SoldOut,
    Stream,
    Lock,
}

impl Work {
    pub fn label(self) -> &'static str {
        match self {
            Self::Counter => "take from a counter",
            Self::Purchase => "purchase",
            Self::SoldOut => "purchase, sold out",
            Self::Stream => "purchase with a stream entry",
            Self::Lock => "lock or unlock",
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Way {
    Module,
    Lua,
    Decrby,
    Increx,
    Empty,
    Delex,
}

impl Way {
    pub fn label(self) -> &'static str {
        match self {
            Self::Module => "seckill",
            Self::Lua => "Lua",
            Self::Decrby => "DECRBY",
            Self::Increx => "INCREX LBOUND 0",
            Self::Empty => "an empty command",
            Self::Delex => "SET NX and DELEX",
        }
    }
}

/// The SHAs of the Lua rivals.
struct Scripts {
    counter: String,
    purchase: String,
    sold_out: String,
    batch: String,
    lock: String,
    unlock: String,
}

impl Scripts {
    fn load(client: &mut Client) -> Self {
        let mut load = |source| client.call_args(&["SCRIPT", "LOAD", source]).text();
        Self {
            counter: load(include_str!("../lua/counter.lua")),
            purchase: load(include_str!("../lua/purchase.lua")),
            sold_out: load(include_str!("../lua/sold-out.lua")),
            batch: load(include_str!("../lua/batch.lua")),
            lock: load(include_str!("../lua/lock.lua")),
            unlock: load(include_str!("../lua/unlock.lua")),
        }
    }
}

pub struct Workload {
    pub work: Work,
    pub way: Way,
    /// How many purchases go in one command, if they go in batches.
    batch: Option<usize>,
    scripts: Scripts,
}

impl Workload {
    /// `None` if the work cannot be done that way, or not on this server.
    pub fn new(client: &mut Client, work: Work, way: Way, batch: Option<usize>) -> Option<Self> {
        let mut server_has = |command| !client.call(format!("COMMAND INFO {command}"))[0].is_nil();
        let is_possible = match way {
            Way::Module | Way::Lua => true,
            _ if batch.is_some() => false,
            Way::Decrby => work == Work::Counter,
            Way::Increx => work == Work::Counter && server_has("INCREX"),
            Way::Empty => work == Work::SoldOut,
            Way::Delex => work == Work::Lock && server_has("DELEX"),
        };
        is_possible.then(|| Self { work, way, batch, scripts: Scripts::load(client) })
    }

    /// Empties the server and makes what the work starts from.
    pub fn prepare(&self, client: &mut Client) {
        assert_eq!(client.call("FLUSHALL SYNC"), "OK");
        let stock = if self.work == Work::SoldOut { SOLD_OUT_STOCK } else { STOCK };
        let creation = match (self.work, self.way) {
            (Work::Lock, _) => return,
            (Work::Counter, _) => format!("SET counter {stock}"),
            (_, Way::Lua) => format!("HSET sale available {stock} limit 1"),
            (Work::Stream, _) => format!("SECKILL.CREATE sale {stock} LIMIT 1 STREAM events"),
            _ => format!("SECKILL.CREATE sale {stock} LIMIT 1"),
        };
        client.call(creation);
        if self.work == Work::SoldOut {
            client.pipeline((STOCK..STOCK + stock).map(|winner| self.purchase("sale", winner)));
        }
    }

    /// The range counts commands, or the purchases in them if they are batches.
    pub fn pipelined(&self, steps: Range<usize>) -> impl Iterator<Item = Batch> {
        let size = self.batch.unwrap_or(1);
        let request = |steps: Range<usize>| {
            if self.batch.is_some() { self.batch(steps) } else { self.request(steps.start) }
        };
        batches(split(steps, size).map(request), PIPELINE_DEPTH.div_ceil(size))
    }

    fn batch(&self, purchases: Range<usize>) -> Request {
        let line = if self.way == Way::Lua {
            let line = format!("EVALSHA {} {}", self.scripts.batch, self.script_keys("sale"));
            purchases.fold(line, |line, index| line + " " + &script_arguments(index))
        } else {
            batch_of("sale", 1, purchases)
        };
        (line, if self.work == Work::SoldOut { SOLD_OUT } else { TAKEN })
    }

    pub fn request(&self, index: usize) -> Request {
        match (self.work, self.way) {
            (Work::Counter, _) => self.take_from_counter(),
            (Work::Lock, _) if index.is_multiple_of(2) => self.lock(index / 2),
            (Work::Lock, _) => self.unlock(index / 2),
            (_, Way::Empty) => (purchase(index).replacen("SECKILL.DECR", "BENCH.EMPTY", 1), ":0\r\n"),
            (Work::SoldOut, Way::Lua) => {
                (format!("EVALSHA {} 1 sale {}", self.scripts.sold_out, script_arguments(index)), SOLD_OUT)
            }
            (Work::SoldOut, _) => (purchase(index), SOLD_OUT),
            (Work::Purchase | Work::Stream, _) => (self.purchase("sale", index), TAKEN),
        }
    }

    fn take_from_counter(&self) -> Request {
        match self.way {
            Way::Lua => (format!("EVALSHA {} 1 counter 1", self.scripts.counter), TAKEN),
            Way::Decrby => ("DECRBY counter 1".into(), ":"),
            Way::Increx => ("INCREX counter BYINT -1 LBOUND 0".into(), "*2\r\n:"),
            _ => ("SECKILL.DECR counter 1".into(), TAKEN),
        }
    }

    pub fn purchase(&self, sale: &str, index: usize) -> String {
        match self.way {
            Way::Lua => format!(
                "EVALSHA {} {} {}",
                self.scripts.purchase,
                self.script_keys(sale),
                script_arguments(index)
            ),
            _ => purchase_from(sale, index),
        }
    }

    fn script_keys(&self, sale: &str) -> String {
        if self.work == Work::Stream { format!("2 {sale} events") } else { format!("1 {sale}") }
    }

    fn lock(&self, turn: usize) -> Request {
        let (key, token) = lock_and_token(turn);
        match self.way {
            Way::Lua => (format!("EVALSHA {} 2 {key} fence:{key} 30000 {token}", self.scripts.lock), GRANTED),
            Way::Delex => (format!("SET {key} {token} NX PX 30000"), "+OK\r\n"),
            _ => (format!("SECKILL.LOCK {key} 30000 TOKEN {token}"), GRANTED),
        }
    }

    fn unlock(&self, turn: usize) -> Request {
        let (key, token) = lock_and_token(turn);
        let line = match self.way {
            Way::Lua => format!("EVALSHA {} 1 {key} {token}", self.scripts.unlock),
            Way::Delex => format!("DELEX {key} IFEQ {token}"),
            _ => format!("SECKILL.UNLOCK {key} {token}"),
        };
        (line, RELEASED)
    }

    /// Checks what that many requests, since `prepare`, must have left.
    pub fn verify(&self, client: &mut Client, requests: usize) {
        match (self.work, self.way) {
            (Work::Counter, _) => assert_eq!(client.call("GET counter"), (STOCK - requests).to_string()),
            (Work::Lock, _) => assert_eq!(client.call("KEYS lock:*"), "[]"),
            (Work::SoldOut, _) => self.verify_sale(client, SOLD_OUT_STOCK, 0),
            (Work::Purchase | Work::Stream, _) => self.verify_sale(client, requests, STOCK - requests),
        }
        if self.work == Work::Stream {
            assert_eq!(client.call("XLEN events"), requests.to_string());
        }
    }

    fn verify_sale(&self, client: &mut Client, orders: usize, available: usize) {
        if self.way == Way::Lua {
            assert_eq!(client.call("HGET sale available"), available.to_string());
            // A field for each order and for each buyer, the stock and the limit.
            assert_eq!(client.call("HLEN sale"), (2 * orders + 2).to_string());
        } else {
            let totals = ["available", "orders", "buyers"].map(|field| sale_total(client, field));
            assert_eq!(totals, [available, orders, orders]);
        }
    }
}

fn script_arguments(index: usize) -> String {
    format!("1 {} {}", buyer(index), order(index))
}

/// The token is as long as a UUID.
fn lock_and_token(turn: usize) -> (String, String) {
    (format!("lock:{}", turn % LOCK_NAMES), format!("token-{turn:030}"))
}
