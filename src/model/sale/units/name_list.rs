//! The names of units, as commands, effects and events carry them.

use ahash::AHashSet;
use smallvec::SmallVec;

use crate::codec::limits::{MAX_ROW_UNITS, MAX_UNIT_NAME_BYTES};
use crate::codec::wire::{Invalid, Reader, ensure};

/// One or more names, joined by newlines. No name is empty or contains a newline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NameList<'a>(pub &'a [u8]);

impl<'a> NameList<'a> {
    pub const SEPARATOR: u8 = b'\n';

    pub fn iter(self) -> impl Iterator<Item = &'a [u8]> {
        self.0.split(|&byte| byte == Self::SEPARATOR)
    }

    pub fn count(self) -> u64 {
        self.0.iter().filter(|&&byte| byte == Self::SEPARATOR).count() as u64 + 1
    }

    /// A name that is in it twice.
    pub fn duplicate(self) -> Option<&'a [u8]> {
        let mut seen = AHashSet::with_capacity(self.count() as usize);
        self.iter().find(|&name| !seen.insert(name))
    }

    pub(crate) fn read(input: &mut Reader<'a>) -> Result<Self, Invalid> {
        let names = Self(input.bytes()?);
        ensure(names.count() <= MAX_ROW_UNITS, "a row has too many units")?;
        let are_valid = names.iter().all(|name| (1..=MAX_UNIT_NAME_BYTES).contains(&name.len()));
        ensure(are_valid, "a unit's name is empty or too long").map(|()| names)
    }
}

/// The owned form of a `NameList`, which may also be empty.
#[derive(Default)]
pub struct JoinedNames(SmallVec<[u8; 64]>);

impl JoinedNames {
    #[inline]
    pub fn push(&mut self, name: &[u8]) {
        if !self.0.is_empty() {
            self.0.push(NameList::SEPARATOR);
        }
        self.0.extend_from_slice(name);
    }

    #[inline]
    pub fn list(&self) -> Option<NameList<'_>> {
        (!self.0.is_empty()).then(|| NameList(&self.0))
    }
}

impl<'a> FromIterator<&'a [u8]> for JoinedNames {
    fn from_iter<I: IntoIterator<Item = &'a [u8]>>(names: I) -> Self {
        let mut joined = Self::default();
        names.into_iter().for_each(|name| joined.push(name));
        joined
    }
}
