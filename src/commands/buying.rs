//! `DECR`, `MDECR` and `BATCH`.

use smallvec::SmallVec;

use super::arguments::{
    CountedKeys, Data, Duration, Flag, ForEachKey, Id, Names, OneKey, OptionalNumber, OtherFlag,
};
use super::definition::{Description, Mode, command};
use super::grammar::{Argument, options};
use super::outcome::{answer, cart_fields, mark_if_repeat, needs_replication};
use super::purchases::{HeldLock, Purchases, QUANTITY};
use crate::codec::limits::MAX_ORDER_UNITS;
use crate::engine::Engine;
use crate::engine::host::{Host, Key, KeyKind};
use crate::engine::lock::acquire;
use crate::engine::reply::{Answer, Counts, Error, Reply};
use crate::engine::sale::transaction::{Transaction, WriteRefusals};
use crate::model::counter;
use crate::model::sale::{Choice, JoinedNames, Outcome, Purchase, Sale, purchase_cart};
use crate::model::status::Status;

/// The server itself refuses purchases at `maxmemory`.
#[inline]
fn refusals<H: Host>(engine: &mut Engine<H>, host: &mut H) -> WriteRefusals {
    WriteRefusals { lacks_replicas: engine.shared.safety.lacks_replicas(host), is_out_of_memory: false }
}

/// What is available in a key that holds no sale, or `None` if it is missing.
#[inline(always)]
fn read_counter(key: &impl Key, purchase: &Purchase) -> Result<Option<i64>, Error> {
    let Some(text) = key.string() else {
        let is_missing = key.kind() == KeyKind::Missing;
        return if is_missing { Ok(None) } else { Err(Error::wrong_type("key", "a sale or a counter")) };
    };
    let option = match purchase {
        Purchase { buyer: Some(_), .. } => "BUYER",
        Purchase { order: Some(_), .. } => "ORDER",
        Purchase { hold_ms: Some(_), .. } => "HOLD",
        Purchase { data: Some(_), .. } => "DATA",
        Purchase { choice: Some(Choice::Together), .. } => "TOGETHER",
        Purchase { choice: Some(Choice::Pick(_)), .. } => "PICK",
        _ => return Ok(Some(counter::read(text)?)),
    };
    Err(Error::syntax(format_args!(
        "{option} needs a sale, but key is a plain counter: make one with SECKILL.CREATE"
    )))
}

/// The outcome of a purchase from a counter or a missing key. A counter may be below zero.
#[inline(always)]
fn decide_on_counter(available: Option<i64>, purchase: &Purchase) -> Outcome {
    let Some(available) = available else { return Outcome::of(Status::NotFound) };
    let status = counter::decide(available, purchase.quantity, purchase.holds_lock);
    let moved = if status == Status::Ok { purchase.quantity } else { 0 };
    Outcome { moved, available: (available - moved as i64) as u64, ..Outcome::of(status) }
}

#[inline]
fn counts(outcome: &Outcome) -> Counts {
    Counts(outcome.status.word(), outcome.available as i64, Some(outcome.moved as i64))
}

/// The fourth element of a purchase's reply. `None` in a sale without named units.
#[inline(always)]
fn names_in_reply(sale: &Sale, purchase: &Purchase, outcome: &Outcome) -> Option<Vec<Reply>> {
    sale.unit_kind()?;
    let is_shown = outcome.status.is_success() || outcome.reports_order();
    Some(sale.names_for(purchase.order?, purchase.buyer)?.filter(|_| is_shown).map(Reply::from).collect())
}

fn counts_and_names(outcome: &Outcome, names: Vec<Reply>) -> Vec<Reply> {
    vec![outcome.status.word().into(), outcome.available.into(), outcome.moved.into(), Reply::Array(names)]
}

#[inline(always)]
fn choice(pick: &Option<Box<JoinedNames>>, together: Option<()>) -> Result<Option<Choice<'_>>, Error> {
    match (pick, together) {
        (None, together) => Ok(together.map(|()| Choice::Together)),
        (Some(names), None) => Ok(names.list().map(Choice::Pick)),
        (Some(_), Some(())) => Err(Error::syntax("PICK and TOGETHER cannot both be given")),
    }
}

options! {
    DecrOptions -> DecrValues {
        buyer: "BUYER" Id("buyer"),
        order: "ORDER" Id("order"),
        hold_ms: "HOLD" Duration("hold-ms", 0),
        lock: "LOCK" HeldLock,
        data: "DATA" Data("blob"),
        queue: "QUEUE" Flag("queue"),
        pick: "PICK" Names("pick", MAX_ORDER_UNITS),
        together: "TOGETHER" OtherFlag("together", "seats"),
    }
}

