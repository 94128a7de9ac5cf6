//! `LOCK`, `UNLOCK` and `RENEW`.

use uuid::Uuid;
use uuid::fmt::Hyphenated;

use super::args::syntax;
use super::parse::{self, LockRequest};
use crate::model::lock::Claim;
use crate::runtime::locks::OpenLock;
use crate::runtime::waiters;
use crate::server::{Ctx, Error, Str, blocking};

pub fn lock(ctx: &Ctx, args: &[Str]) -> Result<(), Error> {
    let mut uuid = [0; Hyphenated::LENGTH];
    let LockRequest { key, mut claim, block_ms } = parse::lock(args)?;
    check_watchdog(ctx, &claim)?;
    if claim.token.is_empty() {
        claim.token = Uuid::new_v4().hyphenated().encode_lower(&mut uuid).as_bytes();
    }
    let fence = OpenLock::open(ctx, key).lock(&claim)?;
    match (fence, block_ms) {
        (None, Some(block_ms)) if blocking::is_possible(ctx) => waiters::join(ctx, key, &claim, block_ms),
        _ => ctx.reply(fence.map(|fence| (claim.token, fence))),
    }
    Ok(())
}

pub fn unlock(ctx: &Ctx, args: &[Str]) -> Result<(), Error> {
    let (key, token, entry) = parse::unlock(args)?;
    ctx.reply(OpenLock::open(ctx, key).unlock(token, entry)?);
    Ok(())
}

pub fn renew(ctx: &Ctx, args: &[Str]) -> Result<(), Error> {
    let (key, claim) = parse::renew(args)?;
    check_watchdog(ctx, &claim)?;
    ctx.reply(OpenLock::open(ctx, key).renew(&claim)?);
    Ok(())
}

fn check_watchdog(ctx: &Ctx, claim: &Claim) -> Result<(), Error> {
    if claim.watchdog_ms.is_some() && ctx.is_in_script() {
        return Err(syntax(
            "WATCHDOG cannot be used in a script, which has no connection of its own to watch",
        ));
    }
    Ok(())
}
