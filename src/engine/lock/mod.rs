//! Locks: taking and releasing them, their waiters, and their watchdogs.

pub mod acquire;
pub(super) mod handover;
pub(super) mod open_lock;
mod queue;
pub(super) mod removed_keys;
pub(super) mod renewal;
mod state;
pub(super) mod waiters;
mod watchdogs;

pub use state::Locks;
