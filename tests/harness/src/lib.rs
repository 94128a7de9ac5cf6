//! Throwaway servers on loopback, with the module loaded, and a terse client for them.
//!
//! `REDIS_SERVER` picks the server's binary and `SECKILL_MODULE` a library that is already built.
//! Whatever goes wrong here panics, which fails the test that asked.

mod client;
mod cluster;
mod module;
mod reply;
mod sentinel;
mod server;
mod wait;

pub use client::{Client, Protocol};
pub use cluster::{Cluster, SlotMove};
pub use module::{build_module, module_path, project_root};
pub use reply::Reply;
pub use sentinel::{SENTINEL_SERVICE, SentinelGroup};
pub use server::{Server, ServerBuilder, free_port, server_binary};
pub use wait::{PATIENCE, wait_for, wait_until};
