//! Which units each order has, or last had.
//!
//! An order's record has a 32-bit slot for this. Most orders have consecutive units, and their slot is the
//! number of the first. The slot of any other order points to a list that is kept here.

use smallvec::SmallVec;

use crate::codec::limits::{MAX_NAMED_UNITS, MAX_ORDER_UNITS};
use crate::codec::wire::{Invalid, Reader, Write, ensure};
use crate::model::sale::store::record::NO_UNITS;
use crate::model::sale::store::slab::Slab;

/// The numbers of units, in rising order.
pub type UnitList = SmallVec<[u32; 8]>;

/// Writes a count, and then how many numbers are skipped before each unit.
pub fn write_list(units: &[u32], out: &mut Vec<u8>) {
    out.number(units.len() as u64);
    let mut next = 0;
    for &unit in units {
        out.number((unit - next).into());
        next = unit + 1;
    }
}

pub fn read_list(input: &mut Reader) -> Result<UnitList, Invalid> {
    const OUT_OF_RANGE: &str = "a list of units is out of range";
    let (mut units, mut next) = (UnitList::new(), 0);
    for _ in 0..input.at_most(MAX_ORDER_UNITS, OUT_OF_RANGE)? {
        let unit = next + input.at_most(MAX_NAMED_UNITS, OUT_OF_RANGE)?;
        ensure(unit < MAX_NAMED_UNITS, OUT_OF_RANGE)?;
        units.push(unit as u32);
        next = unit + 1;
    }
    Ok(units)
}

/// Slots from this value on are numbers of lists.
const LISTED: u32 = 1 << 24;

#[derive(Clone, Default)]
pub struct Lists {
    scattered: Slab<Box<[u32]>>,
    listed_units: usize,
}

impl Lists {
    /// `quantity` is the order's.
    #[inline]
    pub fn get(&self, slot: u32, quantity: u64) -> UnitList {
        match slot {
            NO_UNITS => UnitList::new(),
            LISTED.. => UnitList::from_slice(&self.scattered[(slot - LISTED) as usize]),
            first => (first..first + quantity as u32).collect(),
        }
    }

    /// Frees what `old_slot` points to, and gives the slot for `units`.
    pub fn replace(&mut self, old_slot: u32, units: &[u32]) -> u32 {
        if (LISTED..NO_UNITS).contains(&old_slot) {
            self.listed_units -= self.scattered.remove((old_slot - LISTED) as usize).len();
        }
        match *units {
            [] => NO_UNITS,
            [first, ..] if units[units.len() - 1] - first == units.len() as u32 - 1 => first,
            _ => {
                self.listed_units += units.len();
                LISTED + self.scattered.insert(units.into()) as u32
            }
        }
    }

    pub fn listed_units(&self) -> usize {
        self.listed_units
    }

    pub fn heap_bytes(&self) -> usize {
        self.scattered.heap_bytes() + self.listed_units * size_of::<u32>()
    }
}
