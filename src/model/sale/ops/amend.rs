//! Changing an order's quantity, in one sale or in all those of a cart.

use smallvec::SmallVec;

use super::outcome::Outcome;
use crate::codec::limits::{MAX_AMENDMENTS, MAX_AMENDMENTS_WITH_REFUNDS};
use crate::model::error::RequestError;
use crate::model::sale::order::{Edit, State};
use crate::model::sale::store::index::Id;
use crate::model::sale::store::position::Position;
use crate::model::sale::timed::pace::Budget;
use crate::model::sale::writer::SaleWriter;
use crate::model::status::Status;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Amendment<'a> {
    pub order: &'a [u8],
    pub id: &'a [u8],
    /// One for each line, and none of them 0.
    pub deltas: &'a [i64],
    pub no_restock: bool,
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
    let Amendment { order, id, deltas, no_restock } = *amendment;
    if no_restock && deltas.iter().any(|&delta| delta > 0) {
        return Err(RequestError::NoRestockWithAddedUnits);
    }
    let (order, mut budget) = (Id::new(order), Budget::for_lines(lines.len()));
    let mut plans = SmallVec::<[Line; 4]>::new();
    for (line, &delta) in lines.iter_mut().zip(deltas) {
        let mut plan = Line { edit: Edit { id, delta, no_restock }, status: Status::NotFound, found: None };
        if let Some(writer) = line {
            writer.draw_if_due();
            plan.found = writer.find_and_expire(order);
            plan.status =
                plan.found.map_or(plan.status, |at| writer.decide_edit(at, &plan.edit, &mut budget));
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
        lines.iter().flatten().zip(&plans).try_for_each(|(writer, line)| writer.may_edit(line))?;
    }
    for (number, (writer, line)) in lines.iter_mut().zip(&plans).enumerate() {
        let Some(writer) = writer else { continue };
        if let Some(position) = line.found.filter(|_| outcome.status == Status::Ok) {
            writer.make_edit(order.bytes, position, line.edit);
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
    fn decide_edit(&mut self, position: Position, edit: &Edit, budget: &mut Budget) -> Status {
        if let Some(earlier) = self.sale.log.edits(position).find(|earlier| earlier.id == edit.id) {
            return if earlier == *edit { Status::Repeat } else { Status::Conflict };
        }
        let Some(order) = self.sale.log.order(position) else { return Status::NotFound };
        let units = edit.delta.unsigned_abs();
        if let Some(refusal) = order.state.refusal() {
            refusal
        } else if edit.delta < 0 {
            if units > order.quantity { Status::Exceeded } else { Status::Ok }
        } else if order.state == State::Sold {
            Status::Sold
        } else {
            self.sale
                .settings
                .closed_status(self.now_ms)
                .unwrap_or_else(|| self.expire_then_check_order(position, units, budget))
        }
    }

    fn may_edit(&self, line: &Line) -> Result<(), RequestError> {
        let position = line.found.expect("only a stored order is amended");
        let is_refund = line.edit.delta < 0 && self.sale.log.get(position).state() == Some(State::Sold);
        let most = if is_refund { MAX_AMENDMENTS_WITH_REFUNDS } else { MAX_AMENDMENTS };
        if self.sale.log.edit_count(position) >= most {
            return Err(RequestError::TooManyAmendments);
        }
        if line.edit.delta > 0 { self.may_buy() } else { Ok(()) }
    }

    fn make_edit(&mut self, id: &[u8], position: Position, edit: Edit) {
        let order = self.sale.log.order(position);
        match order
            .filter(|order| order.quantity.saturating_add_signed(edit.delta) == 0)
            .map(|order| order.state)
        {
            None => self.edit_order(id, position, edit),
            Some(State::Held) => self.end_by_edit(id, position, edit, State::Cancelled),
            Some(_) => self.end_by_edit(id, position, edit, State::Refunded),
        }
    }
}
