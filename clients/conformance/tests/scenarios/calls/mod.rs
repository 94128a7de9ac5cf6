//! Every typed call and outcome, while nothing goes wrong.

mod imports;
mod locks;
mod sales;
mod units;

pub use imports::imports_and_periods;
pub use locks::locks;
pub use sales::sales;
pub use units::named_units;
