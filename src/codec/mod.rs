//! The one encoding behind RDB, `DUMP`, the AOF and replication.
//!
//! A change to a lock or a sale is an *effect*. A write encodes its effects into a `payload`, which goes to replicas
//! and the AOF, and they decode and apply it. A snapshot is a series of such payloads. `wire` reads and writes the
//! numbers and strings in them, and refuses any that is outside the `limits`.

#![forbid(unsafe_code)]

pub mod limits;
pub mod payload;
pub mod wire;
