//! Setting a sale up, restocking it and settling its orders.

use super::args::syntax;
use super::parse;
use crate::model::Status;
use crate::model::sale::{Sale, SaleEffect, Settings, SettingsChange, Settlement};
use crate::runtime::{Ledger, StoredSale, now_ms, prepare_stream, wrong_type};
use crate::server::{Ctx, Error, KeyKind, Str};

/// `None` if the key is missing.
fn change_sale<R>(
    ctx: &Ctx,
    name: &Str,
    work: impl FnOnce(&mut Ledger) -> Result<R, Error>,
) -> Result<Option<R>, Error> {
    let key = ctx.open_for_writing(name);
    match Ledger::open(ctx, name, &key, now_ms) {
        Some(mut ledger) => work(&mut ledger).map(Some),
        None if key.kind() == KeyKind::Missing => Ok(None),
        None => Err(wrong_type("key", "a sale")),
    }
}

/// Comes after every other check, since it may make the stream.
fn prepare_named_stream(ctx: &Ctx, name: &Str, change: &SettingsChange) -> Result<(), Error> {
    change
        .stream
        .filter(|stream| !stream.is_empty())
        .map_or(Ok(()), |stream| prepare_stream(ctx, name, stream))
}

pub fn create(ctx: &Ctx, args: &[Str]) -> Result<(), Error> {
    let (name, stock, change) = parse::create(args)?;
    let settings = Settings::default().changed(&change)?;
    let mut key = ctx.open_for_writing(name);
    let is_new = key.kind() == KeyKind::Missing;
    if is_new {
        prepare_named_stream(ctx, name, &change)?;
        Ledger::create(ctx, name, &mut key, Sale::new(stock, settings));
    } else if key.value::<StoredSale>().is_none() {
        return Err(wrong_type("key", "a sale"));
    }
    ctx.reply(is_new);
    Ok(())
}

pub fn alter(ctx: &Ctx, args: &[Str]) -> Result<(), Error> {
    let (name, change) = parse::alter(args)?;
    let altered = change_sale(ctx, name, |ledger| {
        let settings = ledger.sale().settings().changed(&change)?;
        prepare_named_stream(ctx, name, &change)?;
        ledger.commit(&SaleEffect::Configure(settings.into()))?;
        ledger.send_backlog()
    })?;
    altered.ok_or_else(|| syntax("no such key: make the sale with SECKILL.CREATE"))?;
    ctx.reply_ok();
    Ok(())
}

pub fn restock(ctx: &Ctx, args: &[Str]) -> Result<(), Error> {
    let (name, delta, id) = parse::restock(args)?;
    let outcome = change_sale(ctx, name, |ledger| {
        let decision = ledger.sale().decide_restock(id, delta, ledger.now_ms())?;
        ledger.carry_out(&decision)?;
        Ok((decision.status, ledger.sale().available()))
    })?;
    let (status, available) = outcome.unwrap_or((Status::NotFound, 0));
    ctx.reply((status.word(), available, if status == Status::Ok { delta } else { 0 }));
    Ok(())
}

pub fn confirm(ctx: &Ctx, args: &[Str]) -> Result<(), Error> {
    move_units(ctx, args, Settlement::Confirm)
}

pub fn cancel(ctx: &Ctx, args: &[Str]) -> Result<(), Error> {
    move_units(ctx, args, Settlement::Cancel)
}

pub fn refund(ctx: &Ctx, args: &[Str]) -> Result<(), Error> {
    move_units(ctx, args, Settlement::Refund)
}

fn move_units(ctx: &Ctx, args: &[Str], settlement: Settlement) -> Result<(), Error> {
    let (name, order) = parse::key_and_id(args, "order")?;
    let Settled { status, quantity, .. } = settle(ctx, name, order, settlement)?;
    ctx.reply((status.word(), if status == Status::Ok { quantity } else { 0 }));
    Ok(())
}

pub fn extend(ctx: &Ctx, args: &[Str]) -> Result<(), Error> {
    let (name, order, by_ms) = parse::extend(args)?;
    let Settled { status, deadline_ms, .. } = settle(ctx, name, order, Settlement::Extend { by_ms })?;
    ctx.reply((status.word(), deadline_ms));
    Ok(())
}

struct Settled {
    status: Status,
    quantity: u64,
    deadline_ms: Option<u64>,
}

fn settle(ctx: &Ctx, name: &Str, id: &[u8], settlement: Settlement) -> Result<Settled, Error> {
    let settled = change_sale(ctx, name, |ledger| {
        ledger.expire_order(id)?;
        let decision = ledger.sale().decide_settlement(id, settlement, ledger.now_ms())?;
        ledger.carry_out(&decision)?;
        let (quantity, deadline_ms) =
            ledger.sale().order(id).map_or((0, None), |order| (order.quantity, order.deadline_ms()));
        Ok(Settled { status: decision.status, quantity, deadline_ms })
    })?;
    Ok(settled.unwrap_or(Settled { status: Status::NotFound, quantity: 0, deadline_ms: None }))
}
