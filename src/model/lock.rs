//! A held lock. Its lease is the key's TTL, so it is not here.
//!
//! A lock always has an entry: leaving the last one deletes the key instead.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::Mistake;
use super::limits::MAX_LOCK_ENTRIES;
use super::payload::{Effect, Kind, Value};
use super::wire::{Invalid, Reader, Write, ensure};

/// `None` is the unnamed entry.
pub type Entry<'a> = Option<&'a [u8]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lock {
    /// Inline up to the size of a UUID, so that a usual lock is one allocation.
    token: SmallVec<[u8; 40]>,
    fence: u64,
    has_unnamed: bool,
    named: BTreeSet<Box<[u8]>>,
}

impl Lock {
    pub fn new(token: &[u8], fence: u64, entry: Entry) -> Self {
        let mut lock =
            Self { token: SmallVec::from_slice(token), fence, has_unnamed: false, named: BTreeSet::new() };
        lock.enter(entry);
        lock
    }

    pub fn token(&self) -> &[u8] {
        &self.token
    }

    pub fn fence(&self) -> u64 {
        self.fence
    }

    pub fn entry_count(&self) -> usize {
        usize::from(self.has_unnamed) + self.named.len()
    }

    fn has(&self, entry: Entry) -> bool {
        entry.map_or(self.has_unnamed, |name| self.named.contains(name))
    }

    fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.has_unnamed.then_some(None).into_iter().chain(self.named.iter().map(|name| Some(&**name)))
    }

    fn enter(&mut self, entry: Entry) {
        match entry {
            None => self.has_unnamed = true,
            Some(name) => drop(self.named.insert(name.into())),
        }
    }
}

/// What a lock's key holds.
#[derive(Clone, Copy)]
pub enum Holder<'a> {
    Nobody,
    /// A string, as `SET key token NX PX` writes it.
    Plain(&'a [u8]),
    Fenced(&'a Lock),
}

/// What a client asks for with `LOCK` or `RENEW`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim<'a> {
    pub token: &'a [u8],
    pub entry: Entry<'a>,
    pub ttl_ms: u64,
    pub watchdog_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Acquisition<'a> {
    Free,
    Busy,
    /// The token holds it already.
    Again {
        fence: u64,
        effect: Option<LockEffect<'a>>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release<'a> {
    NotHeld,
    Partly(LockEffect<'a>),
    Wholly,
}

impl<'h> Holder<'h> {
    pub fn token(self) -> Option<&'h [u8]> {
        match self {
            Self::Nobody => None,
            Self::Plain(token) => Some(token),
            Self::Fenced(lock) => Some(lock.token()),
        }
    }

    /// The fence, if the claim's token holds the lock.
    pub fn decide_renew(self, claim: &Claim) -> Result<Option<u64>, Mistake> {
        match self {
            _ if self.token() != Some(claim.token) => Ok(None),
            Self::Fenced(lock) => Ok(Some(lock.fence)),
            _ if claim.entry.is_some() => Err(Mistake::EntryOnPlainLock),
            _ if claim.watchdog_ms.is_some() => Err(Mistake::WatchdogOnPlainLock),
            _ => Ok(Some(0)),
        }
    }

    pub fn decide_lock<'a>(self, claim: &Claim<'a>) -> Result<Acquisition<'a>, Mistake> {
        Ok(match (self, self.decide_renew(claim)?) {
            (Self::Nobody, _) => Acquisition::Free,
            (_, None) => Acquisition::Busy,
            (Self::Fenced(lock), Some(fence)) if !lock.has(claim.entry) => {
                if lock.entry_count() == MAX_LOCK_ENTRIES {
                    return Err(Mistake::TooManyEntries);
                }
                Acquisition::Again { fence, effect: Some(LockEffect::Enter(claim.entry)) }
            }
            (_, Some(fence)) => Acquisition::Again { fence, effect: None },
        })
    }

    pub fn decide_unlock<'a>(self, token: &[u8], entry: Entry<'a>) -> Result<Release<'a>, Mistake> {
        Ok(match self {
            _ if self.token() != Some(token) => Release::NotHeld,
            Self::Fenced(lock) if !lock.has(entry) => Release::NotHeld,
            Self::Fenced(lock) if lock.entry_count() > 1 => Release::Partly(LockEffect::Leave(entry)),
            Self::Plain(_) if entry.is_some() => return Err(Mistake::EntryOnPlainLock),
            _ => Release::Wholly,
        })
    }
}

/// The source of fences, which rise whatever the clock does.
pub struct Fences {
    highest: u64,
}

impl Fences {
    /// No clock gives this much. A made-up fence in a restored lock must not use up the room above it.
    const HIGHEST_BELIEVED: u64 = 1 << 62;

    pub const fn new() -> Self {
        Self { highest: 0 }
    }

    pub fn observe(&mut self, fence: u64) {
        self.highest = self.highest.max(fence.min(Self::HIGHEST_BELIEVED));
    }

