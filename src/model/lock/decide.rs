//! What a lock answers. Nothing here changes one, or knows who waits for it.

use super::error::LockError;
use super::holder::{Entry, Holder, Mode};
use super::value::Lock;
use crate::codec::limits::MAX_LOCK_ENTRIES;

/// How many overdue holders one step removes.
const EXPIRY_BATCH: usize = 64;

/// What a client asks for with `LOCK` or `RENEW`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim<'a> {
    pub token: &'a [u8],
    pub entry: Entry<'a>,
    pub ttl_ms: u64,
    pub watchdog_ms: Option<u64>,
    /// For a shared claim, the most holders that the lock may have with this one. `None` is exclusive.
    pub max_holders: Option<usize>,
}

impl Claim<'_> {
    pub fn mode(&self) -> Mode {
        if self.max_holders.is_some() { Mode::Shared } else { Mode::Exclusive }
    }
}

/// What a lock answers to a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Acquisition {
    Free,
    /// There is room beside the shared holders.
    Join,
    Busy,
    /// A shared holder wants an exclusive entry. It may not wait, since two that did would deadlock.
    Upgrade,
    /// The token holds it already, and will then have this many entries.
    Again {
        fence: u64,
        is_new_entry: bool,
        entries: usize,
    },
}

/// What an `UNLOCK` does to a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    NotHeld,
    /// The token holds the lock, but not by that entry.
    NoSuchEntry,
    /// One entry goes, and the holder stays in this mode.
    Entry(Mode),
    /// The last exclusive entry goes, and shared ones stay.
    Downgrade,
    /// The shared holder with this fence goes, and others stay.
    Holder {
        fence: u64,
    },
    /// The holder goes, and the lock stays taken for this long.
    Keep {
        ms: u64,
    },
    /// The last holder goes, and the key is deleted.
    Whole,
}

/// What a lock's key holds at one moment.
#[derive(Clone, Copy)]
pub enum LockState<'a> {
    Free,
    /// A string, as `SET key token NX PX` writes it.
    Plain(&'a [u8]),
    Taken {
        lock: &'a Lock,
        now_ms: u64,
    },
}

impl<'a> LockState<'a> {
    /// A shared lock is free once every lease has ended, whatever the key's TTL says. The other kinds
    /// need no clock.
    #[inline(always)]
    pub fn of(lock: &'a Lock, now_ms: impl FnOnce() -> u64) -> Self {
        let Some(end_ms) = lock.longest_lease_end_ms() else { return Self::Taken { lock, now_ms: 0 } };
        let now_ms = now_ms();
        if end_ms < now_ms { Self::Free } else { Self::Taken { lock, now_ms } }
    }

