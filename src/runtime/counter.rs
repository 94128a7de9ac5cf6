//! Taking stock from a plain integer string.

use crate::server::{Ctx, EventClass, Key, Str};

/// Takes `quantity` of what is `available`, and gives what is left.
#[inline]
pub fn take(ctx: &Ctx, name: &Str, key: &mut Key, available: i64, quantity: u64) -> i64 {
    let left = available - quantity as i64;
    let mut digits = itoa::Buffer::new();
    key.overwrite_string(digits.format(left).as_bytes());
    ctx.replicate_with(c"DECRBY", name, digits.format(quantity).as_bytes());
    ctx.signal_modified(name);
    ctx.notify(EventClass::String, c"decrby", name);
    left
}
