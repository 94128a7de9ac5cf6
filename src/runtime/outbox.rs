//! Appending a sale's events to its stream.

use smallvec::SmallVec;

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
            ctx.signal_modified(&name);
            ctx.call(CallMode::Replicated, c"XGROUP", &[&destroy, &name, &group]).map(drop)
        }
        _ => Err(wrong_type("stream-key", "a stream")),
    }
}

/// The words of every entry, made once.
struct Words {
    fields: [OwnedStr; 7],
    kinds: [OwnedStr; EventKind::ALL.len()],
}

static WORDS: Global<Option<Words>> = Global::new(None);

impl Words {
    fn new() -> Self {
        Self {
            fields: ["event", "sale", "order", "buyer", "quantity", "at", "deadline"].map(OwnedStr::new),
            kinds: EventKind::ALL.map(|kind| OwnedStr::new(kind.word())),
        }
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
        let (order, buyer) = (event.order.map(OwnedStr::new), event.buyer.map(OwnedStr::new));
        let (quantity, at) = (OwnedStr::of_number(event.quantity), OwnedStr::of_number(event.at_ms));
        let deadline = event.deadline_ms.map(OwnedStr::of_number);
        WORDS.with(|words| {
            let words = words.get_or_insert_with(Words::new);
            let kind = &*words.kinds[event.kind as usize];
            let values = [
                Some(kind),
                Some(self.sale),
                order.as_deref(),
                buyer.as_deref(),
                Some(&quantity),
                Some(&at),
                deadline.as_deref(),
            ];
            let mut entry = SmallVec::<[&Str; 14]>::new();
            for (field, value) in words.fields.iter().zip(values) {
                entry.extend(value.into_iter().flat_map(|value| [field, value]));
            }
            let Some((ms, sequence)) = key.add_to_stream(entry.iter().copied()) else { return false };
            let mut id = SmallVec::<[u8; 48]>::new();
            id.extend_from_slice(itoa::Buffer::new().format(ms).as_bytes());
            id.push(b'-');
            id.extend_from_slice(itoa::Buffer::new().format(sequence).as_bytes());
            let id = OwnedStr::new(id);
            self.ctx.replicate_all(c"XADD", [&**name, &id].into_iter().chain(entry.iter().copied()));
            *has_grown = true;
            true
        })
    }
}

impl Drop for Outbox<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Stream::Open { name, has_grown: true, .. } = &self.stream {
            self.ctx.signal_modified(name);
            self.ctx.notify(EventClass::Stream, c"xadd", name);
        }
    }
}
