//! Which values have work due, and finding those that were renamed.

mod awaited_streams;
pub mod search;
pub mod tracking;
