//! Locks: taking and releasing them, waiting for them, and renewing them.
//!
//! **Taking.** `acquire` opens every key of the command and asks the model what each lock would answer. If all
//! can be taken, `open_lock` changes each key, replicates the change and tells the waiters and the watchdogs.
//!
//! **Waiting.** A request that is busy and has `BLOCK` gets a *place* from `waiters`. Places are numbered in one
//! sequence for all locks, so two waiters have the same order everywhere and cannot wait for each other. The
//! place is listed in the `queue` of each lock that it needs, but it is *parked* at only one: a lock that it
//! cannot have yet. `turns` keeps later requests from passing it.
//!
//! **Hand-over.** A release wakes the lock's queue, and the timer then runs `handover`, which tries the places
//! that are parked there, oldest first. A waiter that still lacks another lock is parked at that one. So a
//! hand-over does not look at the waiters of other locks. Since the server does not report every change of a
//! key, a queue is also polled. A waiter that times out or is withdrawn gets its reply from the timer too.
//!
//! **Several locks.** An `MLOCK` takes nothing while it waits, so others could keep one of its locks busy for
//! ever. Each lock therefore has a `reservation` for its oldest `MLOCK`, which in turn stops later requests
//! and lets them pass. It never stops a token that holds another of that `MLOCK`'s locks.
//!
//! **Watchdogs.** `watchdogs` lists the holders that asked for one, with their connections, and `renewal`
//! lengthens their leases from the timer. `removed_keys` ends the watches of a lock that has left its key.

pub mod acquire;
pub(super) mod arrivals;
pub(super) mod handover;
pub(super) mod open_lock;
mod queue;
pub(super) mod removed_keys;
pub(super) mod renewal;
mod reservation;
mod state;
mod turns;
pub(super) mod waiters;
mod watchdogs;

pub use state::Locks;
