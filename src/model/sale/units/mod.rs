//! The named units of a sale of seats or codes.
//!
//! Units are numbered from 0 in the order they were added, and effects refer to them by number. `names`
//! translates between names and numbers. `free` has a bit for each unit and finds the first free ones, or
//! the first run in one row. `owners` says what became of each unit that is not free. In the other
//! direction, an order's record has a slot that `lists` turns into the numbers of its units.
//!
//! The sale's totals still decide whether a purchase succeeds: as many units are free as are available.
//! An operation then chooses the units, in `ops::choosing`, and its effect lists all that the order has
//! afterwards. Applying the effect compares those with the units that the order had, which is a `Handover`.

mod free;
pub mod handover;
pub mod kind;
pub mod lists;
mod max_tree;
pub mod name_list;
mod names;
pub mod owners;
pub mod reading;
pub mod table;
