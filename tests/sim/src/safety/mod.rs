//! Scenarios in which a server loses its replica, or its data.

mod disk;
pub mod grace;
pub mod restarts;
