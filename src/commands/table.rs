//! Every command, described once.

use std::ffi::CStr;

use super::{apply, cart, locks, looking, purchase, sales};
use crate::runtime::APPLY;
use crate::server::ArgKind::{Block, Flag, Integer, Key, OneOf, String};
use crate::server::{Arg, ArgKind, Command, Ctx, Entry, Error, Handler, Keys, Mode, Str};

macro_rules! entry {
    ($handler:expr) => {{
        struct This;
        impl Handler for This {
            fn handle(ctx: &Ctx, args: &[Str]) -> Result<(), Error> {
                $handler(ctx, args)
            }
        }
        Entry::of::<This>()
    }};
}

const fn option(keyword: &'static CStr, name: &'static CStr, kind: ArgKind) -> Arg {
    Arg::new(name, kind).after(keyword).optional()
}

const KEY: Arg = Arg::new(c"key", Key);
const TTL: Arg = Arg::new(c"ttl", Integer);
const TOKEN: Arg = Arg::new(c"token", String);
const ORDER: Arg = Arg::new(c"order", String);
const ID: Arg = Arg::new(c"id", String);
const QUANTITY: Arg = Arg::new(c"quantity", Integer);

const WITH_WATCHDOG: Arg = option(c"WATCHDOG", c"max-ms", Integer);
const WITH_ENTRY: Arg = option(c"ENTRY", c"name", String);
const WITH_BUYER: Arg = option(c"BUYER", c"buyer", String);
const WITH_ORDER: Arg = option(c"ORDER", c"order", String);
const WITH_HOLD: Arg = option(c"HOLD", c"hold-ms", Integer);

const WITH_LIMIT: Arg = option(c"LIMIT", c"limit", Integer);
const WITH_START: Arg = option(c"START", c"start-time", String);
const WITH_END: Arg = option(c"END", c"end-time", String);
const WITH_RETAIN: Arg = option(c"RETAIN", c"retain-ms", Integer);
const WITH_STREAM: Arg = option(c"STREAM", c"stream-key", String);
const WITH_PAUSE: Arg = Arg::new(
    c"state",
    OneOf(&[Arg::new(c"pause", Flag).after(c"PAUSE"), Arg::new(c"resume", Flag).after(c"RESUME")]),
)
.optional();

/// What most commands have in common. Each row names its own name, summary, arity, arguments and entry.
const USUAL: Command = Command {
    name: c"",
    summary: c"",
    complexity: c"O(1)",
    since: c"0.1.0",
    arity: 0,
    mode: Mode::Write,
    is_fast: true,
    keys: Keys::First,
    args: &[],
    entry: Entry::NONE,
};

