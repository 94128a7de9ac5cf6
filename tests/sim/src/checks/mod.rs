//! What must hold in the mixed scenario, and at the end of every scenario. The checks share no logic with the module.

pub mod leaks;
pub mod locks;
pub mod sales;
pub mod stream;
pub mod units;

/// How late anything may be. It allows for a write pause, and for the search after a key has moved.
pub const BOUND_MS: u64 = 250;
