//! The checks on effects that concern named units: above all, that no unit is given out twice.

use ahash::{AHashMap, AHashSet};

use crate::codec::limits::{MAX_NAMED_UNITS, MAX_ORDER_UNITS};
use crate::codec::wire::{Invalid, ensure};
use crate::model::sale::order::State;
use crate::model::sale::state::Sale;
use crate::model::sale::store::index::Id;
use crate::model::sale::units::handover::Handover;
use crate::model::sale::units::kind::UnitKind;
use crate::model::sale::units::lists::UnitList;
use crate::model::sale::units::name_list::NameList;
use crate::model::sale::units::owners::Retirement;

/// A sale's named units, as they would be after the effects that have been checked so far.
pub struct UnitsSummary<'a> {
    sale: &'a Sale,
    kind: UnitKind,
    len: u64,
    sold_without_buyer: u64,
    // What those effects have changed.
    is_free: AHashMap<u32, bool>,
    lists: AHashMap<&'a [u8], UnitList>,
    names: AHashSet<&'a [u8]>,
    row_ids: AHashSet<&'a [u8]>,
}

impl<'a> UnitsSummary<'a> {
    pub fn new(sale: &'a Sale, kind: UnitKind) -> Box<Self> {
        let (len, sold_without_buyer) =
            sale.units().map_or((0, 0), |units| (units.len().into(), units.sold_without_buyer));
        let (is_free, lists, names, row_ids) = Default::default();
        Box::new(Self { sale, kind, len, sold_without_buyer, is_free, lists, names, row_ids })
    }

    pub fn add_row(&mut self, id: &'a [u8], names: NameList<'a>) -> Result<(), Invalid> {
        let stored = self.sale.units();
        let is_new_id = stored.is_none_or(|units| units.find_row(id).is_none()) && self.row_ids.insert(id);
        ensure(is_new_id, "a row is there twice")?;
        self.len += names.count();
        ensure(self.len <= MAX_NAMED_UNITS, "a sale has too many units")?;
        self.names.reserve(names.count() as usize);
        let is_new = |name| stored.is_none_or(|units| units.find(name).is_none()) && self.names.insert(name);
        ensure(names.iter().all(is_new), "a unit's name is there twice")
    }

    pub fn retire(&mut self, retirement: Retirement, units: &[u32]) -> Result<(), Invalid> {
        self.check_known(units)?;
        self.sold_without_buyer += if retirement == Retirement::Sold { units.len() as u64 } else { 0 };
        self.take(units)
    }

    /// Counts units that were retired as sold for a buyer.
    pub fn credit_buyer(&mut self, quantity: u64) -> Result<(), Invalid> {
        let left = self.sold_without_buyer.checked_sub(quantity);
        self.sold_without_buyer = left.ok_or(Invalid("named units are sold without an order"))?;
        Ok(())
    }

    /// The order `id` gets this state, quantity and units. Gives how many units are lost by that.
    pub fn change_order(
        &mut self,
        id: &'a [u8],
        from: Option<State>,
        (state, quantity): (State, u64),
        units: &[u32],
        no_restock: bool,
    ) -> Result<u64, Invalid> {
        ensure(quantity <= MAX_ORDER_UNITS, "an order has too many units")?;
        let is_whole = units.len() as u64 == quantity || (units.is_empty() && !state.has_units());
        ensure(is_whole, "an order's units differ from its quantity")?;
        ensure(state != State::Queued || units.is_empty(), "a queued order has units")?;
        self.check_known(units)?;
        let stored = || Some(self.sale.units_of(self.sale.find_order(Id::new(id))?));
        let before = self.lists.insert(id, units.into()).or_else(|| from.and_then(|_| stored()));
        let handover = Handover::new(self.kind, from.zip(before.as_deref()), (state, units), no_restock);
        self.take(&handover.taken)?;
        if handover.retirement.is_none() {
            self.is_free.extend(handover.given_up.iter().map(|&unit| (unit, true)));
        }
        Ok(handover.lost_count())
    }

    fn check_known(&self, units: &[u32]) -> Result<(), Invalid> {
        ensure(units.last().is_none_or(|&last| u64::from(last) < self.len), "a unit is unknown")
    }

    fn take(&mut self, units: &[u32]) -> Result<(), Invalid> {
        let stored = self.sale.units();
        let was_free = |unit| stored.is_none_or(|units| unit >= units.len() || units.is_free(unit));
        let takes = |&unit: &u32| self.is_free.insert(unit, false).unwrap_or_else(|| was_free(unit));
        ensure(units.iter().all(takes), "a unit is taken twice")
    }
}
