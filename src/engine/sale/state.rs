//! What the module keeps about sales outside the keyspace.

use std::collections::VecDeque;

use super::interned::Interned;
use crate::codec::payload::Payload;
use crate::engine::host::Host;
use crate::engine::key_map::KeyId;
use crate::model::sale::Changes;

/// What a transaction has done to one sale. It is reused, so that a write allocates nothing for it.
pub(super) struct PendingWrite<H: Host> {
    pub changes: Changes,
    /// Where its events go.
    pub stream: Option<H::Str>,
}

pub struct Sales<H: Host> {
    /// One for each key of the running transaction.
    pub(super) writes: Vec<PendingWrite<H>>,
    /// The sales whose events wait for each round, oldest round first. A sale that has left its key since
    /// sends them when it is next visited.
    pub(in crate::engine) unsent: VecDeque<(u64, KeyId)>,
    /// How many events have begun to wait since the timer last sent any.
    pub(super) newly_waiting: usize,
    pub(super) interned: Interned<H>,
    pub(super) entries_payload: Payload,
}

impl<H: Host> Default for Sales<H> {
    fn default() -> Self {
        Self {
            writes: Vec::new(),
            unsent: VecDeque::new(),
            newly_waiting: 0,
            interned: Interned::new(),
            entries_payload: Payload::default(),
        }
    }
}
