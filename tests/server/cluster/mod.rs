//! Redirections, and slots that move.

pub mod many_keys;
mod moves;
mod redirections;
mod restarts;
