//! Payloads, and how a value is saved as payloads and loaded from them.
//!
//! A payload is a header and then effects. One that creates a value has its *origin* after the header: the
//! fields of the value as it is before any effect. A snapshot is a series of payloads that rebuilds a value from
//! its origin. So loading makes the same checks as replication, and a value that is half loaded is valid too.
//! Later versions add effects; the codes in use never change their meaning.

use super::wire::{Invalid, Reader, Write, ensure};

/// The format that this release writes. It reads every earlier one too.
const FORMAT: u8 = 3;

/// The whole payload of the kind `Nothing`.
pub const NOTHING: &[u8] = &[FORMAT, Kind::Nothing as u8, 0];

/// A snapshot starts a new payload once the current one has this size.
const CHUNK_BYTES: usize = 16 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Changes nothing, and gives `WAIT` something to wait for.
    Nothing,
    NewLock,
    LockChanges,
    NewSale,
    SaleChanges,
    /// Entries for a stream.
    StreamEntries,
    /// Asks a replica to acknowledge.
    Request,
    /// Entries for a stream, whose events have waited in their sale and now leave it.
    SentEvents,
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

    pub fn read(input: &mut Reader) -> Result<Self, Invalid> {
        use Kind::*;
        ensure(
            (1..=FORMAT).contains(&input.byte()?),
            "its format version is unknown: is it from a newer seckill?",
        )?;
        let kinds = [Nothing, NewLock, LockChanges, NewSale, SaleChanges, StreamEntries, Request, SentEvents];
        let kind = input.one_of(&kinds)?;
        Ok(Self { kind, expires_ms: Some(input.time_ms()?).filter(|&ms| ms != 0) })
    }
}

/// A payload that is being written. Its buffer can be reused for the next.
#[derive(Default)]
pub struct Payload(Vec<u8>);

impl Payload {
    /// Discards the contents, and writes a header.
    #[inline(always)]
    pub fn begin(&mut self, header: Header) {
        self.0.clear();
        self.0.extend_from_slice(&[FORMAT, header.kind as u8]);
        self.0.number(header.expires_ms.unwrap_or(0));
    }

    /// As `begin`, for a payload that creates this value.
    #[inline]
    pub fn begin_new<V: Persistent>(&mut self, value: &V, expires_ms: Option<u64>) {
        self.begin(Header { kind: V::NEW, expires_ms });
        value.write_origin(&mut self.0);
    }

    #[inline]
    pub fn push<'a>(&mut self, effect: &impl Effect<'a>) {
        effect.write(&mut self.0);
    }

    /// The buffer, for a kind of payload whose contents are not effects.
    #[inline]
    pub fn body(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }

    pub fn is_begun(&self) -> bool {
        !self.0.is_empty()
    }

    /// Whether anything follows a header that sets no expiry.
    pub fn has_body(&self) -> bool {
        self.0.len() > NOTHING.len()
    }

    /// Keeps only a header that sets no expiry.
    pub fn drop_body(&mut self) {
        self.0.truncate(NOTHING.len());
    }

    /// Empties it, and gives up a buffer that one large payload has grown.
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
        self.0.shrink_to(4 * CHUNK_BYTES);
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

/// One change to a value.
pub trait Effect<'a>: Sized {
    fn write(&self, out: &mut Vec<u8>);
    fn read(input: &mut Reader<'a>) -> Result<Self, Invalid>;

    /// False if a primary and its replica may differ in this effect, so that `fingerprint` must leave it out.
    fn is_in_fingerprint(&self) -> bool {
        true
    }

    /// False if its position in `history` depends on how memory is laid out, so that `fingerprint` must ignore that.
    fn has_fixed_place(&self) -> bool {
        true
    }
}

/// What the module keeps in a key.
pub trait Persistent: Clone + 'static {
    const NEW: Kind;
    const CHANGES: Kind;
    type Effect<'a>: Effect<'a>;

    /// Every format has the same origin. Whatever else a value holds is written as effects.
    fn write_origin(&self, out: &mut Vec<u8>);
    fn read_origin(input: &mut Reader) -> Result<Self, Invalid>;

    /// Emits effects that rebuild this value from its origin.
    fn history(&self, emit: &mut dyn FnMut(&Self::Effect<'_>));

    /// Makes the change, or refuses one that would break an invariant and changes nothing.
    fn apply(&mut self, effect: &Self::Effect<'_>) -> Result<(), Invalid>;

    fn heap_bytes(&self) -> usize;

    /// Applies every effect, or refuses one and changes nothing. It is for a value that is already in a key.
    fn replay_all_or_none(&mut self, effects: Reader) -> Result<(), Invalid>;

    /// Applies effects until one is refused. Those before it stay applied.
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
        let mut chunk = Payload::default();
        chunk.begin_new(self, None);
        self.history(&mut |effect| {
            if chunk.bytes().len() >= CHUNK_BYTES {
                emit(chunk.bytes());
                chunk.begin(Header::of(Self::CHANGES));
            }
            chunk.push(effect);
        });
        emit(chunk.bytes());
    }

    /// Reads the first payload of a snapshot.
    fn load_first(payload: &[u8]) -> Result<Self, Invalid> {
        Self::read_new(body_of(payload, Self::NEW)?)
    }

    fn load_next(&mut self, payload: &[u8]) -> Result<(), Invalid> {
        self.replay(body_of(payload, Self::CHANGES)?)
    }

    /// Emits the items of `DEBUG DIGEST`. Equal values give the same set of items, in any order.
    fn fingerprint(&self, emit: &mut dyn FnMut(&[u8])) {
        let mut item = Vec::new();
        self.write_origin(&mut item);
        emit(&item);
        let mut place = 0;
        self.history(&mut |effect| {
            if !effect.is_in_fingerprint() {
                return;
            }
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
#[cfg(any(test, simulation))]
pub fn reloaded<V: Persistent>(value: &V) -> V {
    let mut loaded: Option<V> = None;
    value.snapshot(&mut |payload| match &mut loaded {
        None => loaded = Some(V::load_first(payload).expect("a snapshot loads")),
        Some(loaded) => loaded.load_next(payload).expect("a snapshot loads"),
    });
    loaded.expect("a snapshot has a payload")
}

/// The set of a value's fingerprint items, for comparing values in tests.
#[cfg(any(test, simulation))]
pub fn digest(value: &impl Persistent) -> std::collections::BTreeSet<Vec<u8>> {
    let mut items = std::collections::BTreeSet::new();
    value.fingerprint(&mut |item| _ = items.insert(item.to_vec()));
    items
}
