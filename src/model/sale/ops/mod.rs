//! What each command decides.
//!
//! Every operation takes the same steps. It rejects a request that is wrong for the sale. It brings the
//! sale up to date as far as the answer depends on that: it makes a draw that is due, and expires the
//! order's own hold if that is overdue. It decides on every line of a cart before it changes one, asking
//! `availability` whether there are enough units, and `choosing` which seats or codes they are. Then it has
//! the writer apply the effects, serves the queue with any units that became free, and returns an `Outcome`.

pub mod amend;
mod availability;
pub mod choosing;
pub mod import;
pub mod outcome;
pub mod purchase;
pub mod settle;
pub mod setup;
mod stock;
