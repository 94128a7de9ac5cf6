//! The replies that wait for their rounds to be safe.

use std::collections::{BTreeMap, VecDeque};

use crate::engine::host::ClientId;
use crate::engine::reply::Reply;

#[derive(Default)]
pub struct HeldReplies {
    replies: BTreeMap<ClientId, Reply>,
    /// Oldest round first. A client that has disconnected stays here until its round ends.
    by_round: VecDeque<(u64, ClientId)>,
}

impl HeldReplies {
    pub fn len(&self) -> usize {
        self.replies.len()
    }

    pub fn hold(&mut self, round: u64, client: ClientId, reply: Reply) {
        self.replies.insert(client, reply);
        self.by_round.push_back((round, client));
    }

    pub fn oldest_round(&self) -> Option<u64> {
        self.by_round.front().map(|&(round, _)| round)
    }

    /// Takes out the oldest reply. `None` if its client has disconnected.
    pub fn pop(&mut self) -> Option<(ClientId, Reply)> {
        let (_, client) = self.by_round.pop_front()?;
        Some((client, self.take(client)?))
    }

    pub fn take(&mut self, client: ClientId) -> Option<Reply> {
        self.replies.remove(&client)
    }
}
