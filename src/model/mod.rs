//! Locks, counters and sales as pure data: no Redis, and time is a parameter.
//!
//! Deciding reads a value and gives an outcome and perhaps an effect. `Persistent::apply` is the only
//! code that changes one, and it serves the live path, replicas and loading alike.

#![forbid(unsafe_code)]

pub mod counter;
pub mod error;
pub mod lock;
pub mod sale;
pub mod status;
