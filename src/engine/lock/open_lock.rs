//! Carrying out decisions on one lock's key: changing it, replicating that, and telling the waiters, the
//! watchdogs and the keyspace.

use std::ffi::CStr;

use super::state::Locks;
use crate::codec::limits::MAX_DURATION_MS;
use crate::codec::payload::{Header, Kind, NOTHING, Persistent};
use crate::engine::host::{Db, EventClass, Host, Key, KeyKind};
use crate::engine::reply::Error;
use crate::engine::shared::Shared;
use crate::engine::stored::Stored;
use crate::model::lock::{Claim, Entry, Lock, LockEffect, LockState, Mode, Release};

const LOCKED: &CStr = c"seckill.lock";
const UNLOCKED: &CStr = c"seckill.unlock";
const RENEWED: &CStr = c"seckill.renew";

/// The lock in a key. `argument` names the key in the error for a wrong type.
#[inline(always)]
pub fn state_of<'k>(
    key: &'k impl Key,
    argument: &str,
    now_ms: impl FnOnce() -> u64,
) -> Result<LockState<'k>, Error> {
    match key.value::<Lock>() {
        Some(stored) => Ok(LockState::of(&stored.value, now_ms)),
        None if key.kind() == KeyKind::Missing => Ok(LockState::Free),
        None => key
            .string()
            .map(LockState::Plain)
            .ok_or_else(|| Error::wrong_type(argument, "a lock or a string")),
    }
}

pub struct OpenLock<'a, H: Host> {
    pub locks: &'a mut Locks,
    pub shared: &'a mut Shared,
    pub key: &'a mut H::Key,
    pub db: Db,
    pub name: &'a [u8],
    /// 0 if the clock has not been read.
    pub now_ms: u64,
}

