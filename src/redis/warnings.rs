//! Servers and settings under which the module cannot keep its promises.

use std::cell::Cell;

use redis_module::raw;

use super::acl::User;
use super::call::ServerInfo;
use super::context::{Ctx, server_version};
use super::log::warn;
use super::string::Str;

/// Before this, setting a key's expiry or a waiter's disconnect can crash the server.
const OLDEST_SERVER: (u8, u8, u8) = (7, 0, 6);
const OLDEST_WITH_TRUE_WAIT: (u8, u8, u8) = (7, 0, 12);

/// Logged when it is raised, and shown in `INFO` while it is.
#[derive(Default)]
struct Warning(Cell<bool>);

impl Warning {
    fn set(&self, applies: bool, text: &str) {
        if !self.0.replace(applies) && applies {
            warn(text);
        }
    }
}

#[derive(Default)]
pub struct Warnings {
    eviction: Warning,
    aof_user: Warning,
    wait: Warning,
}

fn check_version(version: (u8, u8, u8)) -> Result<(), String> {
    if version < OLDEST_SERVER { Err("it needs Redis 7.0.6 or later, or Valkey".into()) } else { Ok(()) }
}

/// Why the module must not load, if so. On a server that is too old, it calls nothing.
pub fn check_server(ctx: &mut Ctx) -> Result<(), String> {
    check_version(server_version())?;
    // Replicating a command that `rename-command` took away fails in silence, and the replica drifts.
    let needed =
        [c"DEL", c"DECR", c"DECRBY", c"PEXPIREAT", c"XADD", c"XGROUP", c"EXISTS", c"SETRANGE", c"CLIENT"];
    match needed.iter().find(|command| !ctx.has_command(command)) {
        Some(command) => Err(format!(
            "it needs the command {command:?}, which was renamed; restrict it with an ACL instead"
        )),
        None => Ok(()),
    }
}

impl Warnings {
    pub fn report(&self, field: &mut dyn FnMut(&str, u64)) {
        field("eviction_warning", self.eviction.0.get().into());
        field("aof_acl_warning", self.aof_user.0.get().into());
        field("wait_warning", self.wait.0.get().into());
    }

    pub fn check_wait(&self) {
        self.wait.set(
            server_version() < OLDEST_WITH_TRUE_WAIT,
            "WARNING before Redis 7.0.12, WAIT does not cover a lock that a waiter was granted. \
             Upgrade the server, or set seckill.wait-replicas.",
        );
    }

    pub fn check_eviction(&self) {
        let info = ServerInfo::read(c"memory");
        let policy = info.field(c"maxmemory_policy").unwrap_or_default();
        let text = format!(
            "WARNING maxmemory-policy is {policy}, so eviction can remove held locks and sales. Set it to noeviction."
        );
        self.eviction.set(policy != "noeviction", &text);
    }

    /// Polled, since no event tells of `ACL SETUSER`.
    pub fn check_aof_user(&self, ctx: &Ctx) {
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
        let may_replay = |user: User| replayed.iter().all(|command| user.may_run(command));
        self.aof_user.set(
            ctx.has_any(raw::REDISMODULE_CTX_FLAGS_AOF) && !User::named(&Str::new("default")).is_some_and(may_replay),
            "WARNING the default user may not write every key. Some servers replay the AOF's transactions as that user, \
             and drop what it is denied. To disable it safely, use: user default off ~* +@all",
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn servers_that_would_crash_are_refused() {
        for version in [(0, 0, 0), (6, 2, 20), (7, 0, 0), (7, 0, 5)] {
            assert!(check_version(version).unwrap_err().contains("7.0.6"), "{version:?}");
        }
        for version in [(7, 0, 6), (7, 2, 0), (8, 0, 0)] {
            assert_eq!(check_version(version), Ok(()));
        }
    }
}
