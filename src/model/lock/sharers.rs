//! The holders of a shared lock, each with its own lease, found by token, by age and by lease.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::holder::Holder;
use crate::codec::limits::NEVER;

type Token = Arc<[u8]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sharer {
    pub holder: Holder,
    /// The holder is gone once the clock has passed this, as a key is at its expiry.
    pub lease_end_ms: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sharers {
    /// Boxed, so that a tree node with one holder in it stays small.
    by_token: BTreeMap<Token, Box<Sharer>>,
    by_fence: BTreeSet<(u64, Token)>,
    by_lease: BTreeSet<(u64, Token)>,
}

impl Sharers {
    pub fn len(&self) -> usize {
        self.by_token.len()
    }

    pub fn get(&self, token: &[u8]) -> Option<&Sharer> {
        self.by_token.get(token).map(|sharer| &**sharer)
    }

    pub fn holder_mut(&mut self, token: &[u8]) -> Option<&mut Holder> {
        self.by_token.get_mut(token).map(|sharer| &mut sharer.holder)
    }

    /// The token must be new.
    pub fn insert(&mut self, sharer: Sharer) {
        let token = Token::from(sharer.holder.token());
        self.by_fence.insert((sharer.holder.fence(), token.clone()));
        self.by_lease.insert((sharer.lease_end_ms, token.clone()));
        self.by_token.insert(token, sharer.into());
    }

    pub fn remove(&mut self, token: &[u8]) -> Option<Sharer> {
        let (token, sharer) = self.by_token.remove_entry(token)?;
        self.by_fence.remove(&(sharer.holder.fence(), token.clone()));
        self.by_lease.remove(&(sharer.lease_end_ms, token));
        Some(*sharer)
    }

    pub fn oldest_first(&self) -> impl Iterator<Item = &Sharer> {
        self.by_fence.iter().filter_map(|(_, token)| self.get(token))
    }

    pub fn highest_fence(&self) -> u64 {
        self.by_fence.last().map_or(0, |(fence, _)| *fence)
    }

    pub fn earliest_lease_end_ms(&self) -> u64 {
        self.by_lease.first().map_or(NEVER, |(end_ms, _)| *end_ms)
    }

    /// The end of the longest lease, apart from that of the token `without`.
    pub fn latest_lease_end_ms(&self, without: Option<&[u8]>) -> Option<u64> {
        self.by_lease.iter().rev().find(|(_, token)| Some(&**token) != without).map(|(end_ms, _)| *end_ms)
    }

    /// The tokens whose leases have ended, earliest first.
    pub fn overdue(&self, now_ms: u64) -> impl Iterator<Item = &Token> {
        self.by_lease.iter().take_while(move |(end_ms, _)| *end_ms < now_ms).map(|(_, token)| token)
    }

    /// Estimated from the oldest few, so that asking does not stall.
    pub fn heap_bytes(&self) -> usize {
        const SAMPLE: usize = 16;
        // A tree's nodes are about half full.
        const IN_TREES: usize = 2 * 3 * size_of::<(u64, Token)>();
        let size = |sharer: &Sharer| {
            let token = 2 * size_of::<usize>() + sharer.holder.token().len();
            IN_TREES + token + size_of::<Sharer>() + sharer.holder.heap_bytes()
        };
        let sample: usize = self.oldest_first().take(SAMPLE).map(size).sum();
        size_of::<Self>() + sample * self.len() / self.len().clamp(1, SAMPLE)
    }
}
