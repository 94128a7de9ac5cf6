//! The commands that show what is stored, and change nothing.

use super::arguments::{Id, Number, OneKey, OrderState, RemainingKeys};
use super::definition::{Description, Mode, command};
use super::grammar::{Argument, options};
use crate::codec::limits::MAX_STOCK_KEYS;
use crate::engine::Engine;
use crate::engine::host::{Db, Host, Key, KeyKind};
use crate::engine::lock::acquire;
use crate::engine::reply::{Answer, Counts, Error, Reply};
use crate::engine::sale::transaction::sale_in;
use crate::model::counter;
use crate::model::lock::Lock;
use crate::model::sale::{Order, Sale, UnitKind};

const READ: Description = Description { mode: Mode::Read, ..Description::USUAL };

const DEFAULT_SCAN_COUNT: u64 = 10;
/// `COUNT` is a hint, as in Redis. Cutting it keeps a `SCAN` short.
const MAX_SCAN_COUNT: u64 = 1000;

pub fn page_size(count: Option<u64>) -> u64 {
    count.unwrap_or(DEFAULT_SCAN_COUNT).min(MAX_SCAN_COUNT)
}

/// The reply of a command that iterates.
pub fn page(next_cursor: u64, items: Reply) -> Reply {
    Reply::Array(vec![itoa::Buffer::new().format(next_cursor).into(), items])
}

command! {
    Info { name: c"seckill.info", summary: c"Describes a sale or a lock.", ..READ }
    (key = OneKey)
    |engine, host| info(engine, host, &key[0]).map(Answer::Now)
}

fn info<H: Host>(engine: &Engine<H>, host: &mut H, name: &H::Str) -> Result<Reply, Error> {
    let db = host.db();
    host.read(name, |key| match (key.value::<Sale>(), key.value::<Lock>(), key.kind()) {
        (Some(sale), ..) => Ok(describe_sale(&sale.value, engine.now_ms())),
        (_, Some(lock), _) => Ok(describe_lock(engine, (db, name), &lock.value, key.expires_ms()).into()),
        (.., KeyKind::Missing) => Ok(Reply::Nil),
        (.., KeyKind::String) => {
            Err(Error::wrong_type("key", "a sale or a lock; read a counter or a plain lock with GET"))
        }
        _ => Err(Error::wrong_type("key", "a sale or a lock")),
    })
}

fn describe_sale(sale: &Sale, now_ms: u64) -> Reply {
    let (settings, totals) = (sale.settings(), sale.totals());
    let if_set = |number: u64| (number != 0).then_some(number).into();
    Reply::Map(vec![
        ("type", "sale".into()),
        ("state", settings.state_word(now_ms).into()),
        ("stock", sale.stock().into()),
        ("available", sale.available().into()),
        ("held", totals.held.into()),
        ("sold", totals.sold.into()),
        ("orders", sale.order_count().into()),
        ("buyers", sale.buyer_count().into()),
        ("limit", if_set(settings.limit)),
        ("start", if_set(settings.start_ms)),
        ("end", if_set(settings.end_ms)),
        ("hold", if_set(settings.hold_ms)),
        ("retain", if_set(settings.retain_ms)),
        ("stream", settings.has_stream().then_some(&*settings.stream).into()),
        ("backlog", sale.backlog_len().into()),
        ("now", now_ms.into()),
        ("paused", settings.paused.into()),
        ("late", if_set(settings.late_ms)),
        ("lost", sale.lost().into()),
        ("shortfall", sale.shortfall().into()),
        ("version", sale.version().into()),
        ("queue", sale.queue_len().into()),
        ("queued", totals.queued.into()),
        ("maxqueue", if_set(settings.max_queue)),
        ("commitment", sale.commitment().as_deref().into()),
        ("seed", sale.revealed_seed().as_deref().into()),
        ("kind", sale.unit_kind().map(UnitKind::word).into()),
        ("period", sale.period().map(|period| period.length_ms).into()),
        ("renews", sale.period().map(|period| period.renews_ms(now_ms)).into()),
    ])
}

