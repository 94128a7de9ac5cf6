//! `LOCK`, `UNLOCK` and `RENEW`, on one key or several.

use super::arguments::{CountedKeys, Duration, Id, Number, OneKey};
use super::definition::{Description, Mode, command};
use super::grammar::{Argument, options};
use crate::codec::limits::MAX_LOCK_HOLDERS;
use crate::engine::Engine;
use crate::engine::host::Host;
use crate::engine::lock::acquire::{self, Wait};
use crate::engine::reply::{Answer, Error};
use crate::model::lock::Claim;

const TTL: Duration = Duration("ttl", 1);
const TOKEN: Id = Id("token");

options! {
    LockOptions -> LockValues {
        token: "TOKEN" Id("token"),
        block_ms: "BLOCK" Duration("block-ms", 0),
        watchdog_ms: "WATCHDOG" Duration("max-ms", 1),
        entry: "ENTRY" Id("name"),
        max_holders: "SHARED" Number("max", 0, MAX_LOCK_HOLDERS as u64),
    }
}

impl<S> LockValues<'_, S> {
    #[inline(always)]
    fn check(self, no_wait: bool) -> Result<Self, Error> {
        if no_wait && self.block_ms.is_some() {
            Err(Error::syntax("NOWAIT cannot be used with BLOCK"))
        } else {
            Ok(self)
        }
    }
}

command! {
    Lock {
        name: c"seckill.lock",
        summary: c"Takes a lock for ttl milliseconds, and returns its token and fence.",
        complexity: c"O(1), or O(log N) with N shared holders",
        mode: Mode::GrowOrBlock,
        is_promise: true,
        ..Description::USUAL
    }
    (key = OneKey, ttl_ms = TTL, options = LockOptions)
    |engine, host, no_wait| lock(engine, host, key, ttl_ms, options.check(no_wait)?, false)
}

command! {
    LockMany {
        name: c"seckill.mlock",
        summary: c"Takes every lock or none, and returns the token and fence.",
        mode: Mode::GrowOrBlock,
        is_promise: true,
        ..Description::MANY_KEYS
    }
    (keys = CountedKeys, ttl_ms = TTL, options = LockOptions)
    |engine, host, no_wait| lock(engine, host, keys, ttl_ms, options.check(no_wait)?, true)
}

#[inline(always)]
fn lock<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    keys: &[H::Str],
    ttl_ms: u64,
    options: LockValues<H::Str>,
    is_mlock: bool,
) -> Result<Answer, Error> {
    let LockValues { token, block_ms, watchdog_ms, entry, max_holders } = options;
    check_watchdog(host, watchdog_ms)?;
    let made_token;
    let token = match token {
        Some(token) => token,
        None => {
            made_token = host.new_token();
            &made_token
        }
    };
    let max_holders = max_holders.map(|max| if max == 0 { MAX_LOCK_HOLDERS } else { max as usize });
    let claim = Claim { token, entry, ttl_ms, watchdog_ms, max_holders };
    acquire::lock(
        &mut engine.locks,
        &mut engine.shared,
        host,
        keys,
        &claim,
        block_ms.map(|timeout_ms| Wait { timeout_ms, is_mlock }),
    )
}

fn check_watchdog(host: &impl Host, watchdog_ms: Option<u64>) -> Result<(), Error> {
    if watchdog_ms.is_some() && host.is_in_script() {
        return Err(Error::syntax(
            "WATCHDOG cannot be used in a script, which has no connection of its own to watch",
        ));
    }
    Ok(())
}

options! {
    UnlockOptions -> UnlockValues {
        entry: "ENTRY" Id("name"),
        keep_ms: "KEEP" Duration("ms", 0),
    }
}

command! {
    Unlock {
        name: c"seckill.unlock",
        summary: c"Releases a lock, if the token holds it.",
        complexity: c"O(1), or O(log N) with N shared holders",
        ..Description::USUAL
    }
    (key = OneKey, token = TOKEN, options = UnlockOptions)
    |engine, host| unlock(engine, host, key, token, options)
}

command! {
    UnlockMany {
        name: c"seckill.munlock",
        summary: c"Releases those of the locks that the token holds.",
        ..Description::MANY_KEYS
    }
    (keys = CountedKeys, token = TOKEN, options = UnlockOptions)
    |engine, host| unlock(engine, host, keys, token, options)
}

#[inline(always)]
fn unlock<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    keys: &[H::Str],
    token: &[u8],
    options: UnlockValues<H::Str>,
) -> Result<Answer, Error> {
    let released = acquire::unlock(
        &mut engine.locks,
        &mut engine.shared,
        host,
        keys,
        (token, options.entry),
        options.keep_ms,
    )?;
    Ok(Answer::new(released.into(), released != 0))
}

options! {
    RenewOptions -> RenewValues {
        watchdog_ms: "WATCHDOG" Duration("max-ms", 1),
    }
}

command! {
    Renew {
        name: c"seckill.renew",
        summary: c"Lengthens a lock's lease, if the token holds it.",
        complexity: c"O(1), or O(log N) with N shared holders",
        is_promise: true,
        ..Description::USUAL
    }
    (key = OneKey, token = TOKEN, ttl_ms = TTL, options = RenewOptions)
    |engine, host| renew(engine, host, key, token, ttl_ms, options)
}

command! {
    RenewMany {
        name: c"seckill.mrenew",
        summary: c"Lengthens the lease of every lock, if the token holds them all.",
        is_promise: true,
        ..Description::MANY_KEYS
    }
    (keys = CountedKeys, token = TOKEN, ttl_ms = TTL, options = RenewOptions)
    |engine, host| renew(engine, host, keys, token, ttl_ms, options)
}

fn renew<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    keys: &[H::Str],
    token: &[u8],
    ttl_ms: u64,
    RenewValues { watchdog_ms }: RenewValues<H::Str>,
) -> Result<Answer, Error> {
    check_watchdog(host, watchdog_ms)?;
    let claim = Claim { token, entry: None, ttl_ms, watchdog_ms, max_holders: None };
    let is_renewed = acquire::renew(&mut engine.locks, &mut engine.shared, host, keys, &claim)?;
    Ok(Answer::new(is_renewed.into(), is_renewed))
}
