//! A sale: stock, its orders, its buyers and its queue.
//!
//! Each file builds on those in the groups above it.

// The parts.
mod backlog;
mod books;
mod buyers;
mod effect;
mod event;
mod order;
mod pace;
mod queue;
mod settings;
mod store;
mod sweep;

// The whole, and how effects change it.
mod apply;
mod check;
mod persist;
mod state;

// The steps that commands share.
mod changes;
mod demand;
mod due;
mod expiry;
mod outcome;
mod retention;
mod serving;
mod writer;

// The commands.
mod amendment;
mod purchase;
mod settlement;
mod setup;
mod stock;

#[cfg(test)]
mod tests;

pub use amendment::{Amendment, amend};
pub use changes::Changes;
pub use event::{Event, EventKind, Events};
pub use order::{Order, State};
pub use outcome::Outcome;
pub use purchase::{Purchase, purchase_cart};
pub use queue::Seed;
pub use settings::{Settings, SettingsChange};
pub use settlement::{Settlement, settle};
pub use setup::NewSettings;
pub use state::Sale;
pub use writer::SaleWriter;
