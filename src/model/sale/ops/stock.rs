//! Changing how much a sale has to sell.

use super::outcome::Outcome;
use crate::codec::limits::{MAX_NAMED_UNITS, MAX_UNITS};
use crate::model::error::RequestError;
use crate::model::sale::changes::Notice;
use crate::model::sale::effect::SaleEffect;
use crate::model::sale::store::index::Id;
use crate::model::sale::timed::pace::Budget;
use crate::model::sale::totals::StockCount;
use crate::model::sale::units::name_list::NameList;
use crate::model::sale::writer::SaleWriter;
use crate::model::status::Status;

impl SaleWriter<'_> {
    /// Adds units or withdraws them, once for each `id`. `delta` is not 0.
    pub fn restock(&mut self, id: &[u8], delta: i64) -> Result<Outcome, RequestError> {
        self.check_has_no_names()?;
        if let Some(position) = self.sale.find_restock(Id::new(id)) {
            let is_same = self.sale.log.get(position).restock_delta() == Some(delta);
            return Ok(self.stock_outcome(if is_same { Status::Repeat } else { Status::Conflict }));
        } else if self.sale.available().checked_add_signed(delta).is_none() {
            return Ok(self.stock_outcome(Status::SoldOut));
        } else if self.sale.inventory.total.saturating_add_signed(delta) > MAX_UNITS {
            return Err(RequestError::StockTooLarge);
        }
        self.may_store()?;
        self.draw_if_due();
        self.commit(&SaleEffect::Restock { id, delta, at_ms: self.now_ms }, Notice::Restock);
        self.catch_up_if_behind(&Budget::for_lines(1));
        Ok(Outcome { moved: delta.unsigned_abs(), ..self.stock_outcome(Status::Ok) })
    }

    /// Takes a warehouse's count of all that the sale has had to sell. `version` is not 0.
    pub fn set_stock(&mut self, total: u64, version: u64) -> Result<Outcome, RequestError> {
        self.check_has_no_names()?;
        let (last, count) = (self.sale.count(), StockCount { version, total });
        let status = if version < last.version {
            Status::Stale
        } else if version == last.version {
            if count == last { Status::Repeat } else { Status::Conflict }
        } else {
            self.draw_if_due();
            self.commit(&SaleEffect::SetStock { total, lost: self.sale.lost(), count }, Notice::SetStock);
            Status::Ok
        };
        Ok(self.stock_outcome(status))
    }

    /// Appends a row of seats, or some codes, once for each `id`. No name is in `names` twice.
    pub fn add_units(&mut self, id: &[u8], names: NameList) -> Result<Outcome, RequestError> {
        let units = self.sale.named_units()?;
        if let Some(row) = units.find_row(id) {
            let is_same = units.names_of(row).list() == Some(names);
            return Ok(self.stock_outcome(if is_same { Status::Repeat } else { Status::Conflict }));
        } else if names.iter().any(|name| units.find(name).is_some()) {
            return Ok(self.stock_outcome(Status::Conflict));
        } else if u64::from(units.len()) + names.count() > MAX_NAMED_UNITS {
            return Err(RequestError::TooManyUnits);
        }
        self.draw_if_due();
        self.commit(&SaleEffect::AddUnits { id, names }, Notice::AddUnits);
        Ok(Outcome { moved: names.count(), ..self.stock_outcome(Status::Ok) })
    }

    fn check_has_no_names(&self) -> Result<(), RequestError> {
        self.sale.units().map_or(Ok(()), |_| Err(RequestError::UnitsHaveNames))
    }

    fn stock_outcome(&mut self, status: Status) -> Outcome {
        self.serve(&mut Budget::for_lines(1));
        Outcome { available: self.sale.available(), ..Outcome::of(status) }
    }
}
