//! The one encoding behind RDB, `DUMP`, the AOF and replication, and the limits that it enforces.

#![forbid(unsafe_code)]

pub mod limits;
pub mod payload;
pub mod wire;
