//! Which units are free, and where the first free ones are.
//!
//! A *run* is a longest stretch of free units in one row. For each 64 units, a tree has the length of the
//! longest run that starts among them. So one descent finds the first run that is long enough.

use std::iter;
use std::ops::Range;

use super::max_tree::MaxTree;
use crate::codec::limits::{MAX_NAMED_UNITS, MAX_ORDER_UNITS};

const WORD_BITS: u32 = u64::BITS;
/// A word's first unit is its highest bit, as `GETBIT` counts.
const FIRST_BIT: u64 = 1 << (WORD_BITS - 1);

#[derive(Clone)]
pub struct FreeUnits {
    free: Vec<u64>,
    row_starts: Vec<u64>,
    longest_runs: MaxTree,
    /// If not, the tree only tells which words have a free unit, which is quicker to maintain.
    finds_runs: bool,
    len: u32,
}

fn word_of(unit: u32) -> usize {
    (unit / WORD_BITS) as usize
}

fn bit_of(unit: u32) -> u64 {
    FIRST_BIT >> (unit % WORD_BITS)
}

/// The units of the word number `word` that are set in `bits`.
fn units_in(word: usize, mut bits: u64) -> impl Iterator<Item = u32> {
    iter::from_fn(move || {
        let offset = (bits != 0).then(|| bits.leading_zeros())?;
        bits &= !(FIRST_BIT >> offset);
        Some(word as u32 * WORD_BITS + offset)
    })
}

impl FreeUnits {
    pub fn new(finds_runs: bool) -> Self {
        const { assert!(MAX_NAMED_UNITS <= MaxTree::CAPACITY as u64 * WORD_BITS as u64) };
        Self {
            free: Vec::new(),
            row_starts: Vec::new(),
            longest_runs: MaxTree::default(),
            finds_runs,
            len: 0,
        }
    }

    /// Appends a row of free units.
    pub fn add_row(&mut self, count: u32) {
        let row = self.len..self.len + count;
        let words = row.end.div_ceil(WORD_BITS) as usize;
        self.len = row.end;
        self.free.resize(words, 0);
        self.row_starts.resize(words, 0);
        self.longest_runs.grow_to(words);
        self.row_starts[word_of(row.start)] |= bit_of(row.start);
        self.set_range(row, true);
    }

    pub fn is_free(&self, unit: u32) -> bool {
        self.free[word_of(unit)] & bit_of(unit) != 0
    }

    /// `units` are in rising order.
    pub fn set(&mut self, units: &[u32], is_free: bool) {
        for neighbours in units.chunk_by(|&unit, &next| unit + 1 == next) {
            self.set_range(neighbours[0]..neighbours[0] + neighbours.len() as u32, is_free);
        }
    }

    fn set_range(&mut self, units: Range<u32>, is_free: bool) {
        for unit in units.clone() {
            let word = &mut self.free[word_of(unit)];
            *word = if is_free { *word | bit_of(unit) } else { *word & !bit_of(unit) };
        }
        // The runs on both sides have changed too, and the one before may start in an earlier word.
        let first_word = word_of(units.start);
        if self.finds_runs && units.start != 0 && self.is_free(units.start - 1) {
            let word = self.word_where_run_starts(units.start - 1);
            if word != first_word {
                self.measure(word);
            }
        }
        (first_word..=word_of(units.end.min(self.len - 1))).for_each(|word| self.measure(word));
    }

    fn measure(&mut self, word: usize) {
        let longest = if self.finds_runs {
            let starts = units_in(word, self.run_starts(word));
            starts.map(|start| self.run_length(start, MAX_ORDER_UNITS as u32)).max().unwrap_or(0)
        } else {
            u32::from(self.free[word] != 0)
        };
        self.longest_runs.set(word, longest as u16);
    }

    /// The bits of the word's units with which a run starts.
    fn run_starts(&self, word: usize) -> u64 {
        let word_before = word.checked_sub(1).map_or(0, |before| self.free[before]);
        let follows_free_unit = self.free[word] >> 1 | word_before << (WORD_BITS - 1);
        self.free[word] & (self.row_starts[word] | !follows_free_unit)
    }

    fn word_where_run_starts(&self, free_unit: u32) -> usize {
        let (mut word, mut candidates) = (word_of(free_unit), !(bit_of(free_unit) - 1));
        while self.run_starts(word) & candidates == 0 {
            (word, candidates) = (word - 1, u64::MAX);
        }
        word
    }

    /// Counts no further than `most`.
    #[inline]
    fn run_length(&self, start: u32, most: u32) -> u32 {
        let mut end = start + 1;
        while end - start < most && end < self.len {
            let continuing = self.free[word_of(end)] & !self.row_starts[word_of(end)];
            let more = (continuing << (end % WORD_BITS)).leading_ones();
            end += more;
            if more == 0 || !end.is_multiple_of(WORD_BITS) {
                break;
            }
        }
        most.min(end - start)
    }

    /// The first `count` free units that are side by side in one row.
    pub fn first_run(&self, count: u32) -> Option<Range<u32>> {
        let word = self.longest_runs.first_at_least(count as u16, 0)?;
        let start =
            units_in(word, self.run_starts(word)).find(|&start| self.run_length(start, count) == count);
        start.map(|start| start..start + count)
    }

    /// The free units, in order.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        let mut next_word = 0;
        let words = iter::from_fn(move || {
            // The tree does not show a word that only continues a run.
            let word = match *self.free.get(next_word)? {
                0 => self.longest_runs.first_at_least(1, next_word)?,
                _ => next_word,
            };
            next_word = word + 1;
            Some(word)
        });
        words.flat_map(|word| units_in(word, self.free[word]))
    }

    pub fn bitmap(&self) -> Vec<u8> {
        let words: Vec<_> = self.free.iter().map(|word| word.to_be_bytes()).collect();
        let mut bytes = words.into_flattened();
        bytes.truncate(self.len.div_ceil(8) as usize);
        bytes
    }

    pub fn heap_bytes(&self) -> usize {
        (self.free.capacity() + self.row_starts.capacity()) * size_of::<u64>()
            + self.longest_runs.heap_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_plain_search_over_rows_of_every_length() {
        for (seed, longest_row) in [3, 40, 64, 200, 4096].into_iter().enumerate() {
            let mut random = fastrand::Rng::with_seed(seed as u64);
            let (mut units, mut plain) = (FreeUnits::new(true), Vec::<(u32, bool)>::new());
            for step in 0..500 {
                if plain.len() < 6000 && step % 4 == 0 {
                    let count = if longest_row == 64 { 64 } else { random.u32(1..=longest_row) };
                    units.add_row(count);
                    plain.extend((0..count).map(|_| (step, true)));
                }
                let (first, is_free) = (random.u32(..units.len), random.u8(..3) == 0);
                let span = [1, 5, 130][random.usize(..3)];
                let changed: Vec<_> =
                    (first..units.len).take(span).filter(|_| random.u8(..30) != 0).collect();
                units.set(&changed, is_free);
                changed.iter().for_each(|&unit| plain[unit as usize].1 = is_free);

                assert!(units.iter().eq((0..units.len).filter(|&unit| plain[unit as usize].1)));
                let count = random.u32(1..=longest_row.min(MAX_ORDER_UNITS as u32));
                let is_run = |seats: &[(u32, bool)]| seats.iter().all(|&seat| seat == (seats[0].0, true));
                let start = plain.windows(count as usize).position(is_run).map(|start| start as u32);
                assert_eq!(units.first_run(count), start.map(|start| start..start + count));
            }
        }
    }
}
