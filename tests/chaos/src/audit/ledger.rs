//! A sale's orders, rebuilt from its events as a worker that fills a database would.

use std::collections::BTreeMap;

use super::Check;
use super::stock::with_total;
use crate::books::{Entry, Event, Totals};
use crate::history::Micros;
use crate::shop::Kind;

#[derive(Default)]
pub struct Ledger {
    /// By order id.
    pub lines: BTreeMap<String, Line>,
    /// The ids of the queued orders, first to last.
    pub queue: Vec<String>,
    /// The units that count against each buyer's limit.
    pub buyers: BTreeMap<String, i64>,
    units: Totals,
    kind: Kind,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub entry: Entry,
    pub lost: i64,
    pub amendments: Vec<String>,
    /// Of its hold, if it has had one.
    pub deadline: Option<Micros>,
}

impl Ledger {
    pub fn of(sale: &str) -> Self {
        Self { kind: Kind::of(sale), ..Self::default() }
    }

    pub fn totals(&self, total: i64) -> Totals {
        with_total(self.units, total)
    }

    pub fn state_of(&self, order: &str) -> Option<&str> {
        self.lines.get(order).map(|line| line.entry.state.as_str())
    }

    /// The units that the event would take from those that are available.
    pub fn taken_by(&self, event: &Event) -> i64 {
        match (self.state_of(&event.order), event.name.as_str(), &event.amendment) {
            (None | Some("queued" | "expired"), "held" | "sold", _) => event.quantity,
            (_, "amended", Some((_, delta))) => (*delta).max(0),
            _ => 0,
        }
    }

    /// What the event makes of its order, or the check that it fails.
    pub fn line_after(&self, event: &Event) -> Result<Line, Check> {
        let before = self.state_of(&event.order);
        let state = match (before, event.name.as_str()) {
            (Some(same @ "held"), "extended") | (Some(same @ ("held" | "sold")), "amended") => same,
            (None, after @ ("held" | "sold" | "queued"))
            | (Some("queued"), after @ "held")
            | (Some("queued" | "held"), after @ ("sold" | "cancelled" | "expired" | "refunded"))
            | (Some("sold"), after @ "refunded")
            | (Some("expired"), after @ "sold") => after,
            (_, "held" | "sold" | "queued") => return Err(Check::TakenTwice),
            _ => return Err(Check::StreamDiffers),
        };
        let mut line = self.lines.get(&event.order).cloned().unwrap_or_else(|| Line::first(event));
        let given_back = if event.name == "amended" {
            let (id, delta) = event.amendment.clone().ok_or(Check::StreamDiffers)?;
            if line.amendments.contains(&id) {
                return Err(Check::TakenTwice);
            }
            line.amendments.push(id);
            line.entry.quantity += delta;
            -delta
        } else {
            line.entry.quantity
        };
        let was_shown = self.kind == Kind::Codes && before == Some("sold");
        line.lost += if event.norestock || was_shown { given_back.max(0) } else { 0 };
        line.deadline = event.deadline.or(line.deadline);
        line.entry.state = state.to_owned();

        let from = before.filter(|&before| event.name == "amended" || matches!(before, "queued" | "expired"));
        let expected = (from, &line.entry.buyer, line.entry.quantity, &line.entry.data);
        let describes_it = expected == (event.from.as_deref(), &event.buyer, event.quantity, &event.data);
        if describes_it { Ok(line) } else { Err(Check::StreamDiffers) }
    }

    pub fn write(&mut self, order: &str, line: Line) {
        self.count(&line, 1);
        self.queue.retain(|queued| queued != order);
        if line.entry.state == "queued" {
            self.queue.push(order.to_owned());
        }
        if let Some(before) = self.lines.insert(order.to_owned(), line) {
            self.count(&before, -1);
        }
    }

    fn count(&mut self, line: &Line, sign: i64) {
        self.units.lost += sign * line.lost;
        let units = match line.entry.state.as_str() {
            "held" => &mut self.units.held,
            "sold" => &mut self.units.sold,
            "queued" => &mut self.units.queued,
            _ => return,
        };
        *units += sign * line.entry.quantity;
        *self.buyers.entry(line.entry.buyer.clone()).or_default() += sign * line.entry.quantity;
    }
}

impl Line {
    fn first(event: &Event) -> Self {
        let Event { name, buyer, quantity, data, .. } = event.clone();
        let entry = Entry { state: name, buyer, quantity, ordered: quantity, data };
        Self { entry, lost: 0, amendments: Vec::new(), deadline: None }
    }
}