command! {
    Decr {
        name: c"seckill.decr",
        summary: c"Takes units from a counter or a sale, all of them or none.",
        complexity: c"O(1), or O(log N) with N queued orders",
        mode: Mode::Grow,
        is_trade: true,
        is_promise: true,
        ..Description::USUAL
    }
    (key = OneKey, quantity = OptionalNumber(QUANTITY, DecrOptions::KEYWORDS), options = DecrOptions)
    |engine, host| decr(engine, host, key, quantity, options)
}

#[inline(always)]
fn decr<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    key: &[H::Str; 1],
    quantity: Option<u64>,
    options: DecrValues<H::Str>,
) -> Result<Answer, Error> {
    let DecrValues { buyer, order, hold_ms, lock, data, queue, ref pick, together } = options;
    let choice = choice(pick, together)?;
    let picked = if let Some(Choice::Pick(names)) = choice { names.count() } else { 1 };
    let (quantity, may_queue, choice) = (quantity.unwrap_or(picked), queue.is_some(), choice.as_ref());
    let mut purchase =
        Purchase { quantity, buyer, order, data, hold_ms, may_queue, holds_lock: true, choice };
    purchase.check()?;
    if let Some(lock) = lock {
        purchase.holds_lock = acquire::is_held_by(&engine.shared, host, &key[0], lock)?;
    }
    let (refusals, mut names) = (refusals(engine, host), None);
    let outcome = engine.write_sales(
        host,
        key,
        refusals,
        #[inline(always)]
        |transaction| {
            if let Some(mut sale) = transaction.sale() {
                let outcome = sale.purchase(&purchase)?;
                names = names_in_reply(sale.sale(), &purchase, &outcome);
                return Ok(mark_if_repeat(transaction, outcome));
            }
            let outcome = decide_on_counter(read_counter(&transaction.keys[0], &purchase)?, &purchase);
            if outcome.status == Status::Ok {
                transaction.take_from_counter(0, outcome.available, quantity)?;
            }
            Ok::<_, Error>(outcome)
        },
    )?;
    engine.shared.stats.count_purchase(&outcome);
    let reply = match names {
        None => Reply::Counts(counts(&outcome)),
        Some(names) => Reply::Array(counts_and_names(&outcome, names)),
    };
    Ok(Answer::new(reply, needs_replication(&outcome)))
}

options! {
    CartOptions -> CartValues {
        buyer: "BUYER" Id("buyer"),
        order: "ORDER" Id("order"),
        hold_ms: "HOLD" Duration("hold-ms", 0),
        data: "DATA" Data("blob"),
        pick: "PICK" Names("pick", MAX_ORDER_UNITS),
        together: "TOGETHER" OtherFlag("together", "seats"),
    }
}

command! {
    DecrMany {
        name: c"seckill.mdecr",
        summary: c"Takes units from every key of a cart, or from none.",
        since: c"0.1.0",
        mode: Mode::Grow,
        is_trade: true,
        is_promise: true,
        ..Description::MANY_KEYS
    }
    (keys = CountedKeys, quantities = ForEachKey(QUANTITY), options = CartOptions)
    |engine, host| decr_many(engine, host, keys, &quantities, options)
}

fn decr_many<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    keys: &[H::Str],
    quantities: &[u64],
    CartValues { buyer, order, hold_ms, data, pick, together }: CartValues<H::Str>,
) -> Result<Answer, Error> {
    let terms = Purchase { buyer, order, data, hold_ms, ..Purchase::default() };
    let choice = choice(&pick, together)?;
    let mut purchases: SmallVec<[_; 4]> =
        quantities.iter().map(|&quantity| Purchase { quantity, ..terms }).collect();
    purchases[0].choice = choice.as_ref();
    purchases[0].check()?;
    let (refusals, mut names) = (refusals(engine, host), None);
    let outcome = engine.write_sales(host, keys, refusals, |transaction| {
        let mut counters = SmallVec::<[Outcome; 4]>::new();
        for (key, purchase) in transaction.keys.iter().zip(&purchases) {
            let available = if key.value::<Sale>().is_some() { None } else { read_counter(key, purchase)? };
            counters.push(decide_on_counter(available, purchase));
        }
        let outcome = purchase_cart(&mut transaction.lines(), &purchases, |line| counters[line].status)?;
        names = transaction.keys[0]
            .value::<Sale>()
            .and_then(|sale| names_in_reply(&sale.value, &purchases[0], &outcome));
        for (line, counter) in counters.iter().enumerate() {
            if (outcome.status, counter.status) == (Status::Ok, Status::Ok) {
                transaction.take_from_counter(line, counter.available, counter.moved)?;
            }
        }
        Ok::<_, Error>(mark_if_repeat(transaction, outcome))
    })?;
    engine.shared.stats.count_purchase(&outcome);
    Ok(answer(
        &outcome,
        cart_fields(&outcome, keys, outcome.moved).into_iter().chain(names.map(Reply::Array)).collect(),
    ))
}

