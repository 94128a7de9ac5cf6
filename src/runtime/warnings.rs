//! Settings of the server under which the module cannot keep its promises.

use std::mem;

use crate::server::{Ctx, Global, warn};

/// Logged when it is raised, and shown in `INFO` while it is.
pub struct Warning(Global<bool>);

pub static EVICTION: Warning = Warning(Global::new(false));
pub static AOF_USER: Warning = Warning(Global::new(false));

impl Warning {
    pub fn is_raised(&self) -> bool {
        self.0.with(|is_raised| *is_raised)
    }

    fn set(&self, applies: bool, text: &str) {
        if !self.0.with(|is_raised| mem::replace(is_raised, applies)) && applies {
            warn(text);
        }
    }
}

/// Replicating a command that `rename-command` took away fails in silence, and the replica drifts.
pub fn check_server(ctx: &Ctx) -> Result<(), String> {
    let needed = [c"DEL", c"DECR", c"DECRBY", c"PEXPIREAT", c"XADD", c"XGROUP", c"EXISTS", c"SETRANGE"];
    if let Some(command) = needed.iter().find(|command| !ctx.has_command(command)) {
        return Err(format!(
            "it needs the command {command:?}, which was renamed; restrict it with an ACL instead"
        ));
    }
    check_eviction(ctx);
    Ok(())
}

pub fn check_eviction(ctx: &Ctx) {
    let policy = ctx.info_field(c"memory", c"maxmemory_policy").unwrap_or_default();
    let text = format!(
        "WARNING maxmemory-policy is {policy}, so eviction can remove held locks and sales. Set it to noeviction."
    );
    EVICTION.set(policy != "noeviction", &text);
}

/// Polled, since no event tells of `ACL SETUSER`.
pub fn check_aof_user(ctx: &Ctx) {
    // A key that no narrower pattern than ~* would match.
    const KEY: &str = "\u{1}any key";
    let replayed: [&[&str]; 6] = [
        &["SECKILL.APPLY", KEY, ""],
        &["XADD", KEY, "*", "field", "value"],
        &["DECR", KEY],
        &["DECRBY", KEY, "1"],
        &["PEXPIREAT", KEY, "1"],
        &["DEL", KEY],
    ];
    AOF_USER.set(
        ctx.has_aof() && !replayed.iter().all(|command| ctx.default_user_may(command)),
        "WARNING the default user may not write every key. Some servers replay the AOF's transactions as that user, \
         and drop what it is denied. To disable it safely, use: user default off ~* +@all",
    );
}
