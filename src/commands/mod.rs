//! The commands, a file for each family. Each is described once: see `definition`.

#![forbid(unsafe_code)]

mod apply;
mod arguments;
mod buying;
mod definition;
mod grammar;
mod importing;
mod locks;
mod outcome;
#[cfg(feature = "planted-panic")]
pub mod planted_panic;
mod purchases;
mod reading;
mod safety;
mod settling;
mod setup;
mod table;
mod time;
mod units;

pub use definition::{Command, Description, Keys, Mode};
pub use grammar::{Help, HelpKind};
pub use table::{Visitor, visit_all};
