//! Writing to sales and counters, and sending a sale's events to its stream.
//!
//! A command or a task opens its keys in a `transaction`, in which the model decides and changes them. When
//! the transaction ends, each sale's effects are replicated as one payload. Then `events` takes over. With no
//! replica to wait for, it appends the events to the stream at once. Otherwise they stay in the sale, which
//! replicas have too, and the timer appends all of a sale's safe events together, just before it releases
//! the replies of their round. Either way `sending` replicates one payload of `entries`, often for several
//! sales. From it a replica adds the same entries, and takes those that have waited out of its own sales. Events
//! whose stream is out of reach stay in the sale as its backlog.

pub mod entries;
pub mod events;
mod interned;
mod sending;
mod state;
pub mod transaction;

pub use state::Sales;
