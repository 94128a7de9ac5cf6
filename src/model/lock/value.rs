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
    /// The holder's lease is the key's TTL, and is not stored here.
    Exclusive(Holder),
    /// Never empty. The key's TTL is the longest lease.
    Shared(Box<Sharers>),
    /// Taken until the key expires, and held by nobody. It remembers its last holder.
    Kept(Holder),
}

impl Lock {
    #[inline]
    pub fn exclusive(token: &[u8], fence: u64, entry: Entry) -> Self {
        Self::Exclusive(Holder::new(token, fence, entry, Mode::Exclusive))
    }

    /// The oldest holder, or the last holder of a kept lock. For a shared holder, also the end of its lease.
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
            ensure(!sharers.has_fence(fence), "two holders have the same fence")?;
            ensure(sharers.len() < MAX_LOCK_HOLDERS, "a lock has too many holders")?;
            sharers.insert(Sharer { holder: Holder::new(token, fence, entry, Mode::Shared), lease_end_ms });
        }
        LockEffect::Depart { token } => {
            ensure(sharers.len() > 1, "the last holder cannot depart")?;
            sharers.remove(token).ok_or(UNKNOWN)?;
        }
        LockEffect::Lengthen { token, lease_end_ms } => {
            sharers.set_lease_end_ms(token, lease_end_ms).ok_or(UNKNOWN)?;
        }
        _ => return Err(Invalid("an effect needs an exclusive lock")),
    }
    Ok(())
}

/// Emits an effect for each of the holder's entries but its initial one.
fn emit_later_entries(holder: &Holder, emit: &mut dyn FnMut(&LockEffect)) {
    let initial = holder.initial_entry();
    for (entry, mode) in holder.entries().filter(|&(entry, _)| entry != initial) {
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
        let (holder, _) = self.oldest().expect("a shared lock has a holder");
        out.bytes(holder.token());
        out.number(holder.fence());
        out.bytes(holder.initial_entry().unwrap_or_default());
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
                    let (token, fence, entry) = (holder.token(), holder.fence(), holder.initial_entry());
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
        // A shared lock can be too large to copy, so only the holders that change are saved for undoing.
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
            saved.keys().for_each(|token| drop(sharers.remove(token)));
            saved.into_values().flatten().for_each(|sharer| sharers.insert(sharer));
        })
    }

    fn heap_bytes(&self) -> usize {
        match self {
            Self::Exclusive(holder) | Self::Kept(holder) => holder.heap_bytes(),
            Self::Shared(sharers) => sharers.heap_bytes(),
        }
    }
}
