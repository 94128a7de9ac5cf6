//! The replies that wait until replicas have what they report. `durability` says how they get here.

use std::collections::{BTreeMap, BTreeSet};

use super::host::ClientId;
use super::key_map::KeyId;
use super::reply::Reply;
use super::scheduler::{Lane, Scheduler, Ticket};

/// The offset of a reply whose write may not be in the replication stream yet.
const UNSTAMPED: u64 = u64::MAX;

struct Held {
    reply: Reply,
    /// How far replicas must have read.
    offset: u64,
    timeout: Option<Ticket>,
}

#[derive(Default)]
pub struct HeldReplies {
    by_client: BTreeMap<ClientId, Held>,
    by_offset: BTreeSet<(u64, ClientId)>,
    /// The key of a write about which replicas have not been asked yet.
    pub unasked: Option<KeyId>,
}

impl HeldReplies {
    pub fn len(&self) -> usize {
        self.by_client.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_client.is_empty()
    }

    pub fn has_unstamped(&self) -> bool {
        self.by_offset.last().is_some_and(|&(offset, _)| offset == UNSTAMPED)
    }

    pub fn hold(&mut self, scheduler: &mut Scheduler, client: ClientId, reply: Reply, timeout_ms: u64) {
        let timeout = Some(scheduler.after(Lane::FailReply, client, timeout_ms));
        self.by_client.insert(client, Held { reply, offset: UNSTAMPED, timeout });
        self.by_offset.insert((UNSTAMPED, client));
    }

    /// The replication stream is at `offset`, and has every write so far.
    pub fn stamp(&mut self, offset: u64) {
        for (_, client) in self.by_offset.split_off(&(UNSTAMPED, 0)) {
            self.by_client.entry(client).and_modify(|held| held.offset = offset);
            self.by_offset.insert((offset, client));
        }
    }

    /// Takes out a reply that replicas at `offset` have covered.
    pub fn take_covered(&mut self, scheduler: &mut Scheduler, offset: u64) -> Option<(ClientId, Reply)> {
        let &(_, client) = self.by_offset.first().filter(|&&(needed, _)| needed <= offset)?;
        Some((client, self.take(scheduler, client)?))
    }

    pub fn take(&mut self, scheduler: &mut Scheduler, client: ClientId) -> Option<Reply> {
        let held = self.by_client.remove(&client)?;
        self.by_offset.remove(&(held.offset, client));
        scheduler.cancel(held.timeout, client);
        Some(held.reply)
    }

    /// No offset can cover these any more, so each is failed from the timer.
    pub fn fail_all(&mut self, scheduler: &mut Scheduler) {
        self.by_offset.clear();
        for (&client, held) in &mut self.by_client {
            scheduler.replace(&mut held.timeout, Lane::FailReply, client, 0);
        }
    }
}
