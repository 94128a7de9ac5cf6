//! A sale: its stock, orders, buyers and queue.
//!
//! A command wraps the `Sale` in a `SaleWriter` and calls one operation of `ops`. The operation decides
//! what to do, and has the writer do it as *effects*. For each effect the writer changes the sale, and
//! adds the encoded effect and its stream event to the command's `Changes`. The engine then replicates
//! those effects, and a replica validates and applies them with the code in `effect`. Loading a snapshot
//! does the same. Work that no command asks for, such as expiry, is in `timed` and uses the same writer.

// The parts of a sale.
mod backlog;
mod buyers;
mod event;
mod order;
mod period;
mod queue;
mod settings;
mod state;
mod store;
mod totals;
mod units;

// How it changes.
mod changes;
mod effect;
mod ops;
mod timed;
mod writer;

#[cfg(test)]
mod tests;

pub use changes::Changes;
pub use effect::SaleEffect;
pub use event::{Event, EventKind, Events};
pub use ops::amend::{Amendment, amend};
pub use ops::choosing::{Choice, Swap};
pub use ops::import::ImportedOrder;
pub use ops::outcome::Outcome;
pub use ops::purchase::{Purchase, purchase_cart};
pub use ops::settle::{Settlement, settle};
pub use ops::setup::NewSettings;
pub use order::{Order, State};
pub use period::Period;
pub use queue::Seed;
pub use settings::SettingsChange;
pub use state::Sale;
pub use units::kind::UnitKind;
pub use units::name_list::{JoinedNames, NameList};
pub use writer::SaleWriter;
