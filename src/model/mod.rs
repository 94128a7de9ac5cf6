//! Locks, counters and sales as pure data: no Redis, and time is a parameter.
//!
//! Deciding reads a value and gives an outcome and perhaps an effect. `Value::apply` is the only code
//! that changes one, and it serves the live path, replicas and loading alike.

#![forbid(unsafe_code)]

pub mod counter;
pub mod limits;
pub mod lock;
mod mistake;
pub mod payload;
pub mod sale;
mod status;
mod store;
pub mod wire;

pub use mistake::Mistake;
pub use status::Status;
