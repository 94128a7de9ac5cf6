//! The simulator: the module's own commands and engine, on an in-memory server with a fake clock.
//!
//! All chance comes from a seed and all time from the work that is done, so a run replays exactly.
//! A broken promise is a panic, which `run` catches and reports.

// Checking every target would otherwise compile the module's unit tests here too.
#![cfg(not(test))]

// The module, all but `redis/`. What only a real server needs goes unused.
#[path = "../../../src/codec/mod.rs"]
mod codec;
#[allow(dead_code, unused_imports)]
#[path = "../../../src/commands/mod.rs"]
mod commands;
#[allow(dead_code, unused_imports)]
#[path = "../../../src/engine/mod.rs"]
mod engine;
#[path = "../../../src/model/mod.rs"]
mod model;

// The servers.
mod clock;
mod host;
mod keyspace;
mod reply;
mod server;
mod world;

// What is done to them, and what must hold.
mod checks;
mod clients;
mod floods;
pub mod fuzz;
mod mixed;
mod quiet;
mod safety;
mod scenario;

pub use scenario::{Report, SCENARIOS, Scenario};
