//! Taking stock from a plain integer string.

use crate::server::{Ctx, EventClass, Global, Key, OwnedStr, Str};

/// What the running command's arguments are, which decides how cheaply it can be replicated.
#[derive(Clone, Copy)]
pub enum Arguments {
    /// As `DECR` takes them.
    Key,
    /// As `DECRBY` takes them.
    KeyAndQuantity,
    Other,
}

static NAMES: Global<Option<[OwnedStr; 2]>> = Global::new(None);

/// Takes `quantity` of what is `available`, and gives what is left.
#[inline]
pub fn take(
    ctx: &Ctx,
    name: &Str,
    key: &mut Key,
    available: i64,
    quantity: u64,
    arguments: Arguments,
) -> i64 {
    let left = available - quantity as i64;
    let mut digits = itoa::Buffer::new();
    key.overwrite_string(digits.format(left).as_bytes());
    match arguments {
        Arguments::Other => ctx.replicate_with(c"DECRBY", name, digits.format(quantity).as_bytes()),
        fitting => NAMES.with(|names| {
            ctx.replicate_renamed(
                &names.get_or_insert_with(|| ["DECR", "DECRBY"].map(OwnedStr::new))[fitting as usize],
            );
        }),
    }
    key.signal_modified();
    ctx.notify(EventClass::String, c"decrby", name);
    left
}
