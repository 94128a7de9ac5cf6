//! Locks and their holders, as pure data.
//!
//! A `Lock` is exclusive, shared or kept. Each *holder* has a token, a fence and one or more *entries*, and stops
//! holding when it leaves its last entry. An exclusive holder's lease is the key's TTL. Shared holders have a
//! lease each, which `sharers` stores.
//!
//! A command first asks `LockState`, in `decide`, what the lock would answer. That changes nothing. The engine
//! turns the answer into `LockEffect`s, and `Lock::apply` checks and applies each. Replicas and loading apply the
//! same effects, so `apply` is the only code that changes a lock.

mod decide;
mod effect;
mod error;
mod fences;
mod holder;
mod sharers;
#[cfg(test)]
mod tests;
mod value;

pub use decide::{Acquisition, Claim, LockState, Release};
pub use effect::LockEffect;
pub use error::LockError;
pub use fences::{Fences, HIGHEST_PLAUSIBLE};
pub use holder::{Entry, Mode};
pub use value::Lock;
