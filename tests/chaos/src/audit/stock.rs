//! Units: what the buyers were told, against what was supplied and what the sale's totals say.

use std::collections::BTreeMap;

use super::told::Told;
use super::{Check, Findings};
use crate::books::{Books, Totals};
use crate::history::{CLOCK_MARGIN, History, Micros, Supply};
use crate::shop::{BUYER_LIMIT, OPENING_STOCK, RAFFLE_STOCK};

/// One sale's total over time, by its supplier's records.
pub struct Supplied<'a> {
    supplies: Vec<&'a Supply>,
    /// At first, and after each supply.
    totals: Vec<i64>,
}

impl<'a> Supplied<'a> {
    pub fn to(sale: &str, history: &'a History) -> Self {
        let is_raffle = history.raffles.iter().any(|raffle| raffle.sale == sale);
        let supplies: Vec<_> = history.supplies.iter().filter(|supply| supply.sale == sale).collect();
        let opening = if is_raffle { RAFFLE_STOCK } else { OPENING_STOCK };
        let totals = [opening].into_iter().chain(supplies.iter().map(|supply| supply.total)).collect();
        Self { supplies, totals }
    }

    /// Every total that the sale can have had at that time. There are several while a supply is on its way.
    pub fn around(&self, time: Micros) -> &[i64] {
        let surely_made = self.supplies.partition_point(|supply| supply.answered + CLOCK_MARGIN < time);
        let perhaps_made = self.supplies.partition_point(|supply| supply.asked - CLOCK_MARGIN <= time);
        &self.totals[surely_made..=perhaps_made.max(surely_made)]
    }

    pub fn in_the_end(&self) -> i64 {
        self.totals[self.supplies.len()]
    }
}

pub fn audit(books: &Books, supplied: &Supplied, told: &[&Told], findings: &mut Findings) {
    check_ownership(&books.sale, supplied, told, findings);
    check_totals(books, supplied, findings);
    for supply in supplied.supplies.iter().filter(|supply| supply.taken_again) {
        findings.add(Check::TakenTwice, format!("a resend changed the stock: {supply:?}"));
    }
}

/// Uses the clients' records alone. Stock counts from when it was first offered, and a lower count later takes
/// nothing from those who own units.
fn check_ownership(sale: &str, supplied: &Supplied, told: &[&Told], findings: &mut Findings) {
    let mut highest = supplied.totals[0];
    let offered = supplied.supplies.iter().map(|supply| {
        let more = (supply.total - highest).max(0);
        highest += more;
        (supply.asked, -more)
    });
    let taken = told.iter().flat_map(|told| &told.owned).filter(|change| !change.norestock);
    let excess =
        peak(taken.map(|change| (change.at, change.units)).chain(offered).collect()) - supplied.totals[0];
    if excess > 0 {
        findings.add(Check::Oversold, format!("{sale} by {excess}"));
    }

    let mut buyers = BTreeMap::<_, Vec<_>>::new();
    for told in told {
        let changes = told.owned.iter().map(|change| (change.at, change.units));
        buyers.entry(&told.order.buyer).or_default().extend(changes);
    }
    for (buyer, changes) in buyers {
        let most = peak(changes);
        if most > BUYER_LIMIT {
            findings.add(Check::OverLimit, format!("{buyer} owned {most} of {sale}"));
        }
    }
}

/// The highest that a running sum gets.
fn peak(mut changes: Vec<(Micros, i64)>) -> i64 {
    changes.sort_unstable();
    let sums = changes.iter().scan(0, |sum, (_, change)| {
        *sum += change;
        Some(*sum)
    });
    sums.max().unwrap_or(0)
}

fn check_totals(books: &Books, supplied: &Supplied, findings: &mut Findings) {
    let units =
        |state| books.orders.values().filter(|order| order.state == state).map(|order| order.quantity).sum();
    // No stored order says what it lost, so that figure is checked against the stream instead.
    let in_orders =
        Totals { held: units("held"), sold: units("sold"), queued: units("queued"), ..books.totals };
    let expected = with_total(in_orders, supplied.in_the_end());
    if books.totals != expected {
        findings.add(Check::Unbalanced, format!("{} has {:?}, not {expected:?}", books.sale, books.totals));
    }
}

/// Works out the rest from the held, sold and lost units.
pub fn with_total(units: Totals, total: i64) -> Totals {
    let left = total - units.held - units.sold - units.lost;
    let available = left.max(0);
    Totals { available, shortfall: available - left, stock: available + units.held + units.sold, ..units }
}
