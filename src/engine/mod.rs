//! Carries out the model's decisions on a server's keys, and does the work that no client asks for.
//!
//! It knows a server only as a `Host`, so the simulator runs all of it. One `Engine` owns what lives
//! outside the keyspace. Its parts are plain data, which never call the host; the functions that
//! take an engine and a host join the two.

#![forbid(unsafe_code)]

// What the engine and a server say to each other.
pub mod host;
pub mod reply;
pub mod stored;

// The engine's parts.
mod awaited_streams;
mod held_replies;
mod key_map;
mod lock_queue;
mod scheduler;
mod state;
pub mod stats;
mod tracking;
mod waiters;
mod watchdogs;
mod words;

// What commands do.
pub mod access;
pub mod durability;
pub mod events;
pub mod locks;
mod open_lock;
pub mod replication;
pub mod sales;
pub mod transaction;

// What happens without a command.
mod background;
mod departures;
mod handover;
mod hooks;
mod renewal;
mod search;
mod visits;

pub use state::{Config, Engine};
