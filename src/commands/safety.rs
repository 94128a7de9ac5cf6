//! The commands without a key: `SYNC` and `RECOVER`.

use super::arguments::NoKey;
use super::definition::{Description, Mode, command};
use super::grammar::Argument;
use crate::engine::Engine;
use crate::engine::host::Host;
use crate::engine::reply::{Answer, Error, Reply};

command! {
    Sync {
        name: c"seckill.sync",
        summary: c"Waits until every write so far is safe on the replicas.",
        since: c"0.3.0",
        mode: Mode::Wait,
        ..Description::USUAL
    }
    (_keys = NoKey)
    |engine, host| engine.shared.safety.sync(host)
}

command! {
    Recover {
        name: c"seckill.recover",
        summary: c"Declares that this server is the primary and that its data is right.",
        since: c"0.3.0",
        mode: Mode::Admin,
        is_fast: false,
        ..Description::USUAL
    }
    (_keys = NoKey)
    |engine, host| {
        engine.shared.safety.recover(host);
        engine.on_change_of_setup(host);
        Ok(Answer::Now(Reply::Ok))
    }
}
