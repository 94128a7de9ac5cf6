//! What the module keeps about locks outside the keyspace.

use super::waiters::Waiters;
use super::watchdogs::Watchdogs;
use crate::codec::payload::Payload;
use crate::engine::key_map::KeyId;
use crate::model::lock::Fences;

#[derive(Default)]
pub struct Locks {
    pub(in crate::engine) waiters: Waiters,
    pub(in crate::engine) watchdogs: Watchdogs,
    pub(in crate::engine) fences: Fences,
    /// Locks whose leases are still to be recorded.
    pub(in crate::engine) arrivals: Vec<KeyId>,
    /// The buffer for replicated changes. It is reused, so that a write does not allocate one.
    pub(super) payload: Payload,
}
