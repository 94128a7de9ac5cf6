//! Locks and their holders.

mod decide;
mod effect;
mod error;
mod fences;
mod holder;
mod lock;
mod sharers;
#[cfg(test)]
mod tests;

pub use decide::{Acquisition, Claim, LockState, Release};
pub use effect::LockEffect;
pub use error::LockError;
pub use fences::Fences;
pub use holder::{Entry, Mode};
pub use lock::Lock;
