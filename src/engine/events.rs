//! Appending a sale's events to its stream.
//!
//! That comes after the sale's key is closed, since opening a stream can expire whatever has its name.
//! Events that cannot be sent go back into the sale, as its backlog.

use std::{mem, slice};

use super::access;
use super::host::{Access, EventClass, Host, Key, KeyKind};
use super::reply::Error;
use super::state::Engine;
use super::transaction::{self, Bars};
use crate::model::sale::{Events, SaleWriter};

/// Each event that joins a backlog sends this many of it, so that a backlog shrinks under any load.
const SENT_FOR_EACH_QUEUED: usize = 2;
const BACKLOG_BATCH: usize = 64;

/// Checks that the sale in `sale` may write to `stream`, and makes the stream if it is missing.
pub fn prepare_stream<H: Host>(host: &mut H, sale: &H::Str, stream: &[u8]) -> Result<(), Error> {
    if stream == sale.as_ref() {
        return Err(Error::syntax("STREAM must name another key than the sale's own"));
    }
    let name = H::string(stream);
    match access::open_undeclared(host, sale, (&name, "stream-key"), Access::Write, Key::kind)? {
        KeyKind::Stream => Ok(()),
        KeyKind::Missing => host.create_stream(&name),
        _ => Err(Error::wrong_type("stream-key", "a stream")),
    }
}

/// Sends the events that a transaction has left for these keys.
#[inline(always)]
pub(super) fn publish<H: Host>(engine: &mut Engine<H>, host: &mut H, names: &[H::Str]) {
    for (line, name) in names.iter().enumerate() {
        let changes = &engine.drafts[line].changes;
        if !changes.events.is_empty() || changes.backlogged != 0 {
            publish_line(engine, host, name, line);
        }
    }
}

/// Transactions of its own use the first draft, which by now is done with.
#[inline(never)]
fn publish_line<H: Host>(engine: &mut Engine<H>, host: &mut H, name: &H::Str, line: usize) {
    let draft = &mut engine.drafts[line];
    let (mut events, backlogged) =
        (mem::take(&mut draft.changes.events), mem::take(&mut draft.changes.backlogged));
    if let Some(stream) = draft.stream.take() {
        let (sent, is_all) = send(engine, host, name, &stream, &events);
        if !is_all {
            change(engine, host, name, |sale| {
                events.iter().skip(sent).for_each(|event| sale.enqueue(&event))
            });
        }
        engine.drafts[line].stream = Some(stream);
    }
    events.clear();
    engine.drafts[line].changes.events = events;
    if backlogged != 0 {
        send_oldest(engine, host, name, SENT_FOR_EACH_QUEUED * backlogged);
    }
}

/// Sends some of a sale's backlog. False if none went out.
pub fn send_backlog<H: Host>(engine: &mut Engine<H>, host: &mut H, name: &H::Str) -> bool {
    send_oldest(engine, host, name, BACKLOG_BATCH)
}

fn send_oldest<H: Host>(engine: &mut Engine<H>, host: &mut H, name: &H::Str, count: usize) -> bool {
    let stream = change(engine, host, name, |sale| {
        (sale.sale().backlog_len() != 0).then(|| {
            sale.copy_backlog(count);
            H::string(&sale.sale().settings().stream)
        })
    });
    let Some(stream) = stream.flatten() else { return false };
    let events = mem::take(&mut engine.drafts[0].changes.events);
    let (sent, _) = send(engine, host, name, &stream, &events);
    sent != 0 && change(engine, host, name, |sale| sale.dequeue(sent)).is_some()
}

/// For changes to the backlog, which make no events.
fn change<H: Host, R>(
    engine: &mut Engine<H>,
    host: &mut H,
    name: &H::Str,
    work: impl FnOnce(&mut SaleWriter) -> R,
) -> Option<R> {
    let work = |transaction: &mut transaction::Transaction<H>| transaction.sale().as_mut().map(work);
    let outcome = transaction::run(engine, host, slice::from_ref(name), Bars::default(), work);
    engine.drafts[0].changes.backlogged = 0;
    outcome
}

/// Gives how many went out, and whether that was all. It never creates the stream, which may have been
/// deleted on purpose or be on another node.
fn send<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    sale: &H::Str,
    stream: &H::Str,
    events: &Events,
) -> (usize, bool) {
    // A sale that was restored under another name may have left its stream's slot.
    if events.is_empty()
        || stream.as_ref().is_empty()
        || !host.are_in_one_slot(sale.as_ref(), stream.as_ref())
    {
        return (0, events.is_empty());
    }
    host.open_one(stream, |key| {
        let mut sent = 0;
        let is_all = key.kind() == KeyKind::Stream
            && events.iter().all(|event| {
                let is_sent = engine.words.append(key, sale, &event);
                sent += usize::from(is_sent);
                is_sent
            });
        if sent != 0 {
            key.announce(EventClass::Stream, c"xadd");
        }
        (sent, is_all)
    })
}
