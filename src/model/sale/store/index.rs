//! A hash index from ids, which it does not store, to 34-bit values.
//!
//! The top bits of a hash pick a segment of at most 32 KiB, which grows, shrinks or splits alone.
//! A slot is 30 bits of the hash above the value, so resizing never reads an id. Slots are kept in
//! hash order, each at its home or as little after it as can be: a search ends at the first greater
//! slot, and resizing is one pass.

use std::hash::{BuildHasher, Hasher};
use std::mem;
use std::sync::LazyLock;

use ahash::RandomState;

use super::allocation::size_for;

const VALUE_BITS: u32 = 34;
const VALUE_MASK: u64 = (1 << VALUE_BITS) - 1;
/// Greater than any slot in use, so it ends a search too.
const EMPTY: u64 = u64::MAX;
/// How many slots a search compares without a branch.
const GROUP: usize = 4;
/// Up to this many entries are searched one by one.
const MAX_FEW: usize = 16;
const MAX_SEGMENT_SLOTS: usize = 4096;
/// Up to this depth, about 100,000 entries, the index spends memory on speed: at most a megabyte.
const MAX_ROOMY_DEPTH: u32 = 5;
/// Far more than a full sale needs. It bounds the directory even if hashes were to collide in bulk.
const MAX_DEPTH: u32 = 20;

/// An id's hash, in the place where slots have it.
#[derive(Clone, Copy)]
pub struct Hashed(u64);

impl Hashed {
    #[inline(always)]
    pub fn of(id: &[u8]) -> Self {
        /// Keyed at random, because outsiders choose the ids.
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let mut hasher = HASHER.build_hasher();
        hasher.write(id);
        Self::new(hasher.finish())
    }

    /// Never that of `EMPTY`, which spares a search one unpredictable branch.
    fn new(hash: u64) -> Self {
        Self(hash.min(!VALUE_MASK - 1) & !VALUE_MASK)
    }
}

/// An id that is hashed once, however often it is looked up.
#[derive(Clone, Copy)]
pub struct Id<'a> {
    pub bytes: &'a [u8],
    pub hash: Hashed,
}

impl<'a> Id<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, hash: Hashed::of(bytes) }
    }
}

/// Where a hash belongs in an index, until an entry is added to it or removed.
#[derive(Clone, Copy)]
pub struct Spot {
    pub hash: Hashed,
    segment: u32,
    at: u32,
}

#[derive(Clone)]
pub struct Index(Slots);

#[derive(Clone)]
enum Slots {
    /// With no spare room, because most sales are small.
    Few(Box<[u64]>),
    Many(Box<Table>),
}

#[derive(Clone)]
struct Table {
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
    is_roomy: bool,
}

impl Default for Index {
    fn default() -> Self {
        Self(Slots::Few(Box::default()))
    }
}

impl Index {
    /// One that saves memory from its first entry on.
    pub fn compact() -> Self {
        Self(Slots::table_of(&[], false))
    }

    pub fn len(&self) -> usize {
        match &self.0 {
            Slots::Few(slots) => slots.len(),
            Slots::Many(table) => table.len,
        }
    }

    /// The first value with this hash that `is_match` accepts, and where another would go.
    #[inline(always)]
    pub fn search(&self, hash: Hashed, mut is_match: impl FnMut(u64) -> bool) -> (Option<u64>, Spot) {
        let mut spot = Spot { hash, segment: 0, at: 0 };
        let slots = match &self.0 {
            Slots::Few(slots) => {
                spot.at = slots.iter().take_while(|&&slot| slot < hash.0).count() as u32;
                slots
            }
            Slots::Many(table) => {
                spot.segment = table.directory[table.entry_of(hash)];
                let segment = &table.segments[spot.segment as usize];
                spot.at = segment.first_not_below(hash) as u32;
                &segment.slots[..]
            }
        };
        let mut at = spot.at as usize;
        while let Some(slot) = slots.get(at).filter(|&slot| slot & !VALUE_MASK == hash.0) {
            if is_match(slot & VALUE_MASK) {
                return (Some(slot & VALUE_MASK), spot);
            }
            at += 1;
        }
        (None, spot)
    }

    /// Reads the slot where a search would start. Several such reads in a row wait for memory together,
    /// where the searches would each wait in turn.
    #[inline]
    pub fn peek(&self, hash: Hashed) -> u64 {
        let Slots::Many(table) = &self.0 else { return 0 };
        let segment = table.segment(hash);
        segment.slots[segment.home(hash.0)]
    }

    #[inline(always)]
    pub fn insert(&mut self, spot: Spot, value: u64) {
        debug_assert_eq!(self.search(spot.hash, |_| false).1.at, spot.at, "the index has changed");
        match &mut self.0 {
            Slots::Few(slots) => self.0 = Slots::with_another(slots, spot, value),
            Slots::Many(table) => table.insert(spot, value),
        }
    }

    pub fn replace(&mut self, hash: Hashed, old: u64, new: u64) {
        let slot = match &mut self.0 {
            Slots::Few(slots) => slots.iter_mut().find(|slot| **slot == hash.0 | old),
            Slots::Many(table) => {
                let segment = table.segment_mut(hash);
                segment.place_of(hash, old).map(|at| &mut segment.slots[at])
            }
        };
        if let Some(slot) = slot {
            *slot = hash.0 | new;
        }
    }

