//! The address of a record in the log.

use std::num::NonZeroU64;

pub const PAGE_BYTES: usize = 4096;

/// Where a record is in this process's memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Position(NonZeroU64);

impl Position {
    pub const BITS: u32 = 33;

    pub(super) fn new(page: u32, offset: usize) -> Self {
        Self(NonZeroU64::MIN.saturating_add(u64::from(page) * PAGE_BYTES as u64 + offset as u64))
    }

    pub fn from_bits(bits: u64) -> Option<Self> {
        NonZeroU64::new(bits).map(Self)
    }

    pub fn bits(self) -> u64 {
        self.0.get()
    }

    pub(super) fn page_and_offset(self) -> (u32, usize) {
        let address = (self.bits() - 1) as usize;
        ((address / PAGE_BYTES) as u32, address % PAGE_BYTES)
    }
}

/// A position or none, in as few bytes as hold one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct PackedPosition(pub(super) [u8; 5]);

impl PackedPosition {
    pub fn new(position: Option<Position>) -> Self {
        let [a, b, c, d, e, ..] = position.map_or(0, Position::bits).to_le_bytes();
        Self([a, b, c, d, e])
    }

    pub fn get(self) -> Option<Position> {
        let [a, b, c, d, e] = self.0;
        Position::from_bits(u64::from_le_bytes([a, b, c, d, e, 0, 0, 0]))
    }
}

/// A time, in as few bytes as hold any that is stored.
#[derive(Clone, Copy, Default)]
pub struct PackedTime(pub(super) [u8; 6]);

impl PackedTime {
    pub fn new(time_ms: u64) -> Self {
        let [a, b, c, d, e, f, ..] = time_ms.to_le_bytes();
        Self([a, b, c, d, e, f])
    }

    pub fn get(self) -> u64 {
        let [a, b, c, d, e, f] = self.0;
        u64::from_le_bytes([a, b, c, d, e, f, 0, 0])
    }
}
