//! Throwaway servers on loopback, with the module loaded, and a terse client for them.
//!
//! | variable | effect |
//! | --- | --- |
//! | `REDIS_SERVER` | picks the server's binary |
//! | `SECKILL_MODULE` | names a library that is already built |
//! | `IO_THREADS=2` | gives every server that many I/O threads |
//! | `VALGRIND=1` | runs every server under valgrind, and fails a test on an invalid read, write or free |
//!
//! Whatever goes wrong here panics, which fails the test that asked.

mod client;
mod cluster;
mod io_threads;
mod module;
mod reply;
mod sentinel;
mod server;
mod valgrind;
mod wait;

pub use client::{Client, Protocol, allow_many_connections};
pub use cluster::{Cluster, SlotMove};
pub use module::{build_module, module_path, project_root};
pub use reply::Reply;
pub use rustix::process::Signal;
pub use sentinel::{SENTINEL_SERVICE, SentinelGroup};
pub use server::{Server, ServerBuilder, free_port, is_late_slot_change, server_binary};
pub use wait::{PATIENCE, wait_for, wait_until};
