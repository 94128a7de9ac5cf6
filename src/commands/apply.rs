//! `APPLY`, which carries effects to replicas and the AOF.

use super::arguments::{Bytes, Ignored, OneKey};
use super::definition::{Description, Mode, command};
use super::grammar::Argument;
use crate::engine::host::Host;
use crate::engine::reply::{Answer, Error, Reply};
use crate::engine::stored::APPLY;
use crate::engine::{Engine, replay};

command! {
    Apply {
        name: APPLY,
        summary: c"Internal: carries effects to replicas and the AOF.",
        complexity: c"O(N) where N is the size of the payload",
        mode: Mode::Replay,
        is_fast: false,
        ..Description::USUAL
    }
    (key = OneKey, payload = Bytes("payload"), _rest = Ignored)
    |engine, host| apply(engine, host, &key[0], payload)
}

fn apply<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    name: &H::Str,
    payload: &[u8],
) -> Result<Answer, Error> {
    if !host.is_replay() {
        // A tool that pipes an AOF to a server may ignore errors, but it notices this.
        host.disconnect_caller();
        return Err(Error::syntax("SECKILL.APPLY is internal: only a primary and the AOF may send it"));
    }
    replay::apply(engine, host, name, payload).map(|()| Answer::Now(Reply::Integer(1)))
}
