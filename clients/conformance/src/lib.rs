//! Drives the client libraries against real servers. README.md has the protocol. Whatever goes wrong here panics.

mod driver;
mod site;
mod trouble;

pub use driver::{Driver, Failure, Library, Request};
pub use site::{Move, Site, Topology, with};
pub use trouble::{DeadPort, Trouble};
