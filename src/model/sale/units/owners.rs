//! What became of each unit that is not free.

use crate::model::sale::store::position::Position;

const CHUNK: usize = 256;
const SLOT_BYTES: usize = 5;
/// Slots from this value on are retirements, and those below it are positions.
const RETIRED: u64 = 1 << Position::BITS;

/// Why a unit will never be free again, though no order has it. The discriminants are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retirement {
    /// Its order was sold, and has been forgotten.
    Sold,
    /// It was given back with `NORESTOCK`.
    Lost,
    /// A code that was given back after its buyer had seen it. It counts as lost.
    Spent,
}

impl Retirement {
    pub const ALL: [Self; 3] = [Self::Sold, Self::Lost, Self::Spent];
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// The unit is free.
    Nobody,
    Order(Position),
    Retired(Retirement),
}

/// A chunk is allocated when one of its units is first taken, so units that were always free cost nothing.
#[derive(Clone, Default)]
pub struct Owners {
    chunks: Vec<Option<Box<[[u8; SLOT_BYTES]; CHUNK]>>>,
}

impl Owners {
    pub fn get(&self, unit: u32) -> Owner {
        let Some(Some(chunk)) = self.chunks.get(unit as usize / CHUNK) else { return Owner::Nobody };
        let [a, b, c, d, e] = chunk[unit as usize % CHUNK];
        match u64::from_le_bytes([a, b, c, d, e, 0, 0, 0]) {
            bits @ RETIRED.. => Owner::Retired(Retirement::ALL[(bits - RETIRED) as usize]),
            bits => Position::from_bits(bits).map_or(Owner::Nobody, Owner::Order),
        }
    }

    pub fn set(&mut self, units: &[u32], owner: Owner) {
        let bits = match owner {
            Owner::Nobody => 0,
            Owner::Order(position) => position.bits(),
            Owner::Retired(retirement) => RETIRED + retirement as u64,
        };
        let [a, b, c, d, e, ..] = bits.to_le_bytes();
        for &unit in units {
            let number = unit as usize / CHUNK;
            if number >= self.chunks.len() {
                self.chunks.resize(number + 1, None);
            }
            let chunk = self.chunks[number].get_or_insert_with(|| Box::new([[0; SLOT_BYTES]; CHUNK]));
            chunk[unit as usize % CHUNK] = [a, b, c, d, e];
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.chunks.capacity() * size_of::<usize>()
            + self.chunks.iter().flatten().count() * CHUNK * SLOT_BYTES
    }
}
