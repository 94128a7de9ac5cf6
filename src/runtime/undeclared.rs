//! The checks that the server makes for a command's declared keys, for a key that is not declared.

use crate::server::{Access, Ctx, Error, Key, KeyKind, Str, cluster};

/// Opens `name`, which the caller gave as `argument` beside the `declared` key.
pub fn open<'a>(
    ctx: &'a Ctx,
    declared: &Str,
    name: &Str,
    argument: &str,
    access: Access,
) -> Result<Key<'a>, Error> {
    if !ctx.may_access(name, access) {
        return Err(Error::new("NOPERM", format_args!("this user has no permissions to access {argument}")));
    }
    if !cluster::are_in_one_slot(ctx, declared.as_ref(), name.as_ref()) {
        return Err(Error::new("CROSSSLOT", format_args!("key and {argument} don't hash to the same slot")));
    }
    let key = ctx.open_for_writing(name);
    if key.kind() == KeyKind::Missing && !cluster::serves(ctx, &[declared, name]) {
        return Err(Error::new(
            "TRYAGAIN",
            format_args!("{argument} may be on another node while its slot moves"),
        ));
    }
    Ok(key)
}
