//! `DECR`.

use super::parse::{self, PurchaseRequest};
use crate::model::sale::Purchase;
use crate::model::{Status, counter};
use crate::runtime::counter::Arguments;
use crate::runtime::{self, Ledger, locks, now_ms, stats, wrong_type};
use crate::server::{Ctx, Error, Key, KeyKind, Str};

pub fn decr(ctx: &Ctx, args: &[Str]) -> Result<(), Error> {
    let (name, PurchaseRequest { mut purchase, lock }) = parse::decr(args)?;
    if let Some((lock_name, token)) = lock {
        purchase.holds_lock = locks::is_held_by(ctx, name, lock_name, token)?;
    }
    let mut key = ctx.open_for_writing(name);
    let from_sale =
        Ledger::open(ctx, name, &key, now_ms).map(|mut ledger| buy_from_sale(&mut ledger, &purchase));
    let (status, available) = match from_sale {
        Some(outcome) => outcome?,
        None => buy_from_counter(ctx, name, &mut key, &purchase, args.len())?,
    };
    stats::count_purchase(status);
    ctx.reply((status.word(), available, if status == Status::Ok { purchase.quantity } else { 0 }));
    Ok(())
}

#[inline]
fn buy_from_sale(ledger: &mut Ledger, purchase: &Purchase) -> Result<(Status, i64), Error> {
    let hold_ms = ledger.sale().terms(purchase)?;
    let status = ledger.decide_purchase(purchase, 1)?;
    match status {
        Status::Ok => ledger.commit(&purchase.effect(hold_ms, ledger.now_ms()))?,
        Status::Repeat => ledger.acknowledge(),
        _ => {}
    }
    Ok((status, ledger.sale().available() as i64))
}

#[inline]
fn buy_from_counter(
    ctx: &Ctx,
    name: &Str,
    key: &mut Key,
    purchase: &Purchase,
    argument_count: usize,
) -> Result<(Status, i64), Error> {
    // Every option has a value, so fewer than three arguments hold none.
    let arguments = match argument_count {
        1 => Arguments::Key,
        2 => Arguments::KeyAndQuantity,
        _ => Arguments::Other,
    };
    let Some(available) = read_counter(key, purchase)? else { return Ok((Status::NotFound, 0)) };
    Ok(match counter::decide(available, purchase.quantity, purchase.holds_lock) {
        Status::Ok => {
            (Status::Ok, runtime::counter::take(ctx, name, key, available, purchase.quantity, arguments))
        }
        refusal => (refusal, available),
    })
}

/// What is available in a key that holds no sale, or `None` if it is missing.
#[inline]
pub(super) fn read_counter(key: &Key, purchase: &Purchase) -> Result<Option<i64>, Error> {
    let Some(text) = key.string() else {
        return if key.kind() == KeyKind::Missing {
            Ok(None)
        } else {
            Err(wrong_type("key", "a sale or a counter"))
        };
    };
    let option = match purchase {
        Purchase { buyer: Some(_), .. } => "BUYER",
        Purchase { order: Some(_), .. } => "ORDER",
        Purchase { hold_ms: Some(_), .. } => "HOLD",
        _ => return Ok(Some(counter::read(text)?)),
    };
    Err(Error::new(
        "ERR",
        format_args!("{option} needs a sale, but key is a plain counter: make one with SECKILL.CREATE"),
    ))
}
