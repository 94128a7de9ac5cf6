//! `APPLY`, which carries effects to replicas and the AOF.

use super::args::{shown, syntax, wrong_number_of_arguments};
use crate::runtime::replay;
use crate::server::{Ctx, Error, Str, warn};

pub fn apply(ctx: &Ctx, args: &[Str]) -> Result<(), Error> {
    if !ctx.is_replay() {
        return Err(syntax("SECKILL.APPLY is internal: only a primary and the AOF may send it"));
    }
    let [name, payload] = args else { return Err(wrong_number_of_arguments()) };
    // Nobody reads this reply, and from here on the key may differ from the primary's.
    replay(ctx, name, payload.as_ref()).inspect_err(|error| {
        warn(&format!("Refused a change to the key {}: {}", shown(name.as_ref()), error.line()))
    })?;
    ctx.reply_ok();
    Ok(())
}
