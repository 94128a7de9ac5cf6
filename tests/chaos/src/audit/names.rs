//! Seats and codes: who had each name according to the stream, against the replies and the final list of units.

use std::collections::{BTreeMap, BTreeSet};

use super::{Check, Findings};
use crate::books::{Books, Event};
use crate::history::{Order, Verb, Wish};
use crate::shop::Kind;

pub fn audit(books: &Books, orders: &[Order], findings: &mut Findings) {
    let kind = Kind::of(&books.sale);
    if kind == Kind::Plain {
        return;
    }
    let mut owners = Owners::default();
    for event in &books.events {
        if let Err(check) = owners.follow(event, kind) {
            findings.add(check, format!("in the stream of {}: {event:?}", books.sale));
        }
    }
    for order in orders.iter().filter(|order| order.sales[0] == books.sale) {
        if let Err(check) = check_replies(order, &owners, kind) {
            findings.add(check, format!("{order:?} had {:?}", owners.history.get(order.id.as_str())));
        }
    }
    check_list(books, &owners, kind, findings);
}

#[derive(Default)]
struct Owners<'a> {
    /// The live order of each name.
    live: BTreeMap<&'a str, &'a str>,
    /// Names that nobody may take again.
    spent: BTreeSet<&'a str>,
    paid_orders: BTreeSet<&'a str>,
    /// Each order's names after each of its events.
    history: BTreeMap<&'a str, Vec<&'a [String]>>,
}

impl<'a> Owners<'a> {
    fn follow(&mut self, event: &'a Event, kind: Kind) -> Result<(), Check> {
        let order = event.order.as_str();
        let history = self.history.entry(order).or_default();
        let before = history.last().copied().unwrap_or_default();
        history.push(&event.names);
        if event.name == "sold" {
            self.paid_orders.insert(order);
        }
        if kind == Kind::Codes && !self.paid_orders.contains(order) {
            return if event.names.is_empty() { Ok(()) } else { Err(Check::CodeShown) };
        }

        let is_live = matches!(event.name.as_str(), "held" | "extended" | "sold" | "amended");
        let after = if is_live { &event.names[..] } else { &[] };
        for name in before.iter().filter(|name| !after.contains(name)) {
            // An order that has ended still shows names, which may be another's by now.
            if self.live.get(name.as_str()) == Some(&order) {
                self.live.remove(name.as_str());
                self.spent.extend((event.norestock || kind == Kind::Codes).then_some(name.as_str()));
            }
        }
        let mut is_taken_twice = false;
        for name in after {
            let owner = self.live.insert(name, order);
            is_taken_twice |= owner.is_some_and(|owner| owner != order) || self.spent.contains(name.as_str());
        }
        if is_taken_twice {
            Err(Check::NameTakenTwice)
        } else if is_live && BTreeSet::from_iter(after).len() as i64 != event.quantity {
            Err(Check::NamesDiffer)
        } else {
            Ok(())
        }
    }
}

fn check_replies(order: &Order, owners: &Owners, kind: Kind) -> Result<(), Check> {
    let had = owners.history.get(order.id.as_str()).map_or(&[][..], Vec::as_slice);
    let mut is_paid = order.hold_ms == 0 && order.is_acknowledged();
    for call in &order.calls {
        is_paid |= call.verb == Verb::Confirm && call.succeeded();
        let is_secret = kind == Kind::Codes && !is_paid;
        if is_secret && !call.names.is_empty() {
            return Err(Check::CodeShown);
        }
        let must_show = call.verb == Verb::Buy && call.succeeded() && !is_secret;
        if (must_show || !call.names.is_empty()) && !had.contains(&&call.names[..]) {
            return Err(Check::NamesDiffer);
        }
    }
    let is_granted = |names: &&[String]| match &order.wish {
        Wish::Any => true,
        Wish::Together => are_side_by_side(names),
        Wish::Pick(seats) => BTreeSet::from_iter(seats) == BTreeSet::from_iter(*names),
    };
    if had.first().is_none_or(is_granted) { Ok(()) } else { Err(Check::NamesDiffer) }
}

/// A seat's name is its row, a slash and its place.
fn are_side_by_side(seats: &[String]) -> bool {
    let next = |seat: &str| {
        let (row, place) = seat.split_once('/')?;
        Some(format!("{row}/{}", place.parse::<u32>().ok()? + 1))
    };
    seats.windows(2).all(|pair| next(&pair[0]).as_ref() == Some(&pair[1]))
}

/// No order is still held when the list is read.
fn check_list(books: &Books, owners: &Owners, kind: Kind, findings: &mut Findings) {
    for unit in &books.units {
        let name = unit.name.as_deref().unwrap_or_default();
        let (owner, is_spent) = (owners.live.get(name).copied(), owners.spent.contains(name));
        let is_right = match unit.state.as_str() {
            "sold" => owner.is_some() && owner == unit.order.as_deref(),
            "lost" => is_spent || (kind == Kind::Codes && unit.name.is_none()),
            state => state == "free" && owner.is_none() && !is_spent,
        };
        if kind == Kind::Codes && unit.name.is_some() && owner.is_none() && !is_spent {
            findings.add(Check::CodeShown, format!("{} lists {unit:?}", books.sale));
        } else if !is_right {
            findings.add(Check::NamesDiffer, format!("{} lists {unit:?}, which is {owner:?}'s", books.sale));
        }
    }
    let sold = books.units.iter().filter(|unit| unit.state == "sold").count();
    if sold != owners.live.len() {
        let detail = format!("{} lists {sold} sold units, not {}", books.sale, owners.live.len());
        findings.add(Check::NamesDiffer, detail);
    }
}
