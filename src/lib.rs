//! Flash sales and fenced locks as atomic Redis commands.
//!
//! Imports run one way: `commands`, then `runtime`, then `model` and `server`. See docs/design.md.

mod commands;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod model;
mod runtime;
mod server;

use std::ffi::CStr;

use runtime::{StoredLock, StoredSale};
use server::Ctx;

const NAME: &CStr = c"seckill";

/// As `MODULE LIST` shows it: 10203 is 1.2.3.
const VERSION: i32 = version_part(env!("CARGO_PKG_VERSION_MAJOR")) * 10_000
    + version_part(env!("CARGO_PKG_VERSION_MINOR")) * 100
    + version_part(env!("CARGO_PKG_VERSION_PATCH"));

const fn version_part(digits: &str) -> i32 {
    match i32::from_str_radix(digits, 10) {
        Ok(number) => number,
        Err(_) => panic!("a version is numbers"),
    }
}

/// All that the module adds to the server.
fn register(ctx: &Ctx) -> Result<(), String> {
    runtime::check_server(ctx)?;
    ctx.register_commands(commands::COMMANDS, NAME)?;
    ctx.register_type::<StoredLock>()?;
    ctx.register_type::<StoredSale>()?;
    ctx.register_hooks(&runtime::HOOKS)
}