fn describe_lock<H: Host>(
    engine: &Engine<H>,
    (db, name): (Db, &H::Str),
    lock: &Lock,
    expires_ms: Option<u64>,
) -> Option<Reply> {
    let ((oldest, own_end_ms), is_held) = (lock.oldest()?, lock.holder_count() != 0);
    let lease_end_ms = own_end_ms.into_iter().chain(expires_ms).min();
    Some(Reply::Map(vec![
        ("type", "lock".into()),
        ("token", is_held.then_some(oldest.token()).into()),
        ("fence", oldest.fence().into()),
        ("ttl", lease_end_ms.map(|end_ms| end_ms.saturating_sub(engine.now_ms())).into()),
        ("entries", if is_held { oldest.entry_count() } else { 0 }.into()),
        (
            "watchdog",
            acquire::watched_ms(&engine.locks, &engine.shared, db, name.as_ref(), oldest.fence()).into(),
        ),
        ("waiters", acquire::waiters_of(&engine.locks, db, name.as_ref()).into()),
        ("mode", if own_end_ms.is_some() { "shared" } else { "exclusive" }.into()),
        ("holders", lock.holder_count().into()),
    ]))
}

command! {
    Stock {
        name: c"seckill.stock",
        summary: c"Returns the state and the available units of each sale or counter.",
        mode: Mode::Read,
        ..Description::MANY_KEYS
    }
    (keys = RemainingKeys(MAX_STOCK_KEYS))
    |engine, host| {
        let now_ms = engine.now_ms();
        Ok(Answer::Now(keys.iter().map(|name| host.read(name, |key| stock_in(key, now_ms))).collect()))
    }
}

fn stock_in(key: &impl Key, now_ms: u64) -> Option<Reply> {
    let (state, available) = match key.value::<Sale>() {
        Some(sale) => (sale.value.settings().state_word(now_ms), sale.value.free_units() as i64),
        None => ("open", counter::read(key.string()?).ok()?),
    };
    Some(Reply::Counts(Counts(state, available, None)))
}

/// Replies with what `look` finds in the sale, if there is one.
fn read_sale<H: Host>(
    host: &mut H,
    name: &H::Str,
    look: impl FnOnce(Option<&Sale>) -> Option<Reply>,
) -> Result<Answer, Error> {
    host.read(name, |key| Ok(Answer::Now(look(sale_in(key)?).into())))
}

fn describe_order(sale: &Sale, order: &Order) -> Reply {
    Reply::Map(vec![
        ("order", order.id.into()),
        ("state", order.state.word().into()),
        ("buyer", order.buyer.into()),
        ("quantity", order.quantity.into()),
        ("created", order.created_ms.into()),
        ("deadline", order.deadline_ms().into()),
        ("data", order.data.into()),
        ("ordered", order.ordered.into()),
        ("late", order.late_ms().into()),
        ("position", sale.position(order).into()),
        ("units", sale.names_of(order).map(Reply::from_iter).into()),
    ])
}

command! {
    GetOrder {
        name: c"seckill.order",
        summary: c"Describes an order.",
        complexity: c"O(1), or O(log N) with N queued orders",
        ..READ
    }
    (key = OneKey, id = Id("order"))
    |_, host| read_sale(host, &key[0], |sale| Some(describe_order(sale?, &sale?.order(id)?)))
}

command! {
    Buyer {
        name: c"seckill.buyer",
        summary: c"Returns a buyer's totals and newest orders.",
        complexity: c"O(N) where N is the number of orders returned, at most 100",
        is_fast: false,
        ..READ
    }
    (key = OneKey, id = Id("id"))
    |_, host| read_sale(host, &key[0], |sale| describe_buyer(sale?, id))
}

fn describe_buyer(sale: &Sale, id: &[u8]) -> Option<Reply> {
    let totals = sale.buyer_totals(id)?;
    Some(Reply::Map(vec![
        ("held", totals.held.into()),
        ("sold", totals.sold.into()),
        ("orders", sale.buyer_orders(id).map(|order| describe_order(sale, &order)).collect()),
        ("queued", totals.queued.into()),
    ]))
}

options! {
    ScanOptions -> ScanValues {
        count: "COUNT" Number("count", 1, i64::MAX as u64),
        state: "STATE" OrderState("state"),
    }
}

command! {
    Scan {
        name: c"seckill.scan",
        summary: c"Iterates over a sale's orders, oldest first.",
        complexity: c"O(COUNT) for each call",
        is_fast: false,
        ..READ
    }
    (key = OneKey, cursor = Number("cursor", 0, i64::MAX as u64), options = ScanOptions)
    |_, host| scan(host, &key[0], cursor, options)
}

fn scan<H: Host>(
    host: &mut H,
    name: &H::Str,
    cursor: u64,
    options: ScanValues<H::Str>,
) -> Result<Answer, Error> {
    let count = page_size(options.count) as usize;
    read_sale(host, name, |sale| {
        let (next, orders) = sale.map_or((0, Reply::Array(Vec::new())), |sale| {
            let (next, orders) = sale.scan(cursor, count, options.state);
            (next, orders.iter().map(|order| describe_order(sale, order)).collect())
        });
        Some(page(next, orders))
    })
}
