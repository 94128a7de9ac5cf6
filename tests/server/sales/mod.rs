//! Making a sale, buying from it, its stock and its events.

mod batches;
mod carts;
mod counters;
mod creating;
mod known_failures;
mod listing;
mod looking;
mod pace;
mod periods;
mod retention;
mod stock_counts;
mod streams;
