//! Every typed call and outcome, while nothing goes wrong.

mod locks;
mod sales;

pub use locks::locks;
pub use sales::sales;
