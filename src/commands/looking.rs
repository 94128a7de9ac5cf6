//! `INFO`, `ORDER`, `BUYER` and `SCAN`, which show what is stored and change nothing.

use std::cell::RefMut;

use super::args::wrong_number_of_arguments;
use super::parse::{self, ScanRequest};
use crate::model::Status;
use crate::model::lock::Lock;
use crate::model::sale::{Order, Sale};
use crate::runtime::{StoredLock, StoredSale, now_ms, waiters, watchdog, wrong_type};
use crate::server::{Ctx, Error, Key, KeyKind, Reply, Str};

pub fn info(ctx: &Ctx, args: &[Str]) -> Result<(), Error> {
    let [name] = args else { return Err(wrong_number_of_arguments()) };
    let key = ctx.open_for_reading(name);
    if let Some(stored) = key.value::<StoredSale>() {
        describe_sale(ctx, &stored.sale);
    } else if let Some(stored) = key.value::<StoredLock>() {
        describe_lock(ctx, name, &key, &stored.0);
    } else {
        match key.kind() {
            KeyKind::Missing => ctx.reply_nil(),
            KeyKind::String => {
                return Err(wrong_type("key", "a sale or a lock; read a counter or a plain lock with GET"));
            }
            _ => return Err(wrong_type("key", "a sale or a lock")),
        }
    }
    Ok(())
}

fn describe_sale(ctx: &Ctx, sale: &Sale) {
    let (settings, now_ms) = (sale.settings(), now_ms());
    let if_set = |number: u64| (number != 0).then_some(number);
    let state = match settings.closure(now_ms) {
        None => "open",
        Some(Status::NotStarted) => "notstarted",
        Some(Status::Ended) => "ended",
        Some(_) => "paused",
    };
    ctx.reply_map(&[
        ("type", &"sale"),
        ("state", &state),
        ("stock", &sale.stock()),
        ("available", &sale.available()),
        ("held", &sale.totals().held),
        ("sold", &sale.totals().sold),
        ("orders", &sale.order_count()),
        ("buyers", &sale.buyer_count()),
        ("limit", &if_set(settings.limit)),
        ("start", &if_set(settings.start_ms)),
        ("end", &if_set(settings.end_ms)),
        ("hold", &if_set(settings.hold_ms)),
        ("retain", &if_set(settings.retain_ms)),
        ("stream", &settings.has_stream().then_some(&*settings.stream)),
        ("backlog", &sale.backlog_len()),
        ("now", &now_ms),
    ]);
}

fn describe_lock(ctx: &Ctx, name: &Str, key: &Key, lock: &Lock) {
    ctx.reply_map(&[
        ("type", &"lock"),
        ("token", &lock.token()),
        ("fence", &lock.fence()),
        ("ttl", &key.expires_ms().map(|expires_ms| expires_ms.saturating_sub(now_ms()))),
        ("entries", &lock.entry_count()),
        ("watchdog", &watchdog::remaining_ms(ctx, name)),
        ("waiters", &waiters::count_for(ctx, name)),
    ]);
}

impl Reply for Order<'_> {
    fn write(&self, ctx: &Ctx) {
        ctx.reply_map(&[
            ("order", &self.id),
            ("state", &self.state.word()),
            ("buyer", &self.buyer),
            ("quantity", &self.quantity),
            ("created", &self.created_ms),
            ("deadline", &self.deadline_ms()),
        ]);
    }
}

/// `None` if the key is missing.
fn sale_in<'k>(key: &'k Key) -> Result<Option<RefMut<'k, Sale>>, Error> {
    match key.value::<StoredSale>() {
        None if key.kind() != KeyKind::Missing => Err(wrong_type("key", "a sale")),
        stored => Ok(stored.map(|stored| RefMut::map(stored, |stored| &mut stored.sale))),
    }
}

pub fn order(ctx: &Ctx, args: &[Str]) -> Result<(), Error> {
    let (name, id) = parse::key_and_id(args, "order")?;
    let key = ctx.open_for_reading(name);
    ctx.reply(sale_in(&key)?.as_ref().and_then(|sale| sale.order(id)));
    Ok(())
}

pub fn buyer(ctx: &Ctx, args: &[Str]) -> Result<(), Error> {
    let (name, id) = parse::key_and_id(args, "id")?;
    let key = ctx.open_for_reading(name);
    match sale_in(&key)?.as_ref().and_then(|sale| Some((sale, sale.buyer_totals(id)?))) {
        Some((sale, totals)) => {
            let orders: Vec<_> = sale.buyer_orders(id).collect();
            ctx.reply_map(&[("held", &totals.held), ("sold", &totals.sold), ("orders", &orders)]);
        }
        None => ctx.reply_nil(),
    }
    Ok(())
}

pub fn scan(ctx: &Ctx, args: &[Str]) -> Result<(), Error> {
    let ScanRequest { key, cursor, count, state } = parse::scan(args)?;
    let key = ctx.open_for_reading(key);
    let sale = sale_in(&key)?;
    let (next, orders) = sale.as_ref().map(|sale| sale.scan(cursor, count, state)).unwrap_or_default();
    ctx.reply((itoa::Buffer::new().format(next), orders));
    Ok(())
}
