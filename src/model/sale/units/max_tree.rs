//! A list of small numbers that finds the first large enough one in O(log N).

use std::mem;

const FAN_OUT: usize = 16;
const LEVELS: usize = 5;

/// The first level has the numbers. Each level above it has the greatest of each group in the one below.
#[derive(Clone, Default)]
pub struct MaxTree([Vec<[u16; FAN_OUT]>; LEVELS]);

impl MaxTree {
    pub const CAPACITY: usize = FAN_OUT.pow(LEVELS as u32);

    /// The new numbers are 0.
    pub fn grow_to(&mut self, mut len: usize) {
        for level in &mut self.0 {
            len = len.div_ceil(FAN_OUT);
            level.resize(len, [0; FAN_OUT]);
        }
    }

    #[inline]
    pub fn set(&mut self, mut at: usize, mut value: u16) {
        for level in &mut self.0 {
            let group = &mut level[at / FAN_OUT];
            if mem::replace(&mut group[at % FAN_OUT], value) == value {
                return;
            }
            (at, value) = (at / FAN_OUT, group.iter().fold(0, |greatest, &other| greatest.max(other)));
        }
    }

    /// The first place from `start` on whose number is at least `least`, which is not 0.
    pub fn first_at_least(&self, least: u16, start: usize) -> Option<usize> {
        let (mut level, mut at) = (if start == 0 { LEVELS - 1 } else { 0 }, start);
        loop {
            let group = self.0.get(level)?.get(at / FAN_OUT)?;
            match group[at % FAN_OUT..].iter().position(|&value| value >= least) {
                Some(offset) if level == 0 => return Some(at + offset),
                Some(offset) => (level, at) = (level - 1, (at + offset) * FAN_OUT),
                None => (level, at) = (level + 1, at / FAN_OUT + 1),
            }
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.0.iter().map(|level| level.capacity() * size_of::<[u16; FAN_OUT]>()).sum()
    }
}
