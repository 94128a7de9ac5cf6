//! A lock that is taken, and the only code that changes one. A free lock is no key at all.

use std::collections::BTreeMap;

use super::effect::LockEffect;
use super::holder::{Entry, Holder, Mode};
use super::sharers::{Sharer, Sharers};
use crate::codec::limits::{MAX_LOCK_HOLDERS, NEVER};
use crate::codec::payload::{Effect, Kind, Persistent};
use crate::codec::wire::{Invalid, Reader, Write, ensure};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lock {
    /// Its lease is the key's TTL, so it is not here.
    Exclusive(Holder),
    /// Never empty. The key's TTL is the longest lease.
    Shared(Box<Sharers>),
    /// Taken until the key expires, and held by nobody. It remembers who let go.
    Kept(Holder),
}

impl Lock {
    #[inline]
    pub fn exclusive(token: &[u8], fence: u64, entry: Entry) -> Self {
        Self::Exclusive(Holder::new(token, fence, entry, Mode::Exclusive))
    }

    /// The oldest holder, or the last of a kept lock, and the end of its lease if that is its own.
    #[inline]
    pub fn oldest(&self) -> Option<(&Holder, Option<u64>)> {
        match self {
            Self::Exclusive(holder) | Self::Kept(holder) => Some((holder, None)),
            Self::Shared(sharers) => {
                sharers.oldest_first().next().map(|sharer| (&sharer.holder, Some(sharer.lease_end_ms)))
            }
        }
    }

    pub fn holder_count(&self) -> usize {
        match self {
            Self::Exclusive(_) => 1,
            Self::Shared(sharers) => sharers.len(),
            Self::Kept(_) => 0,
        }
    }

    pub fn highest_fence(&self) -> u64 {
        match self {
            Self::Exclusive(holder) | Self::Kept(holder) => holder.fence(),
            Self::Shared(sharers) => sharers.highest_fence(),
        }
    }

    /// The expiry that the key of a shared lock must have.
    pub fn longest_lease_end_ms(&self) -> Option<u64> {
        match self {
            Self::Shared(sharers) => sharers.latest_lease_end_ms(None),
            _ => None,
        }
    }

    /// When a shared holder is next overdue.
    #[inline]
    pub fn next_due_ms(&self) -> u64 {
        match self {
            Self::Shared(sharers) => sharers.earliest_lease_end_ms().saturating_add(1),
            _ => NEVER,
        }
    }

    /// Roughly how many allocations it takes to free.
    pub fn free_effort(&self) -> usize {
        self.holder_count() + self.oldest().map_or(0, |(holder, _)| holder.entry_count())
    }
}

fn apply_to_sharers(sharers: &mut Sharers, effect: &LockEffect) -> Result<(), Invalid> {
    const UNKNOWN: Invalid = Invalid("a holder is unknown");
    match *effect {
        LockEffect::EnterShared { token, entry } => {
            sharers.holder_mut(token).ok_or(UNKNOWN)?.enter(entry, Mode::Shared)?;
        }
        LockEffect::LeaveShared { token, entry } => sharers.holder_mut(token).ok_or(UNKNOWN)?.leave(entry)?,
        LockEffect::Join { token, fence, entry, lease_end_ms } => {
            ensure(fence != 0, "a fence is zero")?;
            ensure(sharers.get(token).is_none(), "a holder is there twice")?;
            ensure(sharers.len() < MAX_LOCK_HOLDERS, "a lock has too many holders")?;
            sharers.insert(Sharer { holder: Holder::new(token, fence, entry, Mode::Shared), lease_end_ms });
        }
        LockEffect::Depart { token } => {
            ensure(sharers.len() > 1, "the last holder cannot depart")?;
            sharers.remove(token).ok_or(UNKNOWN)?;
        }
        LockEffect::Lengthen { token, lease_end_ms } => {
            let sharer = sharers.remove(token).ok_or(UNKNOWN)?;
            sharers.insert(Sharer { lease_end_ms, ..sharer });
        }
        _ => return Err(Invalid("an effect needs an exclusive lock")),
    }
    Ok(())
}

