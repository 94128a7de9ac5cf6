//! Confirming, cancelling, refunding and extending an order, in one sale or in all those of a cart.

use smallvec::SmallVec;

use super::outcome::Outcome;
use crate::model::error::RequestError;
use crate::model::sale::order::{Mark, Order, Standing, State};
use crate::model::sale::store::index::Id;
use crate::model::sale::store::position::Position;
use crate::model::sale::timed::pace::Budget;
use crate::model::sale::units::lists::UnitList;
use crate::model::sale::writer::SaleWriter;
use crate::model::status::Status;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Settlement {
    Confirm,
    Cancel,
    Refund { no_restock: bool },
    Extend { by_ms: u64 },
}

/// What one line would do.
#[derive(Clone, Copy)]
enum Plan {
    Answer(Status),
    Move(Standing),
    /// Stores an unknown order as cancelled, so that its purchase is refused should it still come.
    CancelAhead,
}

struct Line {
    plan: Plan,
    found: Option<Position>,
}

impl Line {
    fn status(&self) -> Status {
        if let Plan::Answer(status) = self.plan { status } else { Status::Ok }
    }
}

/// Settles `order` on every line or on none. A line that is `None` is a missing key.
pub fn settle(
    lines: &mut [Option<SaleWriter>],
    order: &[u8],
    settlement: Settlement,
) -> Result<Outcome, RequestError> {
    let (id, mut budget) = (Id::new(order), Budget::for_lines(lines.len()));
    let mut plans = SmallVec::<[Line; 4]>::new();
    for line in lines.iter_mut() {
        plans.push(match line {
            Some(writer) => writer.plan_settlement(id, settlement, &mut budget),
            None => Line { plan: Plan::Answer(Status::NotFound), found: None },
        });
    }
    let mut outcome = Outcome::of_lines(plans.iter().map(Line::status));
    outcome.is_too_late = settlement == Settlement::Confirm && outcome.status == Status::Expired;
    if outcome.status == Status::Ok && settlement == Settlement::Cancel {
        let unknown = lines.iter().flatten().zip(&plans).filter(|(_, line)| line.found.is_none());
        unknown.map(|(writer, _)| writer).try_for_each(SaleWriter::may_store_unknown_order)?;
    }
    for (writer, line) in lines.iter_mut().zip(&plans) {
        let Some(writer) = writer else { continue };
        if outcome.status.is_success() {
            writer.apply_plan(id, line, &mut outcome, &budget);
        } else if let Some(position) = line.found.filter(|_| outcome.is_too_late) {
            writer.close_late_window(position);
        }
        writer.serve(&mut budget);
    }
    Ok(outcome)
}

/// As if a late confirmation would get its units.
fn decide(order: &Order, settlement: Settlement, now_ms: u64) -> Plan {
    use {Settlement::*, State::*};
    let to = |state, stamp_ms| Plan::Move(Standing::new(state, stamp_ms));
    match (order.state, settlement) {
        (Held, Confirm) => to(Sold, now_ms),
        (Expired, Confirm) if order.late_ms().is_some_and(|late_ms| now_ms < late_ms) => to(Sold, now_ms),
        (Held | Queued, Cancel) => to(Cancelled, now_ms),
        (Held | Sold | Queued, Refund { no_restock }) => {
            Plan::Move(Standing::ended(Refunded, no_restock, now_ms))
        }
        (Held, Extend { by_ms }) if now_ms + by_ms > order.stamp_ms => to(Held, now_ms + by_ms),
        (Sold, Cancel | Extend { .. }) => Plan::Answer(Status::Sold),
        (_, Refund { no_restock: true }) if order.mark != Mark::NoRestock => Plan::Answer(Status::Conflict),
        (_, Cancel | Refund { .. }) if order.mark == Mark::LateWindow => to(Expired, now_ms),
        (_, Cancel | Refund { .. }) => Plan::Answer(Status::Repeat),
        (state, Confirm | Extend { .. }) => Plan::Answer(state.refusal().unwrap_or(Status::Repeat)),
    }
}

impl SaleWriter<'_> {
    fn plan_settlement(&mut self, id: Id, settlement: Settlement, budget: &mut Budget) -> Line {
        self.draw_if_due();
        let found = self.find_and_expire(id);
        let Some((position, order)) =
            found.and_then(|position| Some((position, self.sale.log.order(position)?)))
        else {
            let is_cancel = settlement == Settlement::Cancel;
            return Line {
                plan: if is_cancel { Plan::CancelAhead } else { Plan::Answer(Status::NotFound) },
                found,
            };
        };
        let mut plan = decide(&order, settlement, self.now_ms);
        if let (State::Expired, Plan::Move(Standing { state: State::Sold, .. })) = (order.state, plan) {
            // An expired order lists its seats, but no codes.
            let (quantity, seats) = (order.quantity, self.sale.units_of(position));
            let check = |writer: &mut Self, budget: &mut _| {
                writer.expire_then_check_order(position, quantity, budget)
            };
            if self.expire_then_check_units(&seats, budget, check) != Status::Ok {
                plan = Plan::Answer(Status::Expired);
            }
        }
        Line { plan, found }
    }

    /// Does one line's part, and adds it to `outcome`.
    fn apply_plan(&mut self, id: Id, line: &Line, outcome: &mut Outcome, budget: &Budget) {
        let Some(position) = line.found else {
            let order = Order::new(id.bytes, 0, Standing::new(State::Cancelled, self.now_ms), self.now_ms);
            self.place(order, self.sale.search(&self.sale.orders, id).1, None, UnitList::new());
            return self.catch_up_if_behind(budget);
        };
        if let (Plan::Move(to), Some((from, quantity))) = (line.plan, self.sale.log.units(position)) {
            let moves_units = from != to.state && (from.has_units() || to.state.has_units());
            outcome.moved += if moves_units { quantity } else { 0 };
            self.move_order(position, to);
        }
        let deadlines = [outcome.deadline_ms, self.sale.log.get(position).deadline_ms()];
        outcome.deadline_ms = deadlines.into_iter().flatten().min();
    }

    /// The shop returns a payment that came too late, so a second notice of it must not sell.
    fn close_late_window(&mut self, position: Position) {
        if self.sale.log.order(position).is_some_and(|order| order.mark == Mark::LateWindow) {
            self.move_order(position, Standing::new(State::Expired, self.now_ms));
        }
    }
}
