//! A hash index from ids, which it does not store, to 34-bit values.
//!
//! The top bits of a hash pick a segment of at most 32 KiB, which grows, shrinks or splits alone.
//! A slot is 30 bits of the hash above the value, so resizing never reads an id. Slots are kept in
//! hash order, each at its home or as little after it as can be: a search ends at the first greater
//! slot, and resizing is one pass.

use std::mem;

use ahash::RandomState;

const VALUE_BITS: u32 = 34;
const VALUE_MASK: u64 = (1 << VALUE_BITS) - 1;
/// Greater than any slot in use, so it ends a search too.
const EMPTY: u64 = u64::MAX;
/// How many slots a search compares without a branch.
const GROUP: usize = 4;
const MAX_SEGMENT_SLOTS: usize = 4096;
/// Up to this depth, about 100,000 entries, the index spends memory on speed: at most a megabyte.
const MAX_ROOMY_DEPTH: u32 = 5;
/// Far more than a full sale needs. It bounds the directory even if hashes were to collide in bulk.
const MAX_DEPTH: u32 = 20;

/// An id's hash in one index, in the place where slots have it.
#[derive(Clone, Copy)]
pub struct Hashed(u64);

impl Hashed {
    /// Never that of `EMPTY`, which spares a search one unpredictable branch.
    fn new(hash: u64) -> Self {
        Self(hash.min(!VALUE_MASK - 1) & !VALUE_MASK)
    }
}

#[derive(Clone, Default)]
pub struct Index {
    /// Keyed at random, because outsiders choose the ids.
    hasher: RandomState,
    /// A segment's number for each value of the top `depth` bits.
    directory: Vec<u32>,
    depth: u32,
    segments: Vec<Segment>,
    len: usize,
}

#[derive(Clone, Default)]
struct Segment {
    slots: Vec<u64>,
    /// The slots past these only take overflow.
    homes: u32,
    len: u32,
    /// How many top bits its hashes share.
    depth: u32,
}

impl Index {
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn hash(&self, id: &[u8]) -> Hashed {
        Hashed::new(self.hasher.hash_one(id))
    }

    /// The first value with this hash that `is_match` accepts.
    #[inline]
    pub fn find(&self, hash: Hashed, mut is_match: impl FnMut(u64) -> bool) -> Option<u64> {
        let segment = &self.segments[*self.directory.get(self.entry_of(hash))? as usize];
        let same_hash = segment.slots[segment.first_not_below(hash)..].iter();
        let same_hash = same_hash.take_while(|&&slot| slot & !VALUE_MASK == hash.0);
        same_hash.map(|slot| slot & VALUE_MASK).find(|&value| is_match(value))
    }

    pub fn insert(&mut self, hash: Hashed, value: u64) {
        if self.segments.is_empty() {
            self.segments = vec![Segment::default()];
            self.directory = vec![0];
        }
        if self.segment_mut(hash).is_full() {
            self.make_room(hash);
        }
        self.segment_mut(hash).insert(hash, value);
        self.len += 1;
    }

    pub fn replace(&mut self, hash: Hashed, old: u64, new: u64) {
        let segment = self.segment_mut(hash);
        if let Some(at) = segment.place_of(hash, old) {
            segment.slots[at] = hash.0 | new;
        }
    }

    pub fn remove(&mut self, hash: Hashed, value: u64) {
        let segment = self.segment_mut(hash);
        if let Some(at) = segment.place_of(hash, value) {
            segment.remove(at);
            self.len -= 1;
        }
        if self.len == 0 {
            *self = Self { hasher: self.hasher.clone(), ..Self::default() };
        }
    }

    pub fn heap_bytes(&self) -> usize {
        let slots: usize = self.segments.iter().map(|segment| segment.slots.capacity()).sum();
        slots * size_of::<u64>()
            + self.segments.capacity() * size_of::<Segment>()
            + self.directory.capacity() * size_of::<u32>()
    }

    fn entry_of(&self, hash: Hashed) -> usize {
        (hash.0 >> 32 >> (32 - self.depth)) as usize
    }

    fn segment_mut(&mut self, hash: Hashed) -> &mut Segment {
        let number = self.directory[self.entry_of(hash)];
        &mut self.segments[number as usize]
    }

    #[cold]
    fn make_room(&mut self, hash: Hashed) {
        let segment = self.segment_mut(hash);
        if slots_for(segment.len as usize, segment.depth) <= MAX_SEGMENT_SLOTS || segment.depth == MAX_DEPTH {
            return segment.resize();
        }
        let depth = segment.depth + 1;
        let slots = mem::take(segment).into_entries();
        let (low, high) = slots.split_at(slots.partition_point(|slot| (slot >> (64 - depth)) & 1 == 0));
        *segment = Segment::build(low, depth);
        if depth > self.depth {
            self.directory = self.directory.iter().flat_map(|&number| [number; 2]).collect();
            self.depth = depth;
        }
        let span = 1 << (self.depth - depth);
        let first_high = ((self.entry_of(hash) / span) | 1) * span;
        self.directory[first_high..first_high + span].fill(self.segments.len() as u32);
        self.segments.push(Segment::build(high, depth));
    }
}

