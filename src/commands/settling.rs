//! What becomes of an order. Each command on one key is its `M` command with a cart of one line.

use super::arguments::{CountedKeys, Delta, DeltaOrZero, Duration, Flag, ForEachKey, Id, Names, OneKey};
use super::definition::{Description, command};
use super::grammar::{Argument, options};
use super::outcome::{answer, cart_answer, mark_if_repeat};
use crate::codec::limits::MAX_ORDER_UNITS;
use crate::engine::Engine;
use crate::engine::host::Host;
use crate::engine::reply::{Answer, Counts, Error, Reply};
use crate::engine::sale::transaction::WriteRefusals;
use crate::model::error::RequestError;
use crate::model::sale::{self, Amendment, JoinedNames, Outcome, SaleWriter, Settlement, Swap};

const ORDER: Id = Id("order");
const EXTENSION: Duration = Duration("ms", 1);

options! {
    ReturnOptions -> ReturnValues {
        no_restock: "NORESTOCK" Flag("norestock"),
    }
}

#[inline]
fn change_order<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    keys: &[H::Str],
    refusals: WriteRefusals,
    change: impl FnOnce(&mut [Option<SaleWriter>]) -> Result<Outcome, RequestError>,
) -> Result<Outcome, Error> {
    engine.write_sales(host, keys, refusals, |transaction| {
        transaction.check_sales()?;
        let outcome = change(&mut transaction.lines())?;
        Ok(mark_if_repeat(transaction, outcome))
    })
}

fn settle<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    keys: &[H::Str],
    order: &[u8],
    settlement: Settlement,
) -> Result<Outcome, Error> {
    // Cancelling an unknown order stores it.
    let is_out_of_memory = settlement == Settlement::Cancel && host.is_out_of_memory();
    let refusals = WriteRefusals { is_out_of_memory, lacks_replicas: false };
    let outcome = change_order(engine, host, keys, refusals, |lines| sale::settle(lines, order, settlement))?;
    engine.shared.stats.confirmations_too_late += u64::from(outcome.is_too_late);
    Ok(outcome)
}

fn moved(outcome: Outcome) -> Answer {
    answer(&outcome, Reply::Counts(Counts(outcome.status.word(), outcome.moved as i64, None)))
}

fn moved_in_cart(keys: &[impl AsRef<[u8]>]) -> impl FnOnce(Outcome) -> Answer {
    |outcome| cart_answer(&outcome, keys, outcome.moved)
}

command! {
    Confirm {
        name: c"seckill.confirm",
        summary: c"Turns a held order into a sold one.",
        is_trade: true,
        is_promise: true,
        ..Description::USUAL
    }
    (key = OneKey, order = ORDER)
    |engine, host| settle(engine, host, key, order, Settlement::Confirm).map(moved)
}

command! {
    ConfirmMany {
        name: c"seckill.mconfirm",
        summary: c"Confirms an order on every key of a cart, or on none.",
        is_trade: true,
        is_promise: true,
        ..Description::MANY_KEYS
    }
    (keys = CountedKeys, order = ORDER)
    |engine, host| settle(engine, host, keys, order, Settlement::Confirm).map(moved_in_cart(keys))
}

command! {
    Cancel {
        name: c"seckill.cancel",
        summary: c"Cancels an order that is not sold, and returns its units to the sale.",
        complexity: c"O(1), or O(log N) with N queued orders",
        is_trade: true,
        ..Description::USUAL
    }
    (key = OneKey, order = ORDER)
    |engine, host| settle(engine, host, key, order, Settlement::Cancel).map(moved)
}

command! {
    CancelMany {
        name: c"seckill.mcancel",
        summary: c"Cancels an order on every key of a cart, or on none.",
        is_trade: true,
        ..Description::MANY_KEYS
    }
    (keys = CountedKeys, order = ORDER)
    |engine, host| settle(engine, host, keys, order, Settlement::Cancel).map(moved_in_cart(keys))
}

impl<S> ReturnValues<'_, S> {
    fn refund(&self) -> Settlement {
        Settlement::Refund { no_restock: self.no_restock.is_some() }
    }
}

