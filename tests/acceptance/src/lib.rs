//! What `make test-clients`, `make shop` and `make test-dist` share. Whatever goes wrong here panics.

mod process;
mod proxy;

pub use process::{Process, run};
pub use proxy::{Fault, Proxy};
