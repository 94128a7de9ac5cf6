//! Stream entries, and the payload that carries many of them to replicas and the AOF.
//!
//! The payload has a *run* for each sale: the stream's name, the sale's name, each entry's id and event, and
//! two zeros. Each id's time is given as the step from the one before, so no entry starts with two zeros.

use super::state::Sales;
use crate::codec::payload::{Header, Kind};
use crate::codec::wire::{Invalid, Reader, Write, ensure};
use crate::engine::host::{EntryId, EventClass, Host, Key, KeyKind};
use crate::engine::reply::Error;
use crate::model::sale::{Event, Events};

pub(in crate::engine) struct Run<'a> {
    pub stream: &'a [u8],
    pub sale: &'a [u8],
    pub entries: Vec<(EntryId, Event<'a>)>,
}

/// Starts the payload that `append` adds to.
pub(super) fn begin<H: Host>(sales: &mut Sales<H>, kind: Kind) {
    sales.entries_payload.begin(Header::of(kind));
}

/// Replicates that payload under the name of one of its keys, while all of them are still open.
pub(super) fn finish<H: Host>(sales: &mut Sales<H>, key: &H::Key) {
    if sales.entries_payload.has_body() {
        key.replicate_payload(sales.entries_payload.bytes());
    }
    sales.entries_payload.clear();
}

/// Appends events until the stream's ids are used up. Gives how many went out, and whether that was all.
/// It never creates the stream, which may have been deleted on purpose or be on another node.
pub(super) fn append<H: Host>(
    sales: &mut Sales<H>,
    key: &mut H::Key,
    (sale, stream): (&H::Str, &H::Str),
    events: &Events,
) -> (usize, bool) {
    if key.kind() != KeyKind::Stream {
        return (0, false);
    }
    let (out, mut sent, mut last_ms) = (sales.entries_payload.body(), 0, 0);
    let is_all = events.iter_with_bytes().all(|(event, bytes)| {
        let Some(EntryId { ms, sequence }) = sales.interned.append(key, None, sale, &event) else {
            return false;
        };
        if sent == 0 {
            out.bytes(stream.as_ref());
            out.bytes(sale.as_ref());
        }
        out.number(ms - last_ms);
        out.number(sequence);
        out.extend_from_slice(bytes);
        (sent, last_ms) = (sent + 1, ms);
        true
    });
    if sent != 0 {
        out.extend([0, 0]);
        key.announce(EventClass::Stream, c"xadd");
    }
    (sent, is_all)
}

/// Adds the entries of a run. Like `XADD`, it makes the stream if that is missing.
pub(in crate::engine) fn replay<H: Host>(
    sales: &mut Sales<H>,
    stream: &mut H::Key,
    sale: &H::Str,
    run: &Run,
) -> Result<(), Error> {
    if !matches!(stream.kind(), KeyKind::Stream | KeyKind::Missing) {
        return Err(Error::wrong_type("key", "a stream"));
    }
    for (id, event) in &run.entries {
        // The ids rise, so only the first can be refused.
        ensure(
            sales.interned.append(stream, Some(*id), sale, event).is_some(),
            "the stream has a later entry",
        )?;
    }
    stream.announce(EventClass::Stream, c"xadd");
    Ok(())
}

pub(in crate::engine) fn read_runs(mut body: Reader<'_>) -> Result<Vec<Run<'_>>, Invalid> {
    let mut runs = vec![read_run(&mut body)?];
    while !body.is_empty() {
        runs.push(read_run(&mut body)?);
    }
    Ok(runs)
}

fn read_run<'a>(body: &mut Reader<'a>) -> Result<Run<'a>, Invalid> {
    const OUT_OF_ORDER: &str = "its entries are out of order";
    let (stream, sale) = (body.bytes()?, body.bytes()?);
    ensure(stream != sale, "a sale is its own stream")?;
    let (mut entries, mut last) = (Vec::new(), EntryId::default());
    loop {
        let (step_ms, sequence) = (body.number()?, body.number()?);
        if (step_ms, sequence) == (0, 0) {
            return Ok(Run { stream, sale, entries });
        }
        let id = EntryId { ms: last.ms.checked_add(step_ms).ok_or(Invalid(OUT_OF_ORDER))?, sequence };
        ensure(last < id, OUT_OF_ORDER)?;
        entries.push((id, Event::read(body)?));
        last = id;
    }
}
