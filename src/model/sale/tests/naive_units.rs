//! The naive sale's seats and codes. Every question is answered by looking at every unit.

use super::naive::Naive;
use crate::model::error::RequestError;
use crate::model::sale::State::*;
use crate::model::sale::units::reading::ListedUnit;
use crate::model::sale::{Choice, NameList, Outcome, Purchase, State, UnitKind};
use crate::model::status::Status;

#[derive(Clone)]
pub struct NaiveUnit {
    name: Vec<u8>,
    row: Vec<u8>,
    /// Its state for good, once no order has it and it cannot be sold again.
    retired: Option<&'static str>,
    was_sold: bool,
}

impl Naive {
    fn has_codes(&self) -> bool {
        self.kind == Some(UnitKind::Codes)
    }

    pub fn owner(&self, unit: usize) -> Option<usize> {
        self.orders.iter().position(|order| matches!(order.state, Held | Sold) && order.units.contains(&unit))
    }

    pub fn free(&self) -> Vec<usize> {
        let is_free = |&unit: &usize| self.units[unit].retired.is_none() && self.owner(unit).is_none();
        (0..self.units.len()).filter(is_free).collect()
    }

    /// `None` if a name is unknown.
    pub fn numbers(&self, names: Option<NameList>) -> Option<Vec<usize>> {
        let names = names.into_iter().flat_map(NameList::iter);
        names.map(|name| self.units.iter().position(|unit| unit.name == name)).collect()
    }

    pub fn run_of(&self, count: u64) -> Option<Vec<usize>> {
        let is_run = |seats: &&[usize]| {
            let (first, last) = (seats[0], seats[seats.len() - 1]);
            last - first + 1 == seats.len() && self.units[first].row == self.units[last].row
        };
        self.free().windows(count as usize).find(is_run).map(<[usize]>::to_vec)
    }

    pub fn check_seats(&self) -> Result<(), RequestError> {
        match self.kind {
            None => Err(RequestError::UnitsHaveNoNames),
            Some(UnitKind::Codes) => Err(RequestError::CodesAreSecret),
            Some(UnitKind::Seats) => Ok(()),
        }
    }

    pub fn check_names(&self, purchase: &Purchase) -> Result<(), RequestError> {
        if purchase.choice.is_some() {
            if purchase.may_queue {
                return Err(RequestError::QueueWithChoice);
            }
            self.check_seats()?;
        }
        match (purchase.order, purchase.choice) {
            (None, _) if self.kind.is_some() => Err(RequestError::NamedPurchaseWithoutOrder),
            (Some(id), Some(&Choice::Pick(names))) if self.find(id).is_none() => {
                self.numbers(Some(names)).map(drop).ok_or(RequestError::UnknownUnit)
            }
            _ => Ok(()),
        }
    }

    pub fn chosen(&self, purchase: &Purchase) -> Vec<usize> {
        match purchase.choice {
            None => Vec::new(),
            Some(Choice::Together) => self.run_of(purchase.quantity).unwrap(),
            Some(&Choice::Pick(names)) => self.numbers(Some(names)).unwrap(),
        }
    }

    pub fn spends(&self, at: usize) -> bool {
        self.has_codes() && self.orders[at].state == Sold
    }

    pub fn retire(&mut self, at: usize, units: &[usize], state: &'static str) {
        for &unit in units {
            (self.units[unit].retired, self.units[unit].was_sold) =
                (Some(state), self.orders[at].state == Sold);
        }
    }

    /// Gives the order the first free units, or takes its last ones, until it has `count`.
    pub fn fill(&mut self, at: usize, mut units: Vec<usize>, count: u64) {
        if self.kind.is_some() {
            units.extend(self.free());
            units.truncate(count as usize);
            units.sort_unstable();
            self.orders[at].units = units;
        }
    }

    /// Comes before the order's state changes.
    pub fn move_units(&mut self, at: usize, to: State, no_restock: bool) {
        let order = self.orders[at].clone();
        if matches!(to, Held | Sold) {
            return self.fill(at, order.units, order.quantity);
        } else if no_restock {
            self.retire(at, &order.units, "lost");
        }
        if self.has_codes() && order.state != Sold {
            self.orders[at].units.clear();
        }
    }

    pub fn add_units(&mut self, id: &[u8], names: NameList) -> Result<Outcome, RequestError> {
        self.kind.ok_or(RequestError::UnitsHaveNoNames)?;
        let row: Vec<_> = self.units.iter().filter(|unit| unit.row == id).map(|unit| &*unit.name).collect();
        let status = if names.iter().eq(row.iter().copied()) {
            Status::Repeat
        } else if !row.is_empty() || self.units.iter().any(|unit| names.iter().any(|name| name == unit.name))
        {
            Status::Conflict
        } else {
            let unit = |name: &[u8]| NaiveUnit {
                name: name.to_vec(),
                row: id.to_vec(),
                retired: None,
                was_sold: false,
            };
            self.units.extend(names.iter().map(unit));
            self.total += names.count();
            Status::Ok
        };
        Ok(self.stock_outcome(status, if status == Status::Ok { names.count() } else { 0 }))
    }

    pub fn names_of(&self, at: usize) -> Option<Vec<&[u8]>> {
        let order = &self.orders[at];
        let is_secret = self.has_codes() && order.state == Held;
        self.kind
            .map(|_| order.units.iter().filter(|_| !is_secret).map(|&unit| &*self.units[unit].name).collect())
    }

    pub fn listed_units(&self) -> Vec<ListedUnit<'_>> {
        let listed = self.units.iter().enumerate().map(|(number, unit)| {
            let order = self.owner(number).map(|at| &self.orders[at]);
            let state = order.map(|order| order.state.word()).or(unit.retired).unwrap_or("free");
            let is_shown = !self.has_codes() || unit.was_sold || state == "sold";
            ListedUnit { name: is_shown.then_some(&unit.name), state, order: order.map(|order| &*order.id) }
        });
        listed.collect()
    }
}
