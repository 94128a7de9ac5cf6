//! Carries out the model's decisions on a server's keys, and does the work that no client asks for.
//!
//! It knows a server only as a `Host`, so the simulator runs all of it. Each subject has a folder and owns
//! its state. `lock` and `sale` build on `expiry` and `safety`, which they reach through `Shared`. `Engine`
//! only holds the subjects, and routes commands, the server's events and due tasks to them.

#![forbid(unsafe_code)]

// What the engine and a server say to each other.
pub mod host;
pub mod reply;
pub mod stored;

// What every subject uses.
pub mod access;
mod key_map;
mod scheduler;
pub mod stats;

// The subjects, from the lowest up.
mod expiry;
pub mod safety;

mod shared;

pub mod lock;
pub mod sale;

// Routing.
mod background;
mod calls;
mod due_work;
mod hooks;
pub mod replay;
mod state;
#[cfg(simulation)]
mod tables;

pub use state::Engine;
