//! The commands: one table that describes them, the parsing of their arguments, and a file for each family.

#![forbid(unsafe_code)]

mod apply;
mod args;
mod cart;
mod locks;
mod looking;
pub mod parse;
mod purchase;
mod sales;
mod table;

pub use table::COMMANDS;