command! {
    Refund {
        name: c"seckill.refund",
        summary: c"Refunds a held or sold order, and returns its units to the sale.",
        complexity: c"O(1), or O(log N) with N queued orders",
        is_trade: true,
        ..Description::USUAL
    }
    (key = OneKey, order = ORDER, options = ReturnOptions)
    |engine, host| settle(engine, host, key, order, options.refund()).map(moved)
}

command! {
    RefundMany {
        name: c"seckill.mrefund",
        summary: c"Refunds an order on every key of a cart, or on none.",
        is_trade: true,
        ..Description::MANY_KEYS
    }
    (keys = CountedKeys, order = ORDER, options = ReturnOptions)
    |engine, host| settle(engine, host, keys, order, options.refund()).map(moved_in_cart(keys))
}

command! {
    Extend {
        name: c"seckill.extend",
        summary: c"Keeps an order held for at least ms more milliseconds.",
        is_trade: true,
        is_promise: true,
        ..Description::USUAL
    }
    (key = OneKey, order = ORDER, by_ms = EXTENSION)
    |engine, host| {
        let outcome = settle(engine, host, key, order, Settlement::Extend { by_ms })?;
        Ok(answer(&outcome, Reply::Array(vec![outcome.status.word().into(), outcome.deadline_ms.into()])))
    }
}

command! {
    ExtendMany {
        name: c"seckill.mextend",
        summary: c"Extends an order's hold on every key of a cart, or on none.",
        is_trade: true,
        is_promise: true,
        ..Description::MANY_KEYS
    }
    (keys = CountedKeys, order = ORDER, by_ms = EXTENSION)
    |engine, host| {
        let outcome = settle(engine, host, keys, order, Settlement::Extend { by_ms })?;
        Ok(cart_answer(&outcome, keys, outcome.deadline_ms))
    }
}

fn amend<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    keys: &[H::Str],
    amendment: &Amendment,
    no_wait: bool,
) -> Result<Outcome, Error> {
    let adds_units = amendment.takes_units();
    if adds_units && !no_wait {
        engine.check_can_wait(host)?;
    }
    let refusals = WriteRefusals {
        lacks_replicas: adds_units && engine.shared.safety.lacks_replicas(host),
        is_out_of_memory: adds_units && host.is_out_of_memory(),
    };
    change_order(engine, host, keys, refusals, |lines| sale::amend(lines, amendment))
}

options! {
    AmendOptions -> AmendValues {
        no_restock: "NORESTOCK" Flag("norestock"),
        drop: "DROP" Names("drop", MAX_ORDER_UNITS),
        pick: "PICK" Names("pick", MAX_ORDER_UNITS),
    }
}

command! {
    Amend {
        name: c"seckill.amend",
        summary: c"Changes an order's quantity, once for each id.",
        since: c"0.2.0",
        is_trade: true,
        ..Description::USUAL
    }
    (key = OneKey, order = ORDER, delta = DeltaOrZero("delta"), id = Id("id"), options = AmendOptions)
    |engine, host, no_wait| {
        let [drop, pick] = [&options.drop, &options.pick].map(|names| names.as_deref().and_then(JoinedNames::list));
        let no_restock = options.no_restock.is_some();
        let amendment = Amendment { order, id, deltas: &[delta], no_restock, swap: Swap { drop, pick } };
        let outcome = amend(engine, host, key, &amendment, no_wait)?;
        let counts = Counts(outcome.status.word(), outcome.quantity as i64, Some(outcome.moved as i64));
        Ok(answer(&outcome, Reply::Counts(counts)))
    }
}

command! {
    AmendMany {
        name: c"seckill.mamend",
        summary: c"Changes an order's quantity on every key of a cart, or on none.",
        is_trade: true,
        ..Description::MANY_KEYS
    }
    (keys = CountedKeys, order = ORDER, deltas = ForEachKey(Delta("delta")), id = Id("id"), options = ReturnOptions)
    |engine, host, no_wait| {
        let no_restock = options.no_restock.is_some();
        let amendment = Amendment { order, id, deltas: &deltas, no_restock, swap: Swap::default() };
        amend(engine, host, keys, &amendment, no_wait).map(moved_in_cart(keys))
    }
}
