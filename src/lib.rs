//! Flash sales and fenced locks as atomic Redis commands.
//!
//! Imports run one way, down this list. See docs/design.md.

/// The module API: the engine's host on a real server, and all the `unsafe`.
mod redis;

/// What each command's arguments are, and what it replies.
mod commands;

/// Transactions, waiters, watchdogs, held replies and background work, on any host.
mod engine;

/// Locks, counters and sales, as pure data.
mod model;

/// How they are stored and replicated.
mod codec;
