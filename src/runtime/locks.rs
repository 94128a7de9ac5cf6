//! Granting, renewing and releasing, for commands and for waiters alike.

use std::ffi::CStr;

use super::clock::{now_ms, now_us};
use super::journal::{Journal, replicate_nothing};
use super::{StoredLock, stats, undeclared, waiters, watchdog, wrong_type};
use crate::model::lock::{Acquisition, Claim, Entry, Fences, Holder, Lock, LockEffect, Release};
use crate::model::payload::{Effect, Header, Kind, Value};
use crate::server::{Access, ClientId, Ctx, Error, EventClass, Global, Key, KeyKind, Str};

static FENCES: Global<Fences> = Global::new(Fences::new());

pub(super) fn observe_fence(fence: u64) {
    FENCES.with(|fences| fences.observe(fence));
}

/// Shows `look` who holds `key`, which the caller gave as `argument`.
#[inline]
pub(super) fn with_holder<R>(key: &Key, argument: &str, look: impl FnOnce(Holder) -> R) -> Result<R, Error> {
    match key.kind() {
        KeyKind::Missing => Some(look(Holder::Nobody)),
        KeyKind::String => key.string().map(|token| look(Holder::Plain(token))),
        _ => key.value::<StoredLock>().map(|lock| look(Holder::Fenced(&lock.0))),
    }
    .ok_or_else(|| wrong_type(argument, "a lock or a string"))
}

/// Whether `token` holds a lock that a command on `declared` names without declaring it.
pub fn is_held_by(ctx: &Ctx, declared: &Str, name: &Str, token: &[u8]) -> Result<bool, Error> {
    let key = undeclared::open(ctx, declared, name, "lock-key", Access::Read)?;
    with_holder(&key, "lock-key", |holder| holder.token() == Some(token))
}

/// A lock's key, open for writing.
pub struct OpenLock<'a> {
    ctx: &'a Ctx,
    name: &'a Str,
    pub(super) key: Key<'a>,
}

impl<'a> OpenLock<'a> {
    #[inline]
    pub fn open(ctx: &'a Ctx, name: &'a Str) -> Self {
        Self { ctx, name, key: ctx.open_for_writing(name) }
    }

    /// The fence, if the claim holds the lock afterwards. No claim overtakes a waiter.
    #[inline]
    pub fn lock(&mut self, claim: &Claim) -> Result<Option<u64>, Error> {
        if self.key.kind() == KeyKind::Missing && waiters::count_for(self.ctx, self.name) != 0 {
            return Ok(None);
        }
        self.lock_for(claim, None)
    }

    /// As `lock`, for the caller or for a `waiter` whose turn it is.
    #[inline]
    pub(super) fn lock_for(&mut self, claim: &Claim, waiter: Option<ClientId>) -> Result<Option<u64>, Error> {
        let fence = match with_holder(&self.key, "key", |holder| holder.decide_lock(claim))?? {
            Acquisition::Busy => return Ok(None),
            Acquisition::Free => self.grant(claim),
            Acquisition::Again { fence, effect } => {
                let expires_ms = now_ms() + claim.ttl_ms;
                match effect {
                    Some(effect) => self.change(&effect, self.longer_lease(expires_ms), c"seckill.lock")?,
                    None => self.lengthen_or_acknowledge(expires_ms),
                }
                fence
            }
        };
        self.watch_if_asked(claim, fence, waiter);
        Ok(Some(fence))
    }

    pub fn renew(&mut self, claim: &Claim) -> Result<bool, Error> {
        let Some(fence) = with_holder(&self.key, "key", |holder| holder.decide_renew(claim))?? else {
            return Ok(false);
        };
        self.lengthen_or_acknowledge(now_ms() + claim.ttl_ms);
        self.watch_if_asked(claim, fence, None);
        Ok(true)
    }

    #[inline]
    pub fn unlock(&mut self, token: &[u8], entry: Entry) -> Result<bool, Error> {
        match with_holder(&self.key, "key", |holder| holder.decide_unlock(token, entry))?? {
            Release::NotHeld => {
                waiters::withdraw(self.ctx, self.name, token);
                return Ok(false);
            }
            Release::Partly(effect) => self.change(&effect, None, c"seckill.unlock")?,
            Release::Wholly => {
                self.key.delete();
                self.ctx.replicate(c"DEL", self.name);
                waiters::wake_after_unlock(self.ctx, self.name);
                self.announce(c"seckill.unlock");
                self.ctx.notify(EventClass::Generic, c"del", self.name);
            }
        }
        Ok(true)
    }

    #[inline]
    fn grant(&mut self, claim: &Claim) -> u64 {
        let now_us = now_us();
        let (fence, expires_ms) = (FENCES.with(|fences| fences.draw(now_us)), now_us / 1000 + claim.ttl_ms);
        let lock = Lock::new(claim.token, fence, claim.entry);
        let mut journal = Journal::begin(Header { kind: Kind::NewLock, expires_ms: Some(expires_ms) });
        lock.write_origin(&mut journal.0);
        self.key.set_value(StoredLock(lock));
        self.key.set_expires_ms(expires_ms);
        journal.replicate(self.ctx, self.name);
        stats::count_grant();
        self.announce(c"seckill.lock");
        fence
    }

    fn change(&mut self, effect: &LockEffect, expires_ms: Option<u64>, event: &CStr) -> Result<(), Error> {
        self.key.value::<StoredLock>().ok_or_else(|| wrong_type("key", "a lock"))?.0.apply(effect)?;
        if let Some(expires_ms) = expires_ms {
            self.key.set_expires_ms(expires_ms);
        }
        let mut journal = Journal::begin(Header { kind: Kind::LockChanges, expires_ms });
        effect.write(&mut journal.0);
        journal.replicate(self.ctx, self.name);
        self.announce(event);
        Ok(())
    }

    /// `expires_ms`, if that is later than the lease's end. A key without a TTL has no end.
    fn longer_lease(&self, expires_ms: u64) -> Option<u64> {
        (self.key.expires_ms()? < expires_ms).then_some(expires_ms)
    }

    /// False if the lease was that long already.
    pub(super) fn lengthen(&mut self, expires_ms: u64) -> bool {
        let Some(expires_ms) = self.longer_lease(expires_ms) else { return false };
        self.key.set_expires_ms(expires_ms);
        self.ctx.replicate_with(c"PEXPIREAT", self.name, itoa::Buffer::new().format(expires_ms).as_bytes());
        self.announce(c"seckill.renew");
        true
    }

    fn lengthen_or_acknowledge(&mut self, expires_ms: u64) {
        if !self.lengthen(expires_ms) {
            replicate_nothing(self.ctx, self.name);
        }
    }

    #[inline]
    fn watch_if_asked(&self, claim: &Claim, fence: u64, waiter: Option<ClientId>) {
        if let Some(max_ms) = claim.watchdog_ms {
            let client = waiter.unwrap_or_else(|| self.ctx.client_id());
            watchdog::watch(self.ctx.db(), self.name.as_ref(), fence, client, claim.ttl_ms, max_ms);
        }
    }

    #[inline]
    fn announce(&self, event: &CStr) {
        self.key.signal_modified();
        self.ctx.notify(EventClass::Module, event, self.name);
    }
}
