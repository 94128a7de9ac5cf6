//! Scenarios in which a flood of one kind of work meets a deadline of another.

pub mod clock;
pub mod locks;
pub mod mlocks;
pub mod sales;
