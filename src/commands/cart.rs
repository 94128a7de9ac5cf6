//! `MDECR`: check every line, then decide on every line, and only then take from any.

use smallvec::SmallVec;

use super::parse;
use super::purchase::read_counter;
use crate::model::sale::Purchase;
use crate::model::{Status, counter};
use crate::runtime::counter::Arguments;
use crate::runtime::{self, Ledger, now_ms, stats};
use crate::server::{Ctx, Error, Key, Str};

struct Line<'a> {
    name: &'a Str,
    key: Key<'a>,
    purchase: Purchase<'a>,
    /// What is available, if the key is a counter.
    counter: Option<i64>,
}

impl Line<'_> {
    fn ledger<'l>(&'l self, ctx: &'l Ctx, now_ms: u64) -> Option<Ledger<'l>> {
        Ledger::open(ctx, self.name, &self.key, || now_ms)
    }
}

pub fn mdecr(ctx: &Ctx, args: &[Str]) -> Result<(), Error> {
    if ctx.answer_keys_request(|| parse::cart_keys(args).len()) {
        return Ok(());
    }
    let open = |(name, purchase)| Line { name, key: ctx.open_for_writing(name), purchase, counter: None };
    let mut lines: SmallVec<[Line; 4]> = parse::mdecr(args)?.into_iter().map(open).collect();
    let now_ms = now_ms();
    let hold_ms = check(ctx, &mut lines, now_ms)?;
    let (status, refuser) = decide(ctx, &lines, now_ms)?;
    let mut taken = 0;
    if status == Status::Ok {
        for line in &mut lines {
            if let Some(available) = line.counter {
                runtime::counter::take(
                    ctx,
                    line.name,
                    &mut line.key,
                    available,
                    line.purchase.quantity,
                    Arguments::Other,
                );
            } else if let Some(mut ledger) = line.ledger(ctx, now_ms) {
                ledger.commit(&line.purchase.effect(hold_ms, now_ms))?;
            }
            taken += line.purchase.quantity;
        }
    } else if let (Status::Repeat, Some(ledger)) = (status, lines[0].ledger(ctx, now_ms)) {
        ledger.acknowledge();
    }
    stats::count_purchase(status);
    ctx.reply((status.word(), refuser.map(|line| lines[line].name.as_ref()), taken));
    Ok(())
}

/// Finds any mistake before anything changes, and gives the cart's hold: the shortest of any line, or 0.
fn check(ctx: &Ctx, lines: &mut [Line], now_ms: u64) -> Result<u64, Error> {
    let mut shortest_ms = None;
    for line in lines {
        let terms = line.ledger(ctx, now_ms).map(|ledger| ledger.sale().terms(&line.purchase));
        match terms.transpose()? {
            Some(0) => {}
            Some(hold_ms) => shortest_ms = Some(hold_ms.min(shortest_ms.unwrap_or(hold_ms))),
            None => line.counter = read_counter(&line.key, &line.purchase)?,
        }
    }
    Ok(shortest_ms.unwrap_or(0))
}

fn decide(ctx: &Ctx, lines: &[Line], now_ms: u64) -> Result<(Status, Option<usize>), Error> {
    let status_of = |line: &Line| match (line.ledger(ctx, now_ms), line.counter) {
        (Some(mut ledger), _) => ledger.decide_purchase(&line.purchase, lines.len()),
        (None, Some(available)) => Ok(counter::decide(available, line.purchase.quantity, true)),
        (None, None) => Ok(Status::NotFound),
    };
    let statuses: SmallVec<[Status; 16]> = lines.iter().map(status_of).collect::<Result<_, _>>()?;
    Ok(Status::of_cart(&statuses))
}
