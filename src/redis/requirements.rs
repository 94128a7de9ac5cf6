//! Servers that the module refuses to load into.

use super::context::{Ctx, server_version};

/// Before this, setting a key's expiry or a waiter's disconnect can crash the server.
const OLDEST_SERVER: (u8, u8, u8) = (7, 0, 6);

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