/// Room for more than `len` entries. A large index is kept up to seven eighths full, and its segments
/// grow by the allocator's own steps, four to a doubling, so that little is wasted.
fn slots_for(len: usize, depth: u32) -> usize {
    if depth <= MAX_ROOMY_DEPTH {
        return (len + len / 3 + 4).next_power_of_two();
    }
    let wanted = len + len / 7 + 8;
    wanted.next_multiple_of(wanted.next_power_of_two() / 8)
}

impl Segment {
    fn build(entries: &[u64], depth: u32) -> Self {
        let size = slots_for(entries.len(), depth);
        let homes = (size - size / 128 - 1) as u32;
        let mut segment = Self { slots: vec![EMPTY; size], homes, len: entries.len() as u32, depth };
        let mut next = 0;
        for &entry in entries {
            let at = segment.home(entry).max(next);
            if at == segment.slots.len() {
                segment.lengthen();
            }
            segment.slots[at] = entry;
            next = at + 1;
        }
        segment
    }

    fn into_entries(self) -> Vec<u64> {
        // Branch-free, since whether a slot is empty cannot be predicted.
        let mut slots = self.slots;
        let mut kept = 0;
        for at in 0..slots.len() {
            let slot = slots[at];
            slots[kept] = slot;
            kept += usize::from(slot != EMPTY);
        }
        slots.truncate(kept);
        slots
    }

    fn resize(&mut self) {
        let depth = self.depth;
        *self = Self::build(&mem::take(self).into_entries(), depth);
    }

    /// For the rare run of slots that reaches the end.
    #[cold]
    fn lengthen(&mut self) {
        self.slots.reserve_exact(8);
        self.slots.extend([EMPTY; 8]);
    }

    fn is_full(&self) -> bool {
        let eighths = if self.depth <= MAX_ROOMY_DEPTH { 6 } else { 7 };
        self.len as usize >= self.slots.len() * eighths / 8
    }

    fn home(&self, slot: u64) -> usize {
        let fraction = ((slot & !VALUE_MASK) << self.depth) >> 32;
        (fraction.wrapping_mul(u64::from(self.homes)) >> 32) as usize
    }

    #[inline(always)]
    fn first_not_below(&self, hash: Hashed) -> usize {
        let is_below = |slot: &&u64| **slot < hash.0;
        let mut at = self.home(hash.0);
        // Counted a group at a time, since where a search ends cannot be predicted.
        while let Some(group) = self.slots[at..].first_chunk::<GROUP>() {
            let below = group.iter().filter(is_below).count();
            at += below;
            if below < GROUP {
                return at;
            }
        }
        at + self.slots[at..].iter().take_while(is_below).count()
    }

    fn place_of(&self, hash: Hashed, value: u64) -> Option<usize> {
        let first = self.first_not_below(hash);
        self.slots[first..].iter().position(|&slot| slot == hash.0 | value).map(|offset| first + offset)
    }

    fn insert(&mut self, hash: Hashed, value: u64) {
        self.len += 1;
        let first = self.first_not_below(hash);
        let mut carried = hash.0 | value;
        for slot in &mut self.slots[first..] {
            carried = mem::replace(slot, carried);
            if carried == EMPTY {
                return;
            }
        }
        let end = self.slots.len();
        self.lengthen();
        self.slots[end] = carried;
    }

    fn remove(&mut self, mut at: usize) {
        while let Some(&next) = self.slots.get(at + 1).filter(|&&next| next != EMPTY && self.home(next) <= at)
        {
            self.slots[at] = next;
            at += 1;
        }
        self.slots[at] = EMPTY;
        self.len -= 1;
        if self.slots.len() > 32 && (self.len as usize) < self.slots.len() / 4 {
            self.resize();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fills an index with the values 0..count under `hash_of`, and empties it again.
    fn fill_and_empty(count: u64, hash_of: impl Fn(u64) -> u64) -> usize {
        let hash = |value| Hashed::new(hash_of(value));
        let has = |index: &Index, value| index.find(hash(value), |found| found == value).is_some();
        let mut index = Index::default();
        (0..count).for_each(|value| index.insert(hash(value), value));
        let fullest = index.heap_bytes();
        assert!((0..2 * count).all(|value| has(&index, value) == (value < count)));
        (0..count).filter(|value| value % 8 != 0).for_each(|value| index.remove(hash(value), value));
        assert!((0..count).all(|value| has(&index, value) == (value % 8 == 0)));
        (0..count).step_by(8).for_each(|value| index.remove(hash(value), value));
        assert_eq!((index.len(), index.heap_bytes()), (0, 0));
        fullest
    }

    #[test]
    fn it_finds_what_it_holds_through_splits_and_shrinking_and_when_large_takes_twelve_bytes_each() {
        for count in [130_000, 230_000] {
            let bytes = fill_and_empty(count, |value| fastrand::Rng::with_seed(value).u64(..));
            assert!(bytes < 12 * count as usize, "{bytes} bytes for {count}");
        }
    }

    #[test]
    fn colliding_hashes_stay_correct_and_bounded() {
        for hash in [0, u64::MAX] {
            assert!(fill_and_empty(3700, |_| hash) < 5 << 20);
        }
    }
}