pub static COMMANDS: &[Command] = &[
    Command {
        name: c"seckill.lock",
        summary: c"Takes a lock for ttl milliseconds, and returns its token and fence.",
        arity: -3,
        mode: Mode::GrowOrBlock,
        args: &[
            KEY,
            TTL,
            TOKEN.after(c"TOKEN").optional(),
            option(c"BLOCK", c"block-ms", Integer),
            WITH_WATCHDOG,
            WITH_ENTRY,
        ],
        entry: entry!(locks::lock),
        ..USUAL
    },
    Command {
        name: c"seckill.unlock",
        summary: c"Releases a lock, if the token holds it.",
        arity: -3,
        args: &[KEY, TOKEN, WITH_ENTRY],
        entry: entry!(locks::unlock),
        ..USUAL
    },
    Command {
        name: c"seckill.renew",
        summary: c"Lengthens a lock's lease, if the token holds it.",
        arity: -4,
        args: &[KEY, TOKEN, TTL, WITH_WATCHDOG],
        entry: entry!(locks::renew),
        ..USUAL
    },
    Command {
        name: c"seckill.decr",
        summary: c"Takes units from a counter or a sale, all of them or none.",
        arity: -2,
        mode: Mode::Grow,
        args: &[
            KEY,
            QUANTITY.optional(),
            WITH_BUYER,
            WITH_ORDER,
            WITH_HOLD,
            option(c"LOCK", c"lock", Block(&[Arg::new(c"lock-key", String), TOKEN])),
        ],
        entry: entry!(purchase::decr),
        ..USUAL
    },
    Command {
        name: c"seckill.mdecr",
        summary: c"Takes units from every key of a cart, or from none.",
        complexity: c"O(N) where N is the number of keys",
        arity: -4,
        mode: Mode::Grow,
        is_fast: false,
        keys: Keys::Counted,
        args: &[
            Arg::new(c"numkeys", Integer),
            KEY.repeated(),
            QUANTITY.repeated(),
            WITH_BUYER,
            WITH_ORDER,
            WITH_HOLD,
        ],
        entry: entry!(cart::mdecr),
        ..USUAL
    },
    Command {
        name: c"seckill.create",
        summary: c"Creates a sale, unless it exists.",
        arity: -3,
        mode: Mode::Grow,
        args: &[
            KEY,
            Arg::new(c"stock", Integer),
            WITH_LIMIT,
            WITH_START,
            WITH_END,
            WITH_HOLD,
            WITH_RETAIN,
            WITH_STREAM,
            WITH_PAUSE,
        ],
        entry: entry!(sales::create),
        ..USUAL
    },
    Command {
        name: c"seckill.alter",
        summary: c"Changes a sale's settings.",
        arity: -3,
        args: &[KEY, WITH_LIMIT, WITH_START, WITH_END, WITH_HOLD, WITH_RETAIN, WITH_STREAM, WITH_PAUSE],
        entry: entry!(sales::alter),
        ..USUAL
    },
    Command {
        name: c"seckill.restock",
        summary: c"Adds or withdraws stock, once for each id.",
        arity: 4,
        mode: Mode::Grow,
        args: &[KEY, Arg::new(c"delta", Integer), ID],
        entry: entry!(sales::restock),
        ..USUAL
    },
    Command {
        name: c"seckill.confirm",
        summary: c"Turns a held order into a sold one.",
        arity: 3,
        args: &[KEY, ORDER],
        entry: entry!(sales::confirm),
        ..USUAL
    },
    Command {
        name: c"seckill.cancel",
        summary: c"Cancels an order that is not sold, and returns its units to the sale.",
        arity: 3,
        args: &[KEY, ORDER],
        entry: entry!(sales::cancel),
        ..USUAL
    },
    Command {
        name: c"seckill.refund",
        summary: c"Refunds a held or sold order, and returns its units to the sale.",
        arity: 3,
        args: &[KEY, ORDER],
        entry: entry!(sales::refund),
        ..USUAL
    },
    Command {
        name: c"seckill.extend",
        summary: c"Keeps an order held for at least ms more milliseconds.",
        arity: 4,
        args: &[KEY, ORDER, Arg::new(c"ms", Integer)],
        entry: entry!(sales::extend),
        ..USUAL
    },
    Command {
        name: c"seckill.info",
        summary: c"Describes a sale or a lock.",
        arity: 2,
        mode: Mode::Read,
        args: &[KEY],
        entry: entry!(looking::info),
        ..USUAL
    },
    Command {
        name: c"seckill.order",
        summary: c"Describes an order.",
        arity: 3,
        mode: Mode::Read,
        args: &[KEY, ORDER],
        entry: entry!(looking::order),
        ..USUAL
    },
    Command {
        name: c"seckill.buyer",
        summary: c"Returns a buyer's totals and newest orders.",
        complexity: c"O(N) where N is the number of orders returned, at most 100",
        arity: 3,
        mode: Mode::Read,
        is_fast: false,
        args: &[KEY, ID],
        entry: entry!(looking::buyer),
        ..USUAL
    },
    Command {
        name: c"seckill.scan",
        summary: c"Iterates over a sale's orders, oldest first.",
        complexity: c"O(COUNT) for each call",
        arity: -3,
        mode: Mode::Read,
        is_fast: false,
        args: &[
            KEY,
            Arg::new(c"cursor", Integer),
            option(c"COUNT", c"count", Integer),
            option(c"STATE", c"state", String),
        ],
        entry: entry!(looking::scan),
        ..USUAL
    },
    Command {
        name: APPLY,
        summary: c"Internal: carries effects to replicas and the AOF.",
        complexity: c"O(N) where N is the size of the payload",
        arity: 3,
        mode: Mode::Replay,
        is_fast: false,
        args: &[KEY, Arg::new(c"payload", String)],
        entry: entry!(apply::apply),
        ..USUAL
    },
    #[cfg(feature = "planted-panic")]
    Command {
        name: c"seckill.panic",
        summary: c"Panics, to show that the server survives it.",
        arity: -1,
        args: &[KEY.optional()],
        entry: entry!(|_, _| panic!("planted: 100%s \0 一")),
        ..USUAL
    },
];
