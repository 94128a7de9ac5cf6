//! The Lua rivals, in benches/lua.

use std::ops::Range;

use harness::Client;

use crate::sale::{buyer, order};

/// For each script, the words that call it.
pub struct Scripts {
    pub counter: String,
    pub purchase: String,
    pub sold_out: String,
    pub batch: String,
    pub confirm: String,
    pub code: String,
    pub seats: String,
    pub lock: String,
    pub unlock: String,
}

impl Scripts {
    pub fn load(client: &mut Client) -> Self {
        let mut load = |source| format!("EVALSHA {}", client.call_args(&["SCRIPT", "LOAD", source]).text());
        Self {
            counter: load(include_str!("../../lua/counter.lua")),
            purchase: load(include_str!("../../lua/purchase.lua")),
            sold_out: load(include_str!("../../lua/sold-out.lua")),
            batch: load(include_str!("../../lua/batch.lua")),
            confirm: load(include_str!("../../lua/confirm.lua")),
            code: load(include_str!("../../lua/code.lua")),
            seats: load(include_str!("../../lua/seats.lua")),
            lock: load(include_str!("../../lua/lock.lua")),
            unlock: load(include_str!("../../lua/unlock.lua")),
        }
    }
}

/// A script's call for purchases by new buyers. `keys` begins with their number.
pub fn buy(script: &str, keys: &str, quantity: usize, purchases: Range<usize>) -> String {
    let line = format!("{script} {keys}");
    purchases.fold(line, |line, index| line + &format!(" {quantity} {} {}", buyer(index), order(index)))
}
