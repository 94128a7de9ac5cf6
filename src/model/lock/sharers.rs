//! The holders of a shared lock, each with its own lease, found by token, by age and by lease.
//!
//! The indexes hold only numbers, and the holders are freed in the order in which they came. That keeps a
//! `DEL` of the largest lock short, since it does not jump about in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use ahash::RandomState;

use super::holder::Holder;
use crate::codec::limits::NEVER;

const INDEXED: &str = "an index lists only the fences of holders";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sharer {
    pub holder: Holder,
    /// The holder is gone once the clock has passed this, as a key is at its expiry.
    pub lease_end_ms: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sharers {
    /// Boxed, so that a tree node with one holder in it stays small.
    by_fence: BTreeMap<u64, Box<Sharer>>,
    /// The hash of each token, with its fence.
    by_token: BTreeSet<(u64, u64)>,
    /// The end of each lease, with its fence.
    by_lease: BTreeSet<(u64, u64)>,
}

/// Its key is secret, so clients cannot choose tokens that collide.
fn hash(token: &[u8]) -> u64 {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    HASHER.hash_one(token)
}

impl Sharers {
    pub fn len(&self) -> usize {
        self.by_fence.len()
    }

    pub fn has_fence(&self, fence: u64) -> bool {
        self.by_fence.contains_key(&fence)
    }

    pub fn with_fence(&self, fence: u64) -> &Sharer {
        self.by_fence.get(&fence).expect(INDEXED)
    }

    pub fn get(&self, token: &[u8]) -> Option<&Sharer> {
        let hash = hash(token);
        let same_hash = self.by_token.range((hash, 0)..).take_while(|(other, _)| *other == hash);
        same_hash.map(|&(_, fence)| self.with_fence(fence)).find(|sharer| sharer.holder.token() == token)
    }

    fn get_mut(&mut self, token: &[u8]) -> Option<&mut Sharer> {
        let fence = self.get(token)?.holder.fence();
        Some(self.by_fence.get_mut(&fence).expect(INDEXED))
    }

    pub fn holder_mut(&mut self, token: &[u8]) -> Option<&mut Holder> {
        self.get_mut(token).map(|sharer| &mut sharer.holder)
    }

    /// `None` if the token is not a holder.
    pub fn set_lease_end_ms(&mut self, token: &[u8], end_ms: u64) -> Option<()> {
        let sharer = self.get_mut(token)?;
        let (former_ms, fence) = (sharer.lease_end_ms, sharer.holder.fence());
        sharer.lease_end_ms = end_ms;
        self.by_lease.remove(&(former_ms, fence));
        self.by_lease.insert((end_ms, fence));
        Some(())
    }

    /// The token and the fence must be new.
    pub fn insert(&mut self, sharer: Sharer) {
        let fence = sharer.holder.fence();
        self.by_token.insert((hash(sharer.holder.token()), fence));
        self.by_lease.insert((sharer.lease_end_ms, fence));
        assert!(self.by_fence.insert(fence, sharer.into()).is_none(), "each holder has its own fence");
    }

    pub fn remove(&mut self, token: &[u8]) -> Option<Sharer> {
        let fence = self.get(token)?.holder.fence();
        let sharer = self.by_fence.remove(&fence).expect(INDEXED);
        self.by_token.remove(&(hash(token), fence));
        self.by_lease.remove(&(sharer.lease_end_ms, fence));
        Some(*sharer)
    }

    pub fn oldest_first(&self) -> impl Iterator<Item = &Sharer> {
        self.by_fence.values().map(|sharer| &**sharer)
    }

    pub fn highest_fence(&self) -> u64 {
        self.by_fence.last_key_value().map_or(0, |(fence, _)| *fence)
    }

    pub fn earliest_lease_end_ms(&self) -> u64 {
        self.by_lease.first().map_or(NEVER, |(end_ms, _)| *end_ms)
    }

    /// The end of the longest lease, apart from that of the holder with the fence `without`.
    pub fn latest_lease_end_ms(&self, without: Option<u64>) -> Option<u64> {
        self.by_lease.iter().rev().find(|(_, fence)| Some(*fence) != without).map(|(end_ms, _)| *end_ms)
    }

    /// The fences of the holders whose leases have ended, earliest first.
    pub fn overdue(&self, now_ms: u64) -> impl Iterator<Item = u64> {
        self.by_lease.iter().take_while(move |(end_ms, _)| *end_ms < now_ms).map(|&(_, fence)| fence)
    }

    /// Estimated from the oldest few, so that asking does not stall.
    pub fn heap_bytes(&self) -> usize {
        const SAMPLE: usize = 16;
        // A tree's nodes are about half full.
        const IN_TREES: usize = 2 * 3 * size_of::<(u64, u64)>();
        let size = |sharer: &Sharer| IN_TREES + size_of::<Sharer>() + sharer.holder.heap_bytes();
        let sample: usize = self.oldest_first().take(SAMPLE).map(size).sum();
        size_of::<Self>() + sample * self.len() / self.len().clamp(1, SAMPLE)
    }
}
