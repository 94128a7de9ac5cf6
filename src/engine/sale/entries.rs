//! Stream entries, and the payload that carries many of them to replicas and the AOF.
//!
//! The payload has the sale's name, and then for each entry its id and its event. Each id's time is
//! given as the step from the one before.

use super::state::Sales;
use crate::codec::payload::{Header, Kind};
use crate::codec::wire::{Invalid, Reader, Write, ensure};
use crate::engine::host::{EntryId, EventClass, Host, Key, KeyKind};
use crate::engine::reply::Error;
use crate::model::sale::{Event, Events};

/// Appends events until the stream's ids are used up. Gives how many went out, and whether that was all.
pub(super) fn append<H: Host>(
    sales: &mut Sales<H>,
    stream: &mut H::Key,
    sale: &H::Str,
    kind: Kind,
    events: &Events,
) -> (usize, bool) {
    let (payload, mut sent, mut last_ms) = (&mut sales.entries_payload, 0, 0);
    payload.begin(Header::of(kind));
    let out = payload.body();
    out.bytes(sale.as_ref());
    let is_all = events.iter_with_bytes().all(|(event, bytes)| {
        let Some(EntryId { ms, sequence }) = sales.interned.append(stream, None, sale, &event) else {
            return false;
        };
        out.number(ms - last_ms);
        out.number(sequence);
        out.extend_from_slice(bytes);
        (sent, last_ms) = (sent + 1, ms);
        true
    });
    if sent != 0 {
        stream.replicate_payload(payload.bytes());
        stream.announce(EventClass::Stream, c"xadd");
    }
    payload.clear();
    (sent, is_all)
}

/// Adds the entries of a payload. Like `XADD`, it makes the stream if that is missing.
pub(in crate::engine) fn replay<H: Host>(
    sales: &mut Sales<H>,
    stream: &mut H::Key,
    sale: &H::Str,
    entries: &[(EntryId, Event)],
) -> Result<(), Error> {
    if !matches!(stream.kind(), KeyKind::Stream | KeyKind::Missing) {
        return Err(Error::wrong_type("key", "a stream"));
    }
    for (id, event) in entries {
        // The ids rise, so only the first can be refused.
        ensure(
            sales.interned.append(stream, Some(*id), sale, event).is_some(),
            "the stream has a later entry",
        )?;
    }
    stream.announce(EventClass::Stream, c"xadd");
    Ok(())
}

/// Reads what follows the sale's name.
pub(in crate::engine) fn read(mut body: Reader<'_>) -> Result<Vec<(EntryId, Event<'_>)>, Invalid> {
    const OUT_OF_ORDER: &str = "its entries are out of order";
    let (mut entries, mut last) = (Vec::new(), EntryId::default());
    while !body.is_empty() {
        let ms = last.ms.checked_add(body.number()?).ok_or(Invalid(OUT_OF_ORDER))?;
        let id = EntryId { ms, sequence: body.number()? };
        ensure(last < id, OUT_OF_ORDER)?;
        entries.push((id, Event::read(&mut body)?));
        last = id;
    }
    Ok(entries)
}
