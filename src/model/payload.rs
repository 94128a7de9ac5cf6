//! The one encoding behind RDB, `DUMP`, the AOF and replication.
//!
//! A payload is a header, perhaps a value's origin, and then effects. A snapshot is a series of payloads
//! that rebuilds a value from its origin, so loading checks what replication checks, and a value that
//! is half loaded is valid too. Later versions add effects; the codes in use never change their meaning.

use super::wire::{Invalid, Reader, Write, ensure};

pub const FORMAT_VERSION: u8 = 1;

/// A snapshot's payloads end at the first effect past this size.
const CHUNK_BYTES: usize = 16 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Changes nothing, and gives `WAIT` something to wait for.
    Nothing,
    NewLock,
    LockChanges,
    NewSale,
    SaleChanges,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub kind: Kind,
    /// The key's new expiry, if it gets one.
    pub expires_ms: Option<u64>,
}

impl Header {
    pub fn of(kind: Kind) -> Self {
        Self { kind, expires_ms: None }
    }

    pub fn write(self, out: &mut Vec<u8>) {
        out.extend_from_slice(&[FORMAT_VERSION, self.kind as u8]);
        out.number(self.expires_ms.unwrap_or(0));
    }

    pub fn read(input: &mut Reader) -> Result<Self, Invalid> {
        use Kind::*;
        ensure(
            input.byte()? == FORMAT_VERSION,
            "its format version is unknown: is it from a newer seckill?",
        )?;
        let kind = input.one_of(&[Nothing, NewLock, LockChanges, NewSale, SaleChanges])?;
        Ok(Self { kind, expires_ms: Some(input.time_ms()?).filter(|&ms| ms != 0) })
    }
}

pub trait Effect<'a>: Sized {
    fn write(&self, out: &mut Vec<u8>);
    fn read(input: &mut Reader<'a>) -> Result<Self, Invalid>;

    /// False if equal values may give this effect at different places in their histories.
    fn has_fixed_place(&self) -> bool {
        true
    }
}

/// What the module keeps in a key.
pub trait Value: Clone + 'static {
    const NEW: Kind;
    const CHANGES: Kind;
    type Effect<'a>: Effect<'a>;

    fn write_origin(&self, out: &mut Vec<u8>);
    fn read_origin(input: &mut Reader) -> Result<Self, Invalid>;

    /// Effects that lead from the origin to this value.
    fn history(&self, emit: &mut dyn FnMut(&Self::Effect<'_>));

    /// Makes the change, or refuses one that would break an invariant and changes nothing.
    fn apply(&mut self, effect: &Self::Effect<'_>) -> Result<(), Invalid>;

    fn heap_bytes(&self) -> usize;

    fn replay(&mut self, mut effects: Reader) -> Result<(), Invalid> {
        while !effects.is_empty() {
            self.apply(&Effect::read(&mut effects)?)?;
        }
        Ok(())
    }

    /// Reads what follows a header of the kind `NEW`.
    fn read_new(mut input: Reader) -> Result<Self, Invalid> {
        let mut value = Self::read_origin(&mut input)?;
        value.replay(input).map(|()| value)
    }

    fn snapshot(&self, emit: &mut dyn FnMut(&[u8])) {
        let mut chunk = Vec::new();
        Header::of(Self::NEW).write(&mut chunk);
        self.write_origin(&mut chunk);
        self.history(&mut |effect| {
            if chunk.len() >= CHUNK_BYTES {
                emit(&chunk);
                chunk.clear();
                Header::of(Self::CHANGES).write(&mut chunk);
            }
            effect.write(&mut chunk);
        });
        emit(&chunk);
    }

    /// Reads the first payload of a snapshot.
    fn load_first(payload: &[u8]) -> Result<Self, Invalid> {
        Self::read_new(body_of(payload, Self::NEW)?)
    }

    fn load_next(&mut self, payload: &[u8]) -> Result<(), Invalid> {
        self.replay(body_of(payload, Self::CHANGES)?)
    }

    /// Distinct items which, as a set, are the same for equal values however their memory is laid out.
    fn fingerprint(&self, emit: &mut dyn FnMut(&[u8])) {
        let mut item = Vec::new();
        self.write_origin(&mut item);
        emit(&item);
        let mut place = 0;
        self.history(&mut |effect| {
            item.clear();
            effect.write(&mut item);
            if effect.has_fixed_place() {
                place += 1;
                item.number(place);
            }
            emit(&item);
        });
    }
}

fn body_of(payload: &[u8], kind: Kind) -> Result<Reader<'_>, Invalid> {
    let mut input = Reader(payload);
    ensure(Header::read(&mut input)? == Header::of(kind), "its parts are out of order").map(|()| input)
}

/// What a snapshot of `value` loads as.
#[cfg(any(test, fuzzing))]
pub fn reloaded<V: Value>(value: &V) -> V {
    let mut loaded: Option<V> = None;
    value.snapshot(&mut |payload| match &mut loaded {
        None => loaded = Some(V::load_first(payload).expect("a snapshot loads")),
        Some(loaded) => loaded.load_next(payload).expect("a snapshot loads"),
    });
    loaded.expect("a snapshot has a payload")
}

/// Equal for equal values.
#[cfg(any(test, fuzzing))]
pub fn digest(value: &impl Value) -> std::collections::BTreeSet<Vec<u8>> {
    let mut items = std::collections::BTreeSet::new();
    value.fingerprint(&mut |item| _ = items.insert(item.to_vec()));
    items
}
