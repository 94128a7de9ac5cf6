//! Batches, the life of an order, the queue, and the kinds of lock.

mod amendments;
mod batches;
mod cart_failures;
mod cart_settling;
mod closed_waiters;
mod collisions;
mod consumer;
mod draw;
mod full_memory;
mod kept_locks;
mod late_payments;
mod listing;
pub mod lock_checker;
mod lost_units;
mod multi_locks;
mod multi_waiters;
mod order_data;
mod queue;
mod random_shop;
mod serving;
mod shared_locks;
mod shared_waiters;
mod stock_counts;
pub mod stored;
