//! The work that time makes due: expiring holds, serving the queue, and forgetting old orders.
//!
//! After each write the engine asks `Sale::next_due_ms` when to come back, and at that time its timer calls
//! `SaleWriter::do_due_work` until nothing is due. Both are in `due`. Each call takes one short step of
//! `expiry`, `serving` and `retention`, so no amount of work stalls the server. `sweep` remembers how far
//! retention has come between steps.
//!
//! Commands do some of this work too: a purchase expires overdue holds before it answers `SOLDOUT`, and
//! when the timer falls behind, each write that stores something clears more than it adds. `pace` limits
//! how much one command does.

mod due;
mod expiry;
pub mod pace;
mod retention;
mod serving;
pub mod sweep;