impl<H: Host> OpenLock<'_, H> {
    fn now_ms(&mut self) -> u64 {
        if self.now_ms == 0 {
            self.now_ms = self.shared.now_ms();
        }
        self.now_ms
    }

    fn state(&mut self) -> Result<LockState<'_>, Error> {
        let now_ms = self.now_ms();
        state_of(self.key, "key", || now_ms)
    }

    /// Makes the claim's token the holder of a lock that is free.
    #[inline(always)]
    pub fn grant(&mut self, claim: &Claim, fence: u64) -> Result<(), Error> {
        let lease_end_ms = self.now_ms() + claim.ttl_ms;
        let mut stored = Stored::new(Lock::exclusive(claim.token, fence, claim.entry));
        self.forget_value();
        let (payload, Shared { tracking, scheduler, .. }) = (&mut self.locks.payload, &mut *self.shared);
        payload.begin_new(&stored.value, Some(lease_end_ms));
        if claim.mode() == Mode::Shared {
            let share = LockEffect::Share { lease_end_ms };
            stored.value.apply(&share)?;
            payload.push(&share);
            tracking.follow(scheduler, &mut stored, (self.db, &self.name), self.now_ms);
        }
        self.key.set_value(stored);
        self.key.set_expires_ms(lease_end_ms);
        self.key.replicate_payload(payload.bytes());
        self.key.announce(EventClass::Module, LOCKED);
        self.note_new_holder(claim.token);
        Ok(())
    }

    /// Adds the claim's token to the holders of a shared lock.
    pub fn join(&mut self, claim: &Claim, fence: u64) -> Result<(), Error> {
        self.expire_holders(Some(claim.token))?;
        let (Claim { token, entry, .. }, lease_end_ms) = (*claim, self.now_ms() + claim.ttl_ms);
        self.change(&[LockEffect::Join { token, fence, entry, lease_end_ms }], None, LOCKED)?;
        self.note_new_holder(token);
        Ok(())
    }

    #[inline]
    fn note_new_holder(&mut self, token: &[u8]) {
        self.shared.stats.grants += 1;
        if let Some(queue) = self.locks.waiters.queue_of_mut(self.db, self.name) {
            queue.note_grant(&mut self.shared.scheduler, token);
        }
    }

    /// Gives a holder a new entry, and lengthens its lease.
    pub fn enter(&mut self, claim: &Claim) -> Result<(), Error> {
        let (Claim { token, entry, .. }, lease_end_ms) = (*claim, self.now_ms() + claim.ttl_ms);
        let enter = match claim.mode() {
            Mode::Exclusive => LockEffect::Enter(entry),
            Mode::Shared => LockEffect::EnterShared { token, entry },
        };
        match self.state()?.own_lease_end_ms(token) {
            Some(end_ms) if end_ms < lease_end_ms => {
                self.change(&[enter, LockEffect::Lengthen { token, lease_end_ms }], None, LOCKED)
            }
            Some(_) => self.change(&[enter], None, LOCKED),
            None => self.change(&[enter], self.longer_ttl(lease_end_ms), LOCKED),
        }
    }

    /// `expires_ms`, if that is later than the key's expiry. A key without a TTL has no end.
    fn longer_ttl(&self, expires_ms: u64) -> Option<u64> {
        (self.key.expires_ms()? < expires_ms).then_some(expires_ms)
    }

    /// Lengthens a holder's lease. False if it was that long already.
    pub fn lengthen(&mut self, token: &[u8], lease_end_ms: u64) -> Result<bool, Error> {
        let longer_ttl = self.longer_ttl(lease_end_ms);
        match self.state()?.own_lease_end_ms(token) {
            // The key's TTL may have been cut by hand, and the holder must get the lease that it is told of.
            Some(end_ms) if end_ms < lease_end_ms || longer_ttl.is_some() => {
                let lease_end_ms = lease_end_ms.max(end_ms);
                self.change(&[LockEffect::Lengthen { token, lease_end_ms }], None, RENEWED)?;
            }
            // This is replicated as a payload, so that a replica's module learns of the lease.
            None if longer_ttl.is_some() && self.key.value::<Lock>().is_some() => {
                self.change(&[], longer_ttl, RENEWED)?
            }
            None if longer_ttl.is_some() => {
                self.key.set_expires_ms(lease_end_ms);
                self.key.replicate(c"PEXPIREAT", Some(itoa::Buffer::new().format(lease_end_ms).as_bytes()));
                self.key.announce(EventClass::Module, RENEWED);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// As `lengthen`, for a client. It replicates even if nothing changes: this may be a resent command, and
    /// the client's `WAIT` must then cover the first one.
    pub fn renew(&mut self, claim: &Claim) -> Result<(), Error> {
        let lease_end_ms = self.now_ms() + claim.ttl_ms;
        if !self.lengthen(claim.token, lease_end_ms)? {
            self.key.replicate_payload(NOTHING);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn release(&mut self, release: Release, token: &[u8], entry: Entry) -> Result<(), Error> {
        let leave_shared = LockEffect::LeaveShared { token, entry };
        match release {
            Release::NotHeld | Release::NoSuchEntry => unreachable!("there is nothing to release"),
            Release::Entry(Mode::Exclusive) => {
                return self.change(&[LockEffect::Leave(entry)], None, UNLOCKED);
            }
            Release::Entry(Mode::Shared) => return self.change(&[leave_shared], None, UNLOCKED),
            Release::Downgrade => {
                let lease_end_ms = self.key.expires_ms().unwrap_or(self.now_ms() + MAX_DURATION_MS);
                let lease_end_ms = lease_end_ms.min(self.now_ms() + MAX_DURATION_MS);
                self.change(&[LockEffect::Share { lease_end_ms }, leave_shared], None, UNLOCKED)?;
            }
            Release::Holder { fence } => {
                self.change(&[LockEffect::Depart { token }], None, UNLOCKED)?;
                self.locks.watchdogs.end_holder(&mut self.shared.scheduler, self.db, self.name, fence);
            }
            Release::Keep { ms } => {
                let expires_ms = self.now_ms() + ms;
                self.change(&[LockEffect::Keep], Some(expires_ms), UNLOCKED)?;
                self.locks.watchdogs.end_lock(&mut self.shared.scheduler, self.db, self.name);
            }
            Release::Whole => self.delete(),
        }
        if let Some(queue) = self.locks.waiters.queue_of_mut(self.db, self.name) {
            queue.note_release(&mut self.shared.scheduler);
        }
        Ok(())
    }

    /// Removes a batch of the shared holders whose leases have ended, including `token` if its lease has.
    pub fn expire_holders(&mut self, token: Option<&[u8]>) -> Result<(), Error> {
        let state = self.state()?;
        let (is_free, overdue) = (matches!(state, LockState::Free), state.overdue(token));
        if is_free && self.key.value::<Lock>().is_some() {
            self.delete();
        } else if overdue.is_empty() {
            return Ok(());
        } else {
            let departures: Vec<_> = overdue.iter().map(|(token, _)| LockEffect::Depart { token }).collect();
            self.change(&departures, None, UNLOCKED)?;
        }
        let (Locks { watchdogs, waiters, .. }, scheduler) = (&mut *self.locks, &mut self.shared.scheduler);
        overdue.iter().for_each(|&(_, fence)| watchdogs.end_holder(scheduler, self.db, self.name, fence));
        waiters.wake(scheduler, self.db, self.name);
        Ok(())
    }

    #[inline]
    fn delete(&mut self) {
        self.forget_value();
        self.key.delete();
        self.key.replicate(c"DEL", None);
        self.key.announce(EventClass::Module, UNLOCKED);
        self.key.announce(EventClass::Generic, c"del");
    }

    /// Ends the background work for the lock in the key, which is about to be deleted or replaced.
    #[inline]
    fn forget_value(&mut self) {
        let (watchdogs, Shared { tracking, scheduler, .. }) = (&mut self.locks.watchdogs, &mut *self.shared);
        if let Some(stored) = self.key.value_mut::<Lock>() {
            tracking.stop(scheduler, &mut stored.tracker);
            watchdogs.end_lock(scheduler, self.db, self.name);
        }
    }

    /// Applies effects and replicates them. The key then expires at `ttl_end_ms` if that is given, but a shared
    /// lock's key always expires with its longest lease.
    fn change(
        &mut self,
        effects: &[LockEffect],
        ttl_end_ms: Option<u64>,
        event: &'static CStr,
    ) -> Result<(), Error> {
        let now_ms = self.now_ms();
        let (payload, Shared { tracking, scheduler, .. }) = (&mut self.locks.payload, &mut *self.shared);
        let stored = self.key.value_mut::<Lock>().expect("a change is decided only for a lock of the module");
        // What has been applied is replicated, even if a later effect is refused.
        let mut applied = 0;
        let outcome = effects.iter().try_for_each(|effect| stored.value.apply(effect).map(|()| applied += 1));
        tracking.follow(scheduler, stored, (self.db, &self.name), now_ms);
        let expires_ms = stored.value.longest_lease_end_ms().or(ttl_end_ms);
        payload.begin(Header { kind: Kind::LockChanges, expires_ms });
        effects[..applied].iter().for_each(|effect| payload.push(effect));
        if let Some(expires_ms) = expires_ms {
            self.key.set_expires_ms(expires_ms);
        }
        self.key.replicate_payload(payload.bytes());
        self.key.announce(EventClass::Module, event);
        Ok(outcome?)
    }
}
