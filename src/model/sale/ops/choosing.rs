//! Which seats or codes an order gets.

use sha2::{Digest, Sha256};

use super::availability::UnitRequest;
use crate::model::error::RequestError;
use crate::model::sale::state::Sale;
use crate::model::sale::timed::pace::Budget;
use crate::model::sale::units::lists::UnitList;
use crate::model::sale::units::name_list::NameList;
use crate::model::sale::writer::SaleWriter;
use crate::model::status::Status;

/// The seats that a purchase asks for, in place of the first free ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice<'a> {
    Together,
    /// No name is in it twice.
    Pick(NameList<'a>),
}

/// The seats that an amendment gives back and takes. No name is in either list twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Swap<'a> {
    pub drop: Option<NameList<'a>>,
    pub pick: Option<NameList<'a>>,
}

impl Swap<'_> {
    pub fn is_empty(&self) -> bool {
        self.drop.is_none() && self.pick.is_none()
    }

    pub(super) fn check(&self, delta: i64) -> Result<(), RequestError> {
        let [dropped, picked] = self.sorted();
        if self.is_empty() {
            if delta == 0 { Err(RequestError::DeltaIsZero) } else { Ok(()) }
        } else if delta != picked.len() as i64 - dropped.len() as i64 {
            Err(RequestError::DeltaIsNotDifference)
        } else if dropped.iter().any(|name| picked.binary_search(name).is_ok()) {
            Err(RequestError::DroppedAndPicked)
        } else {
            Ok(())
        }
    }

    /// The same for the same names in any order.
    pub(super) fn hash(&self) -> Option<[u8; 8]> {
        if self.is_empty() {
            return None;
        }
        // Names are not empty and have no separator, so two separators end the first list.
        let lists = self.sorted().map(|names| names.join(&NameList::SEPARATOR));
        Sha256::digest(lists.join(&[NameList::SEPARATOR; 2][..])).first_chunk().copied()
    }

    fn sorted(&self) -> [Vec<&[u8]>; 2] {
        [self.drop, self.pick].map(|names| {
            let mut names: Vec<_> = names.into_iter().flat_map(NameList::iter).collect();
            names.sort_unstable();
            names
        })
    }
}

impl Sale {
    /// The units for a purchase that is known to succeed.
    #[inline(never)]
    pub(super) fn choose_units(&self, choice: Option<&Choice>, quantity: u64) -> UnitList {
        let units = self.units().expect("the sale has named units");
        match choice {
            None => units.resized(UnitList::new(), quantity),
            Some(Choice::Together) => units.first_run(quantity).expect("the seats were found").collect(),
            Some(&Choice::Pick(names)) => self.picked(Some(names)),
        }
    }

    /// The names have been checked.
    pub(super) fn picked(&self, names: Option<NameList>) -> UnitList {
        let found = self.units().zip(names).map(|(units, names)| units.find_all(names));
        found.transpose().expect("the names are known").unwrap_or_default()
    }

    /// `listed` without the units that `names` has, or `None` if it lacks one of them.
    pub(super) fn without_dropped(&self, mut listed: UnitList, names: Option<NameList>) -> Option<UnitList> {
        if let Some(names) = names {
            let (dropped, count) = (self.units()?.find_all(names).ok()?, listed.len());
            listed.retain(|unit| dropped.binary_search(unit).is_err());
            return (listed.len() + dropped.len() == count).then_some(listed);
        }
        Some(listed)
    }

    pub(super) fn are_free(&self, wanted: &[u32]) -> bool {
        self.units().is_none_or(|units| wanted.iter().all(|&unit| units.is_free(unit)))
    }
}

impl SaleWriter<'_> {
    /// As `expire_then_check`, for a purchase that chooses its seats.
    #[inline(never)]
    pub(super) fn expire_then_check_choice(
        &mut self,
        request: &UnitRequest,
        choice: &Choice,
        budget: &mut Budget,
    ) -> Status {
        if let Choice::Pick(names) = *choice {
            let wanted = self.sale.picked(Some(names));
            return self.expire_then_check_units(&wanted, budget, |writer, budget| {
                writer.expire_then_check(request, budget)
            });
        }
        let has_run =
            |sale: &Sale| sale.units().is_some_and(|units| units.first_run(request.quantity).is_some());
        if self.sale.has_overdue(self.now_ms) && !has_run(self.sale) {
            self.expire_within_budget(budget);
            self.serve(budget);
        }
        match self.expire_then_check(request, budget) {
            Status::Ok if !has_run(self.sale) => Status::SoldOut,
            status => status,
        }
    }

    /// Expires the overdue holds that have any of the `wanted` units, and gives what `check` says of their
    /// number. That becomes `Taken` if one of them is not free.
    pub(super) fn expire_then_check_units(
        &mut self,
        wanted: &[u32],
        budget: &mut Budget,
        check: impl FnOnce(&mut Self, &mut Budget) -> Status,
    ) -> Status {
        for &unit in wanted {
            if let Some(position) = self.sale.units().and_then(|units| units.order_with(unit)) {
                self.expire_if_overdue(position);
            }
        }
        self.serve(budget);
        match check(self, budget) {
            Status::Ok | Status::SoldOut if !self.sale.are_free(wanted) => Status::Taken,
            status => status,
        }
    }
}
