//! Queued orders in the order of their turns: a B-tree whose every subtree knows how many entries it has
//! and their least quantity. So a position, and the first entry that is small enough, each take one descent.
//!
//! Nodes split but never merge. They shrink with their contents instead, and go when they are empty.

use std::mem;

const MAX_LEAF: usize = 64;
const MAX_BRANCH: usize = 32;
/// Nodes grow by this many places and not by doubling, to waste little.
const GROWTH: usize = 8;

/// Compared field by field; the lowest is served first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueueKey {
    pub group: u8,
    pub rank: u64,
    pub arrival: u64,
}

/// A `QueueKey` and a quantity, laid out with less padding.
#[derive(Clone, Copy)]
struct Entry {
    rank: u64,
    arrival: u64,
    quantity: u32,
    group: u8,
}

impl Entry {
    fn key(&self) -> QueueKey {
        QueueKey { group: self.group, rank: self.rank, arrival: self.arrival }
    }
}

#[derive(Clone)]
pub struct WaitingList {
    /// No later than any turn in it, and later than any in the subtree before it.
    from: QueueKey,
    len: u64,
    least_quantity: u32,
    node: Node,
}

#[derive(Clone)]
enum Node {
    Leaf(Vec<Entry>),
    Branch(Vec<WaitingList>),
}

impl Default for WaitingList {
    fn default() -> Self {
        Self::of(Node::Leaf(Vec::new()))
    }
}

impl WaitingList {
    fn of(node: Node) -> Self {
        let (from, len) = match &node {
            Node::Leaf(entries) => (entries.first().map(Entry::key), entries.len() as u64),
            Node::Branch(parts) => (parts.first().map(|part| part.from), parts.iter().map(Self::len).sum()),
        };
        Self { from: from.unwrap_or_default(), len, least_quantity: node.least_quantity(0), node }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn has_any_up_to(&self, quantity: u64) -> bool {
        self.len != 0 && u64::from(self.least_quantity) <= quantity
    }

    /// The first entry that wants at most `quantity` units, and how many it wants.
    pub fn first_up_to(&self, quantity: u64) -> Option<(QueueKey, u64)> {
        match &self.node {
            Node::Branch(parts) => {
                parts.iter().find(|part| part.has_any_up_to(quantity))?.first_up_to(quantity)
            }
            Node::Leaf(entries) => {
                let entry = entries.iter().find(|entry| u64::from(entry.quantity) <= quantity)?;
                Some((entry.key(), entry.quantity.into()))
            }
        }
    }

    pub fn count_before(&self, key: QueueKey) -> u64 {
        match &self.node {
            Node::Leaf(entries) => place_in(entries, key) as u64,
            Node::Branch(parts) => {
                let at = part_with(parts, key);
                parts[..at].iter().map(Self::len).sum::<u64>() + parts[at].count_before(key)
            }
        }
    }

    pub fn insert(&mut self, key: QueueKey, quantity: u32) {
        if let Some(later) = self.insert_or_split(key, quantity) {
            *self = Self::of(Node::Branch(vec![mem::take(self), later]));
        }
    }

    /// Gives the later half, if it had to split.
    fn insert_or_split(&mut self, key: QueueKey, quantity: u32) -> Option<Self> {
        self.from = self.from.min(key);
        self.len += 1;
        self.least_quantity = self.least_quantity.min(quantity);
        let later = Self::of(match &mut self.node {
            Node::Leaf(entries) => {
                let (at, QueueKey { group, rank, arrival }) = (place_in(entries, key), key);
                Node::Leaf(insert_or_split(entries, at, Entry { rank, arrival, quantity, group }, MAX_LEAF)?)
            }
            Node::Branch(parts) => {
                let at = part_with(parts, key);
                let part = parts[at].insert_or_split(key, quantity)?;
                Node::Branch(insert_or_split(parts, at + 1, part, MAX_BRANCH)?)
            }
        });
        self.len -= later.len;
        self.least_quantity = self.node.least_quantity(self.least_quantity);
        Some(later)
    }

    /// `turn` must be in the list.
    pub fn remove(&mut self, key: QueueKey) {
        match &mut self.node {
            Node::Leaf(entries) => remove_and_shrink(entries, place_in(entries, key)),
            Node::Branch(parts) => {
                let at = part_with(parts, key);
                parts[at].remove(key);
                if parts[at].len == 0 {
                    remove_and_shrink(parts, at);
                }
                if let [only] = &mut parts[..] {
                    self.node = mem::take(only).node;
                }
            }
        }
        self.len -= 1;
        self.least_quantity = self.node.least_quantity(self.least_quantity);
    }

    /// An estimate, which spares a walk over every node.
    pub fn heap_bytes(&self) -> usize {
        self.len as usize * (size_of::<Entry>() + 5)
    }

    pub fn allocations(&self) -> usize {
        self.len as usize / (MAX_LEAF / 2)
    }
}

impl Node {
    /// The search stops early at `floor`, which nothing is below.
    fn least_quantity(&self, floor: u32) -> u32 {
        let keep_least =
            |least: u32, quantity| if quantity == floor { Err(floor) } else { Ok(least.min(quantity)) };
        let (Ok(least) | Err(least)) = match self {
            Self::Leaf(entries) => entries.iter().map(|entry| entry.quantity).try_fold(u32::MAX, keep_least),
            Self::Branch(parts) => {
                parts.iter().map(|part| part.least_quantity).try_fold(u32::MAX, keep_least)
            }
        };
        least
    }
}

fn place_in(entries: &[Entry], key: QueueKey) -> usize {
    entries.partition_point(|entry| entry.key() < key)
}

fn part_with(parts: &[WaitingList], key: QueueKey) -> usize {
    parts.partition_point(|part| part.from <= key).saturating_sub(1)
}

/// Gives the later half, if there are `max` items now.
fn insert_or_split<T>(items: &mut Vec<T>, at: usize, item: T, max: usize) -> Option<Vec<T>> {
    if items.len() == items.capacity() {
        items.reserve_exact(GROWTH);
    }
    items.insert(at, item);
    let later = (items.len() >= max).then(|| items.split_off(max / 2))?;
    items.shrink_to_fit();
    Some(later)
}

fn remove_and_shrink<T>(items: &mut Vec<T>, at: usize) {
    items.remove(at);
    if items.len() <= items.capacity() / 3 {
        items.shrink_to_fit();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_sorted_vector_as_it_grows_and_empties() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut list, mut sorted) = (WaitingList::default(), Vec::<(QueueKey, u64)>::new());
        for arrival in 0..24_000 {
            if random.u8(..8) < if arrival < 10_000 { 7 } else { 1 } {
                let key = QueueKey { group: random.u8(..3), rank: random.u64(..500), arrival };
                let quantity = random.u32(1..3000);
                list.insert(key, quantity);
                sorted.insert(sorted.partition_point(|&(other, _)| other < key), (key, quantity.into()));
            } else if !sorted.is_empty() {
                let at = if random.bool() { 0 } else { random.usize(..sorted.len()) };
                let (key, _) = sorted.remove(at);
                assert_eq!(list.count_before(key), at as u64);
                list.remove(key);
            }
            let most = random.u64(..30);
            let first = sorted.iter().copied().find(|&(_, quantity)| quantity <= most);
            assert_eq!((list.first_up_to(most), list.has_any_up_to(most)), (first, first.is_some()));
            assert_eq!(list.len(), sorted.len() as u64);
        }
        assert!(sorted.len() < 5, "it has emptied");
    }
}
