//! Appending a sale's events to its stream.

use super::{undeclared, wrong_type};
use crate::model::sale::{Event, EventKind};
use crate::server::{Access, CallMode, Ctx, Error, EventClass, Global, Key, KeyKind, OwnedStr, Str, cluster};

/// Checks that the sale in `sale` may write to `stream`, and makes the stream if it is missing.
pub fn prepare_stream(ctx: &Ctx, sale: &Str, stream: &[u8]) -> Result<(), Error> {
    if stream == sale.as_ref() {
        return Err(Error::new("ERR", "STREAM must name another key than the sale's own"));
    }
    let name = OwnedStr::new(stream);
    let kind = undeclared::open(ctx, sale, &name, "stream-key", Access::Write)?.kind();
    match kind {
        KeyKind::Stream => Ok(()),
        KeyKind::Missing => {
            // The only way to make a stream that has never had an entry.
            let [create, destroy, group, last, make] =
                ["CREATE", "DESTROY", "seckill", "$", "MKSTREAM"].map(OwnedStr::new);
            ctx.call(CallMode::Replicated, c"XGROUP", &[&create, &name, &group, &last, &make])?;
            ctx.open_for_writing(&name).signal_modified();
            ctx.call(CallMode::Replicated, c"XGROUP", &[&destroy, &name, &group]).map(drop)
        }
        _ => Err(wrong_type("stream-key", "a stream")),
    }
}

/// The strings that entries share, since making one costs as much as reading a command's arguments.
struct Words {
    fields: [OwnedStr; 7],
    kinds: [OwnedStr; EventKind::ALL.len()],
    quantity: LastNumber,
    at: LastNumber,
    deadline: LastNumber,
}

static WORDS: Global<Option<Words>> = Global::new(None);

impl Words {
    fn new() -> Self {
        Self {
            fields: ["event", "sale", "order", "buyer", "quantity", "at", "deadline"].map(OwnedStr::new),
            kinds: EventKind::ALL.map(|kind| OwnedStr::new(kind.word())),
            quantity: LastNumber::new(0),
            at: LastNumber::new(0),
            deadline: LastNumber::new(0),
        }
    }

    /// Appends the event to `key`, and replicates that. False if the stream's ids are used up.
    fn append(&mut self, ctx: &Ctx, sale: &Str, name: &Str, key: &mut Key, event: &Event) -> bool {
        let (order, buyer) = (event.order.map(OwnedStr::new), event.buyer.map(OwnedStr::new));
        let values = [
            Some(&*self.kinds[event.kind as usize]),
            Some(sale),
            order.as_deref(),
            buyer.as_deref(),
            Some(self.quantity.text_of(event.quantity)),
            Some(self.at.text_of(event.at_ms)),
            event.deadline_ms.map(|deadline_ms| self.deadline.text_of(deadline_ms)),
        ];
        // XADD's arguments: the key, the id, and the fields that are set.
        let (mut xadd, mut length) = ([name; 16], 2);
        for (field, value) in self.fields.iter().zip(values) {
            if let Some(value) = value {
                (xadd[length], xadd[length + 1]) = (field, value);
                length += 2;
            }
        }
        let Some(id) = key.add_to_stream(&xadd[2..length]) else { return false };
        xadd[1] = &id;
        ctx.replicate_all(c"XADD", &xadd[..length]);
        true
    }
}

/// A number that is often the same as in the entry before.
struct LastNumber(u64, OwnedStr);

impl LastNumber {
    fn new(number: u64) -> Self {
        Self(number, OwnedStr::of_number(number))
    }

    fn text_of(&mut self, number: u64) -> &Str {
        if number != self.0 {
            *self = Self::new(number);
        }
        &self.1
    }
}

enum Stream<'a> {
    NotLookedFor,
    OutOfReach,
    Open { name: OwnedStr, key: Key<'a>, has_grown: bool },
}

/// Opens the stream when the first event comes, and announces the new entries when it is dropped.
pub struct Outbox<'a> {
    ctx: &'a Ctx,
    sale: &'a Str,
    stream: Stream<'a>,
}

impl<'a> Outbox<'a> {
    pub fn new(ctx: &'a Ctx, sale: &'a Str) -> Self {
        Self { ctx, sale, stream: Stream::NotLookedFor }
    }

    /// Never creates the stream, which may have been deleted on purpose or be on another node.
    fn look_for(&self, stream: &[u8]) -> Stream<'a> {
        // A sale that was restored under another name may have left its stream's slot.
        if stream.is_empty() || !cluster::are_in_one_slot(self.ctx, self.sale.as_ref(), stream) {
            return Stream::OutOfReach;
        }
        let name = OwnedStr::new(stream);
        let key = self.ctx.open_for_writing(&name);
        if key.kind() == KeyKind::Stream {
            Stream::Open { name, key, has_grown: false }
        } else {
            Stream::OutOfReach
        }
    }

    /// False if the stream is out of reach.
    pub fn send(&mut self, stream: &[u8], event: &Event) -> bool {
        if matches!(self.stream, Stream::NotLookedFor) {
            self.stream = self.look_for(stream);
        }
        let Stream::Open { name, key, has_grown } = &mut self.stream else { return false };
        let is_sent = WORDS
            .with(|words| words.get_or_insert_with(Words::new).append(self.ctx, self.sale, name, key, event));
        *has_grown |= is_sent;
        is_sent
    }
}

impl Drop for Outbox<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Stream::Open { name, key, has_grown: true } = &self.stream {
            key.signal_modified();
            self.ctx.notify(EventClass::Stream, c"xadd", name);
        }
    }
}