    pub fn draw(&mut self, now_us: u64) -> u64 {
        self.highest = now_us.max(self.highest + 1);
        self.highest
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockEffect<'a> {
    Enter(Entry<'a>),
    Leave(Entry<'a>),
}

impl<'a> Effect<'a> for LockEffect<'a> {
    fn write(&self, out: &mut Vec<u8>) {
        let (code, entry) = match self {
            Self::Enter(entry) => (1, entry),
            Self::Leave(entry) => (2, entry),
        };
        out.push(code);
        out.bytes(entry.unwrap_or_default());
    }

    fn read(input: &mut Reader<'a>) -> Result<Self, Invalid> {
        match input.byte()? {
            1 => input.optional_id().map(Self::Enter),
            2 => input.optional_id().map(Self::Leave),
            _ => Err(Invalid("an effect is unknown")),
        }
    }
}

impl Value for Lock {
    const NEW: Kind = Kind::NewLock;
    const CHANGES: Kind = Kind::LockChanges;
    type Effect<'a> = LockEffect<'a>;

    fn write_origin(&self, out: &mut Vec<u8>) {
        out.bytes(&self.token);
        out.number(self.fence);
        out.bytes(self.entries().next().flatten().unwrap_or_default());
    }

    fn read_origin(input: &mut Reader) -> Result<Self, Invalid> {
        let (token, fence, entry) = (input.id()?, input.number()?, input.optional_id()?);
        ensure(fence != 0, "a fence is zero")?;
        Ok(Self::new(token, fence, entry))
    }

    fn history(&self, emit: &mut dyn FnMut(&LockEffect)) {
        self.entries().skip(1).for_each(|entry| emit(&LockEffect::Enter(entry)));
    }

    fn apply(&mut self, effect: &LockEffect) -> Result<(), Invalid> {
        match *effect {
            LockEffect::Enter(entry) => {
                ensure(!self.has(entry), "an entry is there twice")?;
                ensure(self.entry_count() < MAX_LOCK_ENTRIES, "a lock has too many entries")?;
                self.enter(entry);
            }
            LockEffect::Leave(entry) => {
                ensure(self.has(entry) && self.entry_count() > 1, "an entry cannot be left")?;
                match entry {
                    None => self.has_unnamed = false,
                    Some(name) => drop(self.named.remove(name)),
                }
            }
        }
        Ok(())
    }

    fn heap_bytes(&self) -> usize {
        // A tree's nodes are about half full.
        let named: usize = self.named.iter().map(|name| name.len() + 2 * size_of_val(name)).sum();
        named + if self.token.spilled() { self.token.capacity() } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim<'a>(token: &'a str, entry: Entry<'a>) -> Claim<'a> {
        Claim { token: token.as_bytes(), entry, ttl_ms: 1000, watchdog_ms: None }
    }

    #[test]
    fn fences_rise_when_the_clock_stands_still_or_steps_back() {
        let mut fences = Fences::new();
        assert_eq!([500, 500, 100, 900].map(|now_us| fences.draw(now_us)), [500, 501, 502, 900]);
        fences.observe(2000);
        assert_eq!(fences.draw(901), 2001);
        fences.observe(i64::MAX as u64);
        assert!(fences.draw(902) < i64::MAX as u64);
    }

    #[test]
    fn the_last_entry_lets_go() {
        let mut lock = Lock::new(b"t", 7, None);
        let inner = Some(&b"inner"[..]);
        let enter = LockEffect::Enter(inner);
        let again = |effect| Ok(Acquisition::Again { fence: 7, effect });
        assert_eq!(Holder::Fenced(&lock).decide_lock(&claim("u", inner)), Ok(Acquisition::Busy));
        assert_eq!(Holder::Fenced(&lock).decide_lock(&claim("t", inner)), again(Some(enter)));
        lock.apply(&enter).unwrap();
        assert_eq!(Holder::Fenced(&lock).decide_lock(&claim("t", inner)), again(None));
        assert_eq!(
            Holder::Fenced(&lock).decide_unlock(b"t", None),
            Ok(Release::Partly(LockEffect::Leave(None)))
        );
        lock.apply(&LockEffect::Leave(None)).unwrap();
        assert_eq!(Holder::Fenced(&lock).decide_unlock(b"t", None), Ok(Release::NotHeld));
        assert_eq!(Holder::Fenced(&lock).decide_unlock(b"t", inner), Ok(Release::Wholly));
        assert!(lock.apply(&LockEffect::Leave(inner)).is_err());
    }

    #[test]
    fn the_fullest_lock_survives_a_snapshot_and_takes_no_more() {
        let mut lock = Lock::new(&[b't'; 256], 7, None);
        for number in 1..MAX_LOCK_ENTRIES {
            lock.apply(&LockEffect::Enter(Some(format!("{number:0256}").as_bytes()))).unwrap();
        }
        assert_eq!(crate::model::payload::reloaded(&lock), lock);
        let token = "t".repeat(256);
        assert_eq!(
            Holder::Fenced(&lock).decide_lock(&claim(&token, Some(b"x"))),
            Err(Mistake::TooManyEntries)
        );
    }
}