    /// The exclusive holder's token, if there is one.
    pub fn exclusive_token(self) -> Option<&'a [u8]> {
        match self {
            Self::Plain(token) => Some(token),
            Self::Taken { lock: Lock::Exclusive(holder), .. } => Some(holder.token()),
            _ => None,
        }
    }

    /// The tokens of the holders. A shared holder whose lease has ended may be among them.
    pub fn tokens(self) -> impl Iterator<Item = &'a [u8]> {
        let sharers =
            if let Self::Taken { lock: Lock::Shared(sharers), .. } = self { Some(sharers) } else { None };
        let shared = sharers.into_iter().flat_map(|sharers| sharers.oldest_first());
        self.exclusive_token().into_iter().chain(shared.map(|sharer| sharer.holder.token()))
    }

    pub fn may_admit_another(self) -> bool {
        matches!(self, Self::Free | Self::Taken { lock: Lock::Shared(_), .. })
    }

    #[inline]
    fn holder(self, token: &[u8]) -> Option<&'a Holder> {
        match self {
            Self::Taken { lock: Lock::Exclusive(holder), .. } => (holder.token() == token).then_some(holder),
            Self::Taken { lock: Lock::Shared(sharers), now_ms } => {
                sharers.get(token).filter(|sharer| now_ms <= sharer.lease_end_ms).map(|sharer| &sharer.holder)
            }
            _ => None,
        }
    }

    /// The token's fence, if it holds the lock. That of a plain lock is 0.
    #[inline]
    pub fn fence_of(self, token: &[u8]) -> Option<u64> {
        match self {
            Self::Plain(holder) => (holder == token).then_some(0),
            _ => self.holder(token).map(Holder::fence),
        }
    }

    /// The end of a shared holder's own lease.
    pub fn own_lease_end_ms(self, token: &[u8]) -> Option<u64> {
        match self {
            Self::Taken { lock: Lock::Shared(sharers), .. } => Some(sharers.get(token)?.lease_end_ms),
            _ => None,
        }
    }

    /// A batch of the shared holders whose leases have ended, with their fences. It includes `token` if
    /// its lease has ended.
    pub fn overdue(self, token: Option<&[u8]>) -> Vec<(Box<[u8]>, u64)> {
        let Self::Taken { lock: Lock::Shared(sharers), now_ms } = self else { return Vec::new() };
        let batch = sharers.overdue(now_ms).take(EXPIRY_BATCH).map(|fence| sharers.with_fence(fence));
        let own = token.and_then(|token| sharers.get(token)).filter(|own| own.lease_end_ms < now_ms);
        let overdue = batch.filter(|other| Some(other.holder.token()) != token).chain(own);
        overdue.map(|sharer| (sharer.holder.token().into(), sharer.holder.fence())).collect()
    }

    /// The fence, if the claim's token holds the lock.
    #[inline(always)]
    pub fn decide_renew(self, claim: &Claim) -> Result<Option<u64>, LockError> {
        match (self, self.fence_of(claim.token)) {
            (Self::Plain(_), Some(_)) if claim.entry.is_some() => Err(LockError::PlainLock("ENTRY")),
            (Self::Plain(_), Some(_)) if claim.watchdog_ms.is_some() => Err(LockError::PlainLock("WATCHDOG")),
            (Self::Plain(_), Some(_)) if claim.max_holders.is_some() => Err(LockError::PlainLock("SHARED")),
            (_, fence) => Ok(fence),
        }
    }

    #[inline(always)]
    pub fn decide_lock(self, claim: &Claim) -> Result<Acquisition, LockError> {
        let Some(fence) = self.decide_renew(claim)? else { return Ok(self.decide_for_newcomer(claim)) };
        let Some(holder) = self.holder(claim.token) else {
            return Ok(Acquisition::Again { fence, is_new_entry: false, entries: 1 });
        };
        let entries = holder.entry_count();
        match holder.mode_of(claim.entry) {
            Some(mode) if mode == claim.mode() => {
                Ok(Acquisition::Again { fence, is_new_entry: false, entries })
            }
            Some(_) => Err(LockError::EntryInOtherMode),
            None if (holder.mode(), claim.mode()) == (Mode::Shared, Mode::Exclusive) => {
                Ok(Acquisition::Upgrade)
            }
            None if entries == MAX_LOCK_ENTRIES => Err(LockError::TooManyEntries),
            None => Ok(Acquisition::Again { fence, is_new_entry: true, entries: entries + 1 }),
        }
    }

    #[inline]
    fn decide_for_newcomer(self, claim: &Claim) -> Acquisition {
        match (self, claim.max_holders) {
            (Self::Free, _) => Acquisition::Free,
            (Self::Taken { lock: Lock::Shared(sharers), now_ms }, Some(max))
                if sharers.len() - sharers.overdue(now_ms).take(EXPIRY_BATCH).count() < max =>
            {
                Acquisition::Join
            }
            _ => Acquisition::Busy,
        }
    }

    #[inline(always)]
    pub fn decide_unlock(
        self,
        token: &[u8],
        entry: Entry,
        keep_ms: Option<u64>,
    ) -> Result<Release, LockError> {
        let Some(holder) = self.holder(token) else {
            return match self.fence_of(token) {
                None => Ok(Release::NotHeld),
                Some(_) if entry.is_some() => Err(LockError::PlainLock("ENTRY")),
                Some(_) if keep_ms.is_some() => Err(LockError::PlainLock("KEEP")),
                Some(_) => Ok(Release::Whole),
            };
        };
        Ok(match (holder.mode_of(entry), keep_ms) {
            (None, _) => Release::NoSuchEntry,
            (Some(Mode::Shared), Some(_)) => return Err(LockError::KeepOnSharedEntry),
            _ if holder.entry_count() > 1 && holder.is_last_exclusive(entry) => Release::Downgrade,
            _ if holder.entry_count() > 1 => Release::Entry(holder.mode()),
            (_, Some(ms @ 1..)) => Release::Keep { ms },
            _ if self.has_holder_beside(holder) => Release::Holder { fence: holder.fence() },
            _ => Release::Whole,
        })
    }

    #[inline]
    fn has_holder_beside(self, holder: &Holder) -> bool {
        let Self::Taken { lock: Lock::Shared(sharers), now_ms } = self else { return false };
        sharers.latest_lease_end_ms(Some(holder.fence())).is_some_and(|end_ms| now_ms <= end_ms)
    }
}
