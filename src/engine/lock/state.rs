//! What the module keeps about locks outside the keyspace.

use super::waiters::Waiters;
use super::watchdogs::Watchdogs;
use crate::codec::payload::Payload;
use crate::model::lock::Fences;

#[derive(Default)]
pub struct Locks {
    pub(in crate::engine) waiters: Waiters,
    pub(in crate::engine) watchdogs: Watchdogs,
    pub(in crate::engine) fences: Fences,
    /// The buffer for replicated changes. It is reused, so that a write does not allocate one.
    pub(super) payload: Payload,
}
