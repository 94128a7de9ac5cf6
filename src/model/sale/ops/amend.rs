//! Changing an order's quantity, in one sale or in all those of a cart.

use smallvec::SmallVec;

use super::choosing::Swap;
use super::outcome::Outcome;
use crate::codec::limits::{MAX_AMENDMENTS, MAX_AMENDMENTS_WITH_REFUNDS, MAX_ORDER_UNITS};
use crate::model::error::RequestError;
use crate::model::sale::order::{Edit, State};
use crate::model::sale::store::index::Id;
use crate::model::sale::store::position::Position;
use crate::model::sale::timed::pace::Budget;
use crate::model::sale::units::lists::UnitList;
use crate::model::sale::writer::SaleWriter;
use crate::model::status::Status;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Amendment<'a> {
    pub order: &'a [u8],
    pub id: &'a [u8],
    /// One for each line.
    pub deltas: &'a [i64],
    pub no_restock: bool,
    /// Empty unless there is only one line.
    pub swap: Swap<'a>,
}

impl Amendment<'_> {
    /// Whether it gives the order a unit that it did not have.
    pub fn takes_units(&self) -> bool {
        self.swap.pick.is_some() || self.deltas.iter().any(|&delta| delta > 0)
    }
}

/// What one line would answer.
struct Line<'a> {
    edit: Edit<'a>,
    status: Status,
    found: Option<Position>,
}

impl Line<'_> {
    fn has_id(&self) -> bool {
        matches!(self.status, Status::Repeat | Status::Conflict)
    }
}

/// Amends the order on every line or on none. A line that is `None` is a missing key.
pub fn amend(lines: &mut [Option<SaleWriter>], amendment: &Amendment) -> Result<Outcome, RequestError> {
    let Amendment { order, id, deltas, no_restock, ref swap } = *amendment;
    deltas.iter().try_for_each(|&delta| swap.check(delta))?;
    if no_restock && deltas.iter().any(|&delta| delta > 0) {
        return Err(RequestError::NoRestockWithAddedUnits);
    }
    for writer in lines.iter().flatten().filter(|_| !swap.is_empty()) {
        let seats = writer.sale.seats()?;
        swap.pick.map(|names| seats.find_all(names)).transpose()?;
    }
    let (order, mut budget) = (Id::new(order), Budget::for_lines(lines.len()));
    let mut plans = SmallVec::<[Line; 4]>::new();
    for (line, &delta) in lines.iter_mut().zip(deltas) {
        let mut plan = Line {
            edit: Edit { id, delta, no_restock, swap: swap.hash() },
            status: Status::NotFound,
            found: None,
        };
        if let Some(writer) = line {
            writer.draw_if_due();
            plan.found = writer.find_and_expire(order);
            plan.status =
                plan.found.map_or(plan.status, |at| writer.decide_edit(at, &plan.edit, swap, &mut budget));
        }
        plans.push(plan);
    }
    let mut outcome = match plans.iter().position(Line::has_id) {
        refuser @ Some(_) if !plans.iter().all(Line::has_id) => {
            Outcome { refuser, ..Outcome::of(Status::Conflict) }
        }
        _ => Outcome::of_lines(plans.iter().map(|line| line.status)),
    };
    if outcome.status == Status::Ok {
        lines.iter().flatten().zip(&plans).try_for_each(|(writer, line)| writer.may_edit(line, swap))?;
    }
    for (number, (writer, line)) in lines.iter_mut().zip(&plans).enumerate() {
        let Some(writer) = writer else { continue };
        if let Some(position) = line.found.filter(|_| outcome.status == Status::Ok) {
            writer.make_edit(order.bytes, position, line.edit, swap);
            outcome.moved += line.edit.delta.unsigned_abs();
        }
        if number == 0 {
            let order = line.found.and_then(|position| writer.sale.log.order(position));
            outcome.quantity =
                order.filter(|order| order.state.has_units()).map_or(0, |order| order.quantity);
        }
        writer.serve(&mut budget);
    }
    Ok(outcome)
}

impl SaleWriter<'_> {
    fn decide_edit(&mut self, position: Position, edit: &Edit, swap: &Swap, budget: &mut Budget) -> Status {
        if let Some(earlier) = self.sale.log.edits(position).find(|earlier| earlier.id == edit.id) {
            return if earlier == *edit { Status::Repeat } else { Status::Conflict };
        }
        let Some(order) = self.sale.log.order(position) else { return Status::NotFound };
        let units = edit.delta.unsigned_abs();
        if let Some(refusal) = order.state.refusal() {
            return refusal;
        } else if (edit.delta < 0 && units > order.quantity)
            || self.sale.without_dropped(self.sale.units_of(position), swap.drop).is_none()
        {
            return Status::Exceeded;
        } else if edit.delta > 0 && order.state == State::Sold {
            return Status::Sold;
        } else if let Some(closed) = self.sale.settings.closed_status(self.now_ms).filter(|_| edit.delta > 0)
        {
            return closed;
        } else if edit.delta <= 0 && swap.pick.is_none() {
            return Status::Ok;
        }
        let picked = self.sale.picked(swap.pick);
        self.expire_then_check_units(&picked, budget, |writer, budget| match edit.delta {
            1.. => writer.expire_then_check_order(position, units, budget),
            // The dropped seats do not come back, so the picked ones must not be those kept for the queue.
            _ if edit.no_restock && writer.sale.free_units() < picked.len() as u64 => Status::SoldOut,
            _ => Status::Ok,
        })
    }

    fn may_edit(&self, line: &Line, swap: &Swap) -> Result<(), RequestError> {
        let position = line.found.expect("only a stored order is amended");
        let (state, quantity) = self.sale.log.units(position).expect("only an order is amended");
        if self.sale.units().is_some() && quantity.saturating_add_signed(line.edit.delta) > MAX_ORDER_UNITS {
            return Err(RequestError::TooManyUnitsInOrder);
        }
        let is_refund = line.edit.delta < 0 && state == State::Sold;
        let most = if is_refund { MAX_AMENDMENTS_WITH_REFUNDS } else { MAX_AMENDMENTS };
        if self.sale.log.edit_count(position) >= most {
            return Err(RequestError::TooManyAmendments);
        }
        if line.edit.delta > 0 || swap.pick.is_some() { self.may_buy() } else { Ok(()) }
    }

    fn make_edit(&mut self, id: &[u8], position: Position, edit: Edit, swap: &Swap) {
        let (state, quantity) = self.sale.log.units(position).expect("only an order is amended");
        match (quantity.saturating_add_signed(edit.delta), state) {
            (0, State::Held) => self.end_by_edit(id, position, edit, State::Cancelled),
            (0, _) => self.end_by_edit(id, position, edit, State::Refunded),
            (quantity, _) => {
                self.edit_order(id, position, edit, self.units_after_edit(position, quantity, swap))
            }
        }
    }

    fn units_after_edit(&self, position: Position, quantity: u64, swap: &Swap) -> UnitList {
        let Some(units) = self.sale.units() else { return UnitList::new() };
        let kept = self.sale.without_dropped(self.sale.units_of(position), swap.drop);
        let mut listed = kept.expect("the order has the dropped seats");
        listed.extend(self.sale.picked(swap.pick));
        units.resized(listed, quantity)
    }
}