options! {
    BatchOptions -> BatchValues {
        hold_ms: "HOLD" Duration("hold-ms", 0),
        queue: "QUEUE" Flag("queue"),
        each: "EACH" Flag("each"),
        purchases: "PURCHASES" Purchases,
    }
}

command! {
    Batch {
        name: c"seckill.batch",
        summary: c"Makes many separate purchases from one counter or sale.",
        complexity: c"O(N) where N is the number of purchases",
        since: c"0.2.0",
        mode: Mode::Grow,
        is_fast: false,
        is_trade: true,
        is_promise: true,
        ..Description::USUAL
    }
    (key = OneKey, options = BatchOptions)
    |engine, host| batch(engine, host, key, options)
}

fn batch<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    key: &[H::Str; 1],
    BatchValues { hold_ms, queue, each, purchases }: BatchValues<H::Str>,
) -> Result<Answer, Error> {
    let mut list = purchases.ok_or_else(|| Error::syntax("PURCHASES is required"))?;
    // Valkey gives a script an error in place of a whole reply that has one inside, so it would miss purchases.
    if each.is_some() && host.is_in_script() {
        return Err(Error::syntax("EACH does not work in a script: call SECKILL.DECR for each purchase"));
    }
    for purchase in &mut list.valid {
        (purchase.hold_ms, purchase.may_queue) = (hold_ms, queue.is_some());
    }
    let (refusals, mut outcomes) = (refusals(engine, host), Vec::with_capacity(list.valid.len()));
    let mut named = Vec::new();
    engine.write_sales(host, key, refusals, |transaction| {
        let is_sale =
            transaction.sale().map(|sale| list.sift(|purchase| Ok(sale.check_purchase(purchase)?))).is_some();
        if !is_sale {
            let key = &transaction.keys[0];
            read_counter(key, &Purchase::default())?;
            list.sift(|purchase| {
                purchase.check().map_err(Error::from).and(read_counter(key, purchase)).map(drop)
            });
        }
        if each.is_none() {
            list.fail_on_first_error()?;
        }
        let answer = |outcome: Outcome, sale: &Sale| {
            let names = names_in_reply(sale, &list.valid[outcomes.len()], &outcome);
            named.extend(names.map(|names| Reply::Array(counts_and_names(&outcome, names))));
            outcomes.push(outcome);
        };
        match transaction.sale().map(|mut sale| sale.batch(&list.valid, answer)) {
            Some(result) => result?,
            None => batch_from_counter(transaction, &list.valid, &mut outcomes)?,
        }
        if outcomes.iter().any(|outcome| outcome.is_repeat) {
            transaction.note_repeat();
        }
        Ok::<_, Error>(())
    })?;
    outcomes.iter().for_each(|outcome| engine.shared.stats.count_purchase(outcome));
    let all_counts = outcomes.iter().map(counts);
    let reply = match (named.is_empty(), list.errors.is_empty()) {
        (true, true) => Reply::ManyCounts(all_counts.collect()),
        (true, false) => list.merge(all_counts.map(Reply::Counts)),
        (false, _) => list.merge(named.into_iter()),
    };
    Ok(Answer::new(reply, outcomes.iter().any(needs_replication)))
}

/// Decides on every purchase, and then takes their sum.
fn batch_from_counter<H: Host>(
    transaction: &mut Transaction<H>,
    purchases: &[Purchase],
    outcomes: &mut Vec<Outcome>,
) -> Result<(), Error> {
    let (at_first, mut taken) = (read_counter(&transaction.keys[0], &Purchase::default())?, 0);
    for purchase in purchases {
        let outcome = decide_on_counter(at_first.map(|at_first| at_first - taken as i64), purchase);
        taken += outcome.moved;
        outcomes.push(outcome);
    }
    match outcomes.last().filter(|_| taken != 0) {
        Some(last) => transaction.take_from_counter(0, last.available, taken),
        None => Ok(()),
    }
}
