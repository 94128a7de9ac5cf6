//! All that a sale stores about its named units.

use std::ops::Range;

use super::free::FreeUnits;
use super::handover::Handover;
use super::kind::UnitKind;
use super::lists::{Lists, UnitList};
use super::name_list::{JoinedNames, NameList};
use super::names::Names;
use super::owners::{Owner, Owners, Retirement};
use crate::model::error::RequestError;
use crate::model::sale::store::position::Position;

#[derive(Clone)]
pub struct Units {
    pub kind: UnitKind,
    pub(super) names: Names,
    pub(super) free: FreeUnits,
    pub(super) owners: Owners,
    pub lists: Lists,
    /// The id of each `ADDUNITS`, and the first unit that it added.
    row_ids: Names,
    row_starts: Vec<u32>,
    /// While a snapshot loads: the sold units of forgotten orders that are not yet counted for a buyer.
    pub sold_without_buyer: u64,
}

impl Units {
    pub fn new(kind: UnitKind) -> Self {
        let (names, owners, lists, row_ids, row_starts) = Default::default();
        let free = FreeUnits::new(kind == UnitKind::Seats);
        Self { kind, names, free, owners, lists, row_ids, row_starts, sold_without_buyer: 0 }
    }

    pub fn len(&self) -> u32 {
        self.names.len()
    }

    pub fn find(&self, name: &[u8]) -> Option<u32> {
        self.names.find(name)
    }

    pub fn find_all(&self, names: NameList) -> Result<UnitList, RequestError> {
        let units: Option<UnitList> = names.iter().map(|name| self.find(name)).collect();
        let mut units = units.ok_or(RequestError::UnknownUnit)?;
        units.sort_unstable();
        Ok(units)
    }

    #[inline]
    pub fn names_of(&self, units: impl IntoIterator<Item = u32>) -> JoinedNames {
        units.into_iter().map(|unit| self.names.get(unit)).collect()
    }

    pub fn is_free(&self, unit: u32) -> bool {
        self.free.is_free(unit)
    }

    /// The order that has this unit now.
    pub fn order_with(&self, unit: u32) -> Option<Position> {
        if let Owner::Order(position) = self.owners.get(unit) { Some(position) } else { None }
    }

    pub fn retirement_of(&self, unit: u32) -> Option<Retirement> {
        if let Owner::Retired(retirement) = self.owners.get(unit) { Some(retirement) } else { None }
    }

    /// The first `count` free seats that are side by side in one row.
    pub fn first_run(&self, count: u64) -> Option<Range<u32>> {
        self.free.first_run(count as u32)
    }

    /// `units` with the first free ones added, or the last ones removed, so that there are `count`.
    pub fn resized(&self, mut units: UnitList, count: u64) -> UnitList {
        units.truncate(count as usize);
        let missing = count as usize - units.len();
        if missing != 0 {
            // Those that an ended order lists may be free.
            let added: UnitList =
                self.free.iter().filter(|unit| !units.contains(unit)).take(missing).collect();
            units.extend(added);
        }
        assert_eq!(units.len() as u64, count, "fewer units are free than are available");
        units.sort_unstable();
        units
    }

    /// The id and the units of each `ADDUNITS`, in order.
    pub fn rows(&self) -> impl Iterator<Item = (&[u8], Range<u32>)> {
        (0..self.row_ids.len()).map(|row| (self.row_ids.get(row), self.row(row)))
    }

    /// The units that the `ADDUNITS` with this id added.
    pub fn find_row(&self, id: &[u8]) -> Option<Range<u32>> {
        self.row_ids.find(id).map(|row| self.row(row))
    }

    fn row(&self, row: u32) -> Range<u32> {
        self.row_starts[row as usize]..self.row_starts.get(row as usize + 1).copied().unwrap_or(self.len())
    }

    /// The id and the names must be new.
    pub fn add_row(&mut self, id: &[u8], names: NameList) {
        self.row_ids.push(id);
        self.row_starts.push(self.len());
        names.iter().for_each(|name| self.names.push(name));
        self.free.add_row(names.count() as u32);
    }

    /// `order` is where the order that changes is.
    pub fn hand_over(&mut self, handover: &Handover, order: Position) {
        self.free.set(&handover.taken, false);
        self.owners.set(&handover.taken, Owner::Order(order));
        if handover.retirement.is_none() {
            self.free.set(&handover.given_up, true);
        }
        self.owners.set(&handover.given_up, handover.retirement.map_or(Owner::Nobody, Owner::Retired));
    }

    pub fn retire(&mut self, units: &[u32], retirement: Retirement) {
        self.free.set(units, false);
        self.owners.set(units, Owner::Retired(retirement));
    }

    /// Roughly how many allocations it takes to free.
    pub fn allocations(&self) -> usize {
        self.names.page_count() + self.len() as usize / 256 + self.lists.listed_units() / 4
    }

    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>()
            + self.names.heap_bytes()
            + self.free.heap_bytes()
            + self.owners.heap_bytes()
            + self.lists.heap_bytes()
            + self.row_ids.heap_bytes()
            + self.row_starts.capacity() * size_of::<u32>()
    }
}