/// Gives the entries that the holder got after the one that made it.
fn emit_later_entries(holder: &Holder, emit: &mut dyn FnMut(&LockEffect)) {
    let founding = holder.founding_entry();
    for (entry, mode) in holder.entries().filter(|&(entry, _)| entry != founding) {
        emit(&match mode {
            Mode::Exclusive => LockEffect::Enter(entry),
            Mode::Shared => LockEffect::EnterShared { token: holder.token(), entry },
        });
    }
}

impl Persistent for Lock {
    const NEW: Kind = Kind::NewLock;
    const CHANGES: Kind = Kind::LockChanges;
    type Effect<'a> = LockEffect<'a>;

    /// Every lock begins as an exclusive one with one entry.
    #[inline]
    fn write_origin(&self, out: &mut Vec<u8>) {
        if let Some((holder, _)) = self.oldest() {
            out.bytes(holder.token());
            out.number(holder.fence());
            out.bytes(holder.founding_entry().unwrap_or_default());
        }
    }

    fn read_origin(input: &mut Reader) -> Result<Self, Invalid> {
        let (token, fence, entry) = (input.id()?, input.fence()?, input.optional_id()?);
        ensure(fence != 0, "a fence is zero")?;
        Ok(Self::exclusive(token, fence, entry))
    }

    fn history(&self, emit: &mut dyn FnMut(&LockEffect)) {
        match self {
            Self::Exclusive(holder) => emit_later_entries(holder, emit),
            Self::Kept(_) => emit(&LockEffect::Keep),
            Self::Shared(sharers) => {
                for (age, &Sharer { ref holder, lease_end_ms }) in sharers.oldest_first().enumerate() {
                    let (token, fence, entry) = (holder.token(), holder.fence(), holder.founding_entry());
                    emit(&match age {
                        0 => LockEffect::Share { lease_end_ms },
                        _ => LockEffect::Join { token, fence, entry, lease_end_ms },
                    });
                    emit_later_entries(holder, emit);
                }
            }
        }
    }

    fn apply(&mut self, effect: &LockEffect) -> Result<(), Invalid> {
        let holder = match self {
            Self::Exclusive(holder) => holder,
            Self::Shared(sharers) => return apply_to_sharers(sharers, effect),
            Self::Kept(_) => return Err(Invalid("a kept lock cannot change")),
        };
        match *effect {
            LockEffect::Enter(entry) => holder.enter(entry, Mode::Exclusive)?,
            LockEffect::Leave(entry) => holder.leave(entry)?,
            LockEffect::EnterShared { token, entry } if token == holder.token() => {
                holder.enter(entry, Mode::Shared)?;
            }
            LockEffect::Share { lease_end_ms } => {
                let (mut sharers, mut holder) = (Sharers::default(), holder.clone());
                holder.share_every_entry();
                sharers.insert(Sharer { holder, lease_end_ms });
                *self = Self::Shared(sharers.into());
            }
            LockEffect::Keep => {
                ensure(holder.entry_count() == 1, "a lock with several entries cannot be kept")?;
                *self = Self::Kept(holder.clone());
            }
            _ => return Err(Invalid("an effect needs a shared lock")),
        }
        Ok(())
    }

    fn replay_all_or_none(&mut self, mut effects: Reader) -> Result<(), Invalid> {
        let Self::Shared(sharers) = self else {
            let mut changed = self.clone();
            return changed.replay(effects).map(|()| *self = changed);
        };
        // Too many holders to copy, so only those that change are saved.
        let mut saved = BTreeMap::new();
        let mut replay = || {
            while !effects.is_empty() {
                let effect = LockEffect::read(&mut effects)?;
                if let Some(token) = effect.token() {
                    saved.entry(token).or_insert_with(|| sharers.get(token).cloned());
                }
                apply_to_sharers(sharers, &effect)?;
            }
            Ok(())
        };
        replay().inspect_err(|_| {
            for (token, sharer) in saved {
                sharers.remove(token);
                sharer.into_iter().for_each(|sharer| sharers.insert(sharer));
            }
        })
    }

    fn heap_bytes(&self) -> usize {
        match self {
            Self::Exclusive(holder) | Self::Kept(holder) => holder.heap_bytes(),
            Self::Shared(sharers) => sharers.heap_bytes(),
        }
    }
}
