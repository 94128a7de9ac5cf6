//! Locks of every kind, their waiters and their watchdogs.

mod checker;
mod closed_waiters;
mod exclusion;
mod inner_watchdogs;
mod kept_locks;
mod leases;
mod multi_locks;
mod multi_waiters;
mod shared_locks;
mod shared_waiters;
mod waiters;
mod watchdogs;