    pub fn remove(&mut self, hash: Hashed, value: u64) {
        match &mut self.0 {
            Slots::Few(slots) => {
                *slots = slots.iter().copied().filter(|&slot| slot != hash.0 | value).collect()
            }
            Slots::Many(table) => {
                table.remove(hash, value);
                if table.len == 0 {
                    *self = Self::default();
                }
            }
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match &self.0 {
            Slots::Few(slots) => size_of_val(&**slots),
            Slots::Many(table) => table.heap_bytes(),
        }
    }
}

impl Slots {
    #[cold]
    fn with_another(few: &[u64], spot: Spot, value: u64) -> Self {
        let (before, after) = few.split_at(spot.at as usize);
        let slots = [before, &[spot.hash.0 | value], after].concat();
        if slots.len() <= MAX_FEW {
            return Self::Few(slots.into());
        }
        Self::table_of(&slots, true)
    }

    fn table_of(slots: &[u64], is_roomy: bool) -> Self {
        let segments = vec![Segment::build(slots, 0, is_roomy)];
        Self::Many(Box::new(Table { directory: vec![0], depth: 0, segments, len: slots.len() }))
    }
}

impl Table {
    #[inline]
    fn insert(&mut self, Spot { hash, segment, at }: Spot, value: u64) {
        let (mut segment, mut at) = (&mut self.segments[segment as usize], at as usize);
        if segment.is_full() {
            self.make_room(hash);
            segment = self.segment_mut(hash);
            at = segment.first_not_below(hash);
        }
        segment.insert(at, hash.0 | value);
        self.len += 1;
    }

    fn remove(&mut self, hash: Hashed, value: u64) {
        let segment = self.segment_mut(hash);
        if let Some(at) = segment.place_of(hash, value) {
            segment.remove(at);
            self.len -= 1;
        }
    }

    fn heap_bytes(&self) -> usize {
        let slots: usize = self.segments.iter().map(|segment| segment.slots.capacity()).sum();
        size_of::<Self>()
            + slots * size_of::<u64>()
            + self.segments.capacity() * size_of::<Segment>()
            + self.directory.capacity() * size_of::<u32>()
    }

    fn segment(&self, hash: Hashed) -> &Segment {
        &self.segments[self.directory[self.entry_of(hash)] as usize]
    }

    fn entry_of(&self, hash: Hashed) -> usize {
        (hash.0 >> 32).wrapping_shr(32_u32.wrapping_sub(self.depth)) as usize
    }

    fn segment_mut(&mut self, hash: Hashed) -> &mut Segment {
        let number = self.directory[self.entry_of(hash)];
        &mut self.segments[number as usize]
    }

    #[cold]
    fn make_room(&mut self, hash: Hashed) {
        let segment = self.segment_mut(hash);
        if slots_for(segment.len as usize, segment.is_roomy) <= MAX_SEGMENT_SLOTS
            || segment.depth == MAX_DEPTH
        {
            return segment.resize();
        }
        let depth = segment.depth + 1;
        let is_roomy = segment.is_roomy && depth <= MAX_ROOMY_DEPTH;
        let slots = mem::take(segment).into_entries();
        let (low, high) = slots.split_at(slots.partition_point(|slot| (slot >> (64 - depth)) & 1 == 0));
        *segment = Segment::build(low, depth, is_roomy);
        if depth > self.depth {
            self.directory = self.directory.iter().flat_map(|&number| [number; 2]).collect();
            self.depth = depth;
        }
        let span = 1 << (self.depth - depth);
        let first_high = ((self.entry_of(hash) / span) | 1) * span;
        self.directory[first_high..first_high + span].fill(self.segments.len() as u32);
        self.segments.push(Segment::build(high, depth, is_roomy));
    }
}

/// Room for more than `len` entries. A large index is kept up to seven eighths full, and its segments
/// grow by the allocator's own steps, four to a doubling, so that little is wasted.
fn slots_for(len: usize, is_roomy: bool) -> usize {
    if is_roomy {
        return (len + len / 3 + 4).next_power_of_two();
    }
    size_for(len + len / 7 + 8)
}

impl Segment {
    fn build(entries: &[u64], depth: u32, is_roomy: bool) -> Self {
        let size = slots_for(entries.len(), is_roomy);
        let homes = (size - size / 128 - 1) as u32;
        let mut segment =
            Self { slots: vec![EMPTY; size], homes, len: entries.len() as u32, depth, is_roomy };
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
        let Self { depth, is_roomy, .. } = *self;
        *self = Self::build(&mem::take(self).into_entries(), depth, is_roomy);
    }

    /// For the rare run of slots that reaches the end.
    #[cold]
    fn lengthen(&mut self) {
        self.slots.reserve_exact(8);
        self.slots.extend([EMPTY; 8]);
    }

    fn is_full(&self) -> bool {
        let eighths = if self.is_roomy { 6 } else { 7 };
        self.len as usize >= self.slots.len() * eighths / 8
    }

    fn home(&self, slot: u64) -> usize {
        let fraction = (slot & !VALUE_MASK).wrapping_shl(self.depth) >> 32;
        (fraction.wrapping_mul(u64::from(self.homes)) >> 32) as usize
    }

    #[inline(always)]
    fn first_not_below(&self, hash: Hashed) -> usize {
        let is_below = |slot: &&u64| **slot < hash.0;
        let mut at = self.home(hash.0);
        // Counted a group at a time, since where a search ends cannot be predicted.
        while let Some(group) = self.slots[at..].first_chunk::<GROUP>() {
            let mut below = 0;
            for slot in group {
                below += usize::from(is_below(&slot));
            }
            at = at.wrapping_add(below);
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

    #[inline]
    fn insert(&mut self, at: usize, mut carried: u64) {
        self.len += 1;
        for slot in &mut self.slots[at..] {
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
        let has = |index: &Index, value| index.search(hash(value), |found| found == value).0.is_some();
        let mut index = Index::default();
        (0..count).for_each(|value| index.insert(index.search(hash(value), |_| false).1, value));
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
