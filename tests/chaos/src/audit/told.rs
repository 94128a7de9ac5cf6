//! What a buyer knows about an order from the answers alone, and whether each answer fits the earlier ones.

use super::{Check, Findings};
use crate::history::{Call, Micros, Order, Verb};
use crate::shop::{EXTENSION_MS, Kind};

pub struct Told<'a> {
    pub order: &'a Order,
    pub quantity: i64,
    pub lost: i64,
    /// The ids of the amendments that left it some units.
    pub amendments: Vec<usize>,
    /// How the units that the buyer owns changed. They count from the acknowledgement of the sale until the
    /// request that gave them up was first sent, so that no delay can cause a false alarm.
    pub owned: Vec<Move>,
    /// Every amendment that was made.
    used_ids: Vec<usize>,
    is_served: bool,
    is_sold: bool,
    /// Once it has ended for good, the states that it can have ended in.
    end: Option<&'static [&'static str]>,
    earliest_deadline: Micros,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub at: Micros,
    pub units: i64,
    pub norestock: bool,
}

impl<'a> Told<'a> {
    pub fn of(order: &'a Order, findings: &mut Findings) -> Self {
        let mut told = Self {
            order,
            quantity: order.quantity,
            lost: 0,
            amendments: Vec::new(),
            owned: Vec::new(),
            used_ids: Vec::new(),
            is_served: false,
            is_sold: false,
            end: None,
            earliest_deadline: 0,
        };
        for (index, call) in order.calls.iter().enumerate().filter(|_| order.is_acknowledged()) {
            let is_repeat = match call.verb {
                Verb::Amend { id, .. } => told.used_ids.contains(&id),
                verb => verb == Verb::Buy && index > 0,
            };
            if is_repeat && call.moved {
                findings.add(Check::TakenTwice, format!("call {index} moved units again: {order:?}"));
            }
            if !told.allows(call, is_repeat) {
                findings
                    .add(Check::LostOrder, format!("call {index} contradicts the earlier ones: {order:?}"));
            }
            if told.end.is_none() {
                told.learn(call, is_repeat);
            }
        }
        told
    }

    /// The books are read after the last deadline, so nothing is still held.
    pub fn final_states(&self) -> &'static [&'static str] {
        self.end.unwrap_or(match (self.is_sold, self.is_served, self.order.hold_ms) {
            (true, _, _) => &["sold"],
            (_, true, _) => &["expired"],
            (_, _, 0) => &["queued", "expired", "sold"],
            _ => &["queued", "expired"],
        })
    }

    fn allows(&self, call: &Call, is_repeat: bool) -> bool {
        let is_live = self.end.is_none();
        let ended_as = |state| self.end.is_some_and(|states| states.contains(&state));
        match (call.verb, call.status.as_str()) {
            (Verb::Amend { .. }, status) if is_repeat => status == "OK",
            (Verb::Refund { .. }, "OK") => true,
            (Verb::Cancel, "OK") => !(is_live && self.is_sold),
            (Verb::Extend, "OK") => is_live && !self.is_sold,
            (_, "OK") => is_live,
            (_, "QUEUED") => is_live && !self.is_served && self.order.may_queue,
            (_, "SOLD") => is_live && (self.is_sold || self.order.hold_ms == 0),
            (_, "CANCELLED") => ended_as("cancelled"),
            (_, "REFUNDED") => ended_as("refunded"),
            (_, "EXPIRED") => {
                !self.is_sold && (is_live || ended_as("expired")) && call.answered >= self.earliest_deadline
            }
            (Verb::Refund { norestock: true }, "CONFLICT") => !(is_live && self.is_sold),
            (Verb::Amend { delta, .. }, "EXCEEDED") => self.quantity + delta < 0,
            (Verb::Amend { delta, .. }, "LIMIT" | "SOLDOUT" | "ENDED") => delta > 0,
            (Verb::Amend { delta, .. }, "TAKEN") => delta == 0,
            _ => false,
        }
    }

    fn learn(&mut self, call: &Call, is_repeat: bool) {
        match (call.verb, call.status.as_str()) {
            (Verb::Buy, "OK") => {
                self.serve(call);
                self.hold_for(self.order.hold_ms, &self.order.calls[0]);
            }
            (Verb::Extend, "OK") => {
                self.serve(call);
                self.hold_for(EXTENSION_MS, call);
            }
            (Verb::Confirm, "OK") | (_, "SOLD") => self.sell(call),
            (Verb::Confirm, "EXPIRED") => self.end = Some(&["expired"]),
            (Verb::Cancel, "OK") => self.end = Some(&["cancelled", "expired"]),
            (Verb::Refund { norestock }, "OK") => {
                self.change(-self.quantity, norestock, call);
                let surely_had_units = self.is_sold || norestock;
                self.end = Some(if surely_had_units { &["refunded"] } else { &["refunded", "expired"] });
            }
            (Verb::Amend { id, delta, norestock }, "OK") if !is_repeat => {
                self.serve(call);
                self.change(delta, norestock, call);
                self.used_ids.push(id);
                if self.quantity + delta == 0 {
                    self.end = Some(if self.is_sold { &["refunded"] } else { &["cancelled"] });
                } else {
                    self.quantity += delta;
                    self.amendments.push(id);
                }
            }
            _ => {}
        }
    }

    fn serve(&mut self, call: &Call) {
        self.is_served = true;
        if self.order.hold_ms == 0 {
            self.sell(call);
        }
    }

    fn sell(&mut self, call: &Call) {
        if !self.is_sold {
            self.owned.push(Move { at: call.answered, units: self.quantity, norestock: false });
        }
        (self.is_served, self.is_sold) = (true, true);
    }

    fn hold_for(&mut self, ms: i64, call: &Call) {
        // A millisecond less, since the server counts in whole ones.
        self.earliest_deadline = self.earliest_deadline.max(call.asked + (ms - 1) * 1000);
    }

    fn change(&mut self, units: i64, norestock: bool, call: &Call) {
        let gives_back_codes = units < 0 && self.is_sold && Kind::of(&self.order.sales[0]) == Kind::Codes;
        let norestock = norestock || gives_back_codes;
        if self.is_sold {
            self.owned.push(Move { at: call.asked, units, norestock });
        }
        if norestock {
            self.lost -= units;
        }
    }
}
