//! The checks that the server makes for the keys that it knows of, for those that it does not.

use super::host::{Access, Host, Key, KeyKind};
use super::reply::Error;

/// Some servers route a command with counted keys by its first key alone. These are the server's own errors.
#[inline]
pub fn check_slots<H: Host>(host: &mut H, names: &[H::Str]) -> Result<(), Error> {
    let [first, others @ ..] = names else { return Ok(()) };
    if others.is_empty() || !host.is_cluster() {
        return Ok(());
    }
    if !others.iter().all(|other| host.are_in_one_slot(first.as_ref(), other.as_ref())) {
        return Err(Error::new("CROSSSLOT", "Keys in request don't hash to the same slot"));
    }
    let has_all = host.open(names, |keys| keys.iter().all(|key| key.kind() != KeyKind::Missing));
    if has_all || host.serves(&names.iter().collect::<Vec<_>>()) {
        Ok(())
    } else {
        Err(Error::new("TRYAGAIN", "Multiple keys request during rehashing of slot"))
    }
}

/// Shows `look` the key `name`, which the caller gave as `argument` beside the `declared` key.
pub fn open_undeclared<H: Host, R>(
    host: &mut H,
    declared: &H::Str,
    (name, argument): (&H::Str, &str),
    access: Access,
    look: impl FnOnce(&H::Key) -> R,
) -> Result<R, Error> {
    if !host.may_access(name, access) {
        return Err(Error::new("NOPERM", format_args!("this user has no permissions to access {argument}")));
    }
    if !host.are_in_one_slot(declared.as_ref(), name.as_ref()) {
        return Err(Error::new("CROSSSLOT", format_args!("key and {argument} don't hash to the same slot")));
    }
    let (kind, seen) = host.open_one(name, |key| (key.kind(), look(key)));
    if kind == KeyKind::Missing && !host.serves(&[declared, name]) {
        let cause = format!("{argument} may be on another node while its slot moves");
        return Err(Error::new("TRYAGAIN", cause));
    }
    Ok(seen)
}
