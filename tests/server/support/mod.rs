//! What the tests of several subjects share. Most play a transcript (`transcript.rs`) on a `Pair`.

pub mod commands;
mod connection;
pub mod flood;
mod pair;
mod pattern;
pub mod random_shop;
pub mod replicas;
pub mod steps;
mod transcript;
mod witness;

pub use pair::{Pair, count, play, play_every_way};
