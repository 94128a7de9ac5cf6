//! One holder of a lock. It always has an entry: leaving the last one ends the holder instead.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use crate::codec::limits::MAX_LOCK_ENTRIES;
use crate::codec::wire::{Invalid, ensure};

/// `None` is the unnamed entry.
pub type Entry<'a> = Option<&'a [u8]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Exclusive,
    Shared,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder {
    /// Inline up to the size of a UUID, so that a usual lock is one allocation.
    token: SmallVec<[u8; 40]>,
    fence: u64,
    unnamed: Option<Mode>,
    named: BTreeMap<Box<[u8]>, Mode>,
    exclusive_entries: u16,
}

impl Holder {
    #[inline]
    pub(super) fn new(token: &[u8], fence: u64, entry: Entry, mode: Mode) -> Self {
        let token = SmallVec::from_slice(token);
        let mut holder = Self { token, fence, unnamed: None, named: BTreeMap::new(), exclusive_entries: 0 };
        holder.insert(entry, mode);
        holder
    }

    pub fn token(&self) -> &[u8] {
        &self.token
    }

    pub fn fence(&self) -> u64 {
        self.fence
    }

    pub fn entry_count(&self) -> usize {
        usize::from(self.unnamed.is_some()) + self.named.len()
    }

    pub fn mode(&self) -> Mode {
        if self.exclusive_entries == 0 { Mode::Shared } else { Mode::Exclusive }
    }

    /// `None` if the holder lacks the entry.
    pub(super) fn mode_of(&self, entry: Entry) -> Option<Mode> {
        entry.map_or(self.unnamed, |name| self.named.get(name).copied())
    }

    pub(super) fn is_last_exclusive(&self, entry: Entry) -> bool {
        self.exclusive_entries == 1 && self.mode_of(entry) == Some(Mode::Exclusive)
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (Entry<'_>, Mode)> {
        let named = self.named.iter().map(|(name, mode)| (Some(&**name), *mode));
        self.unnamed.map(|mode| (None, mode)).into_iter().chain(named)
    }

    /// The entry that a snapshot creates the holder with. It is the first that has the holder's own mode.
    #[inline]
    pub(super) fn initial_entry(&self) -> Entry<'_> {
        self.entries().find(|&(_, mode)| mode == self.mode()).and_then(|(entry, _)| entry)
    }

    pub(super) fn enter(&mut self, entry: Entry, mode: Mode) -> Result<(), Invalid> {
        ensure(self.mode_of(entry).is_none(), "an entry is there twice")?;
        ensure(self.entry_count() < MAX_LOCK_ENTRIES, "a lock has too many entries")?;
        self.insert(entry, mode);
        Ok(())
    }

    #[inline]
    fn insert(&mut self, entry: Entry, mode: Mode) {
        self.exclusive_entries += u16::from(mode == Mode::Exclusive);
        match entry {
            None => self.unnamed = Some(mode),
            Some(name) => drop(self.named.insert(name.into(), mode)),
        }
    }

    /// Removes an entry. It must not be the holder's last, nor its last exclusive one.
    pub(super) fn leave(&mut self, entry: Entry) -> Result<(), Invalid> {
        let can_leave = self.mode_of(entry).is_some() && self.entry_count() > 1;
        ensure(can_leave && !self.is_last_exclusive(entry), "an entry cannot be left")?;
        let mode = match entry {
            None => self.unnamed.take(),
            Some(name) => self.named.remove(name),
        };
        self.exclusive_entries -= u16::from(mode == Some(Mode::Exclusive));
        Ok(())
    }

    pub(super) fn share_every_entry(&mut self) {
        self.unnamed.iter_mut().chain(self.named.values_mut()).for_each(|mode| *mode = Mode::Shared);
        self.exclusive_entries = 0;
    }

    pub(super) fn heap_bytes(&self) -> usize {
        // A tree's nodes are about half full.
        let named: usize = self.named.keys().map(|name| name.len() + 2 * size_of_val(name)).sum();
        named + if self.token.spilled() { self.token.capacity() } else { 0 }
    }
}
