//! Getting a sale's events to its stream.
//!
//! That comes after the sale's key is closed, since opening a stream can expire whatever has its name.

use std::{mem, slice};

use super::entries;
use super::state::Sales;
use super::transaction::{self, Transaction, WriteRefusals};
use crate::codec::payload::Kind;
use crate::engine::access;
use crate::engine::host::{Access, Host, Key, KeyKind};
use crate::engine::key_map::KeyId;
use crate::engine::reply::Error;
use crate::engine::shared::Shared;
use crate::model::sale::{Events, SaleWriter};

/// Each event that has to wait lets this many go out, so that those waiting get fewer under any load.
const SENT_FOR_EACH_WAITING: usize = 2;
/// How many events of a backlog one task sends.
const BACKLOG_BATCH: usize = 64;
/// How many safe events go into one payload, and how many the timer may always send in one turn.
const SAFE_BATCH: usize = 512;
const SAFE_EVENTS_PER_TURN: usize = 2048;
/// Opening a sale and its stream costs as much as sending this many events.
const EVENTS_PER_OPENING: usize = 4;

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

/// Sends the events that a transaction has made in these keys, or notes that they wait.
#[inline(always)]
pub(in crate::engine) fn publish<H: Host>(
    sales: &mut Sales<H>,
    shared: &mut Shared,
    host: &mut H,
    names: &[H::Str],
) {
    for (line, name) in names.iter().enumerate() {
        let changes = &sales.writes[line].changes;
        if !changes.events.is_empty() || changes.waiting.count != 0 {
            publish_line(sales, shared, host, name, line);
        }
    }
}

/// This may overwrite `writes[0]`. That is safe, because its events have been taken out.
#[inline(never)]
fn publish_line<H: Host>(
    sales: &mut Sales<H>,
    shared: &mut Shared,
    host: &mut H,
    name: &H::Str,
    line: usize,
) {
    let write = &mut sales.writes[line];
    let waiting = mem::take(&mut write.changes.waiting);
    if let Some(round) = waiting.first_of_round {
        sales.unsent.push_back((round, KeyId::new(host.db(), name.as_ref())));
        shared.safety.open_round(&mut shared.scheduler, host);
    }
    if write.changes.round != 0 {
        sales.newly_waiting += waiting.count;
    } else if waiting.count != 0 {
        send_oldest(sales, shared, host, name, SENT_FOR_EACH_WAITING * waiting.count);
    } else if let Some(stream) = write.stream.take() {
        let mut events = mem::take(&mut write.changes.events);
        let (sent, is_all) = send(sales, host, (name, &stream), Kind::StreamEntries, &events);
        if !is_all {
            change(sales, shared, host, name, |sale| {
                events.iter().skip(sent).for_each(|event| sale.enqueue(&event))
            });
        }
        events.clear();
        (sales.writes[line].stream, sales.writes[line].changes.events) = (Some(stream), events);
    }
}

/// Whether events wait only for the timer.
pub(in crate::engine) fn has_safe_rounds<H: Host>(sales: &Sales<H>, shared: &Shared) -> bool {
    sales.unsent.front().is_some_and(|&(round, _)| Some(round) <= shared.safety.safe_round())
}

/// Sends the events of safe rounds, or as many as one turn allows. Gives the last round that is done.
pub(in crate::engine) fn send_safe_rounds<H: Host>(
    sales: &mut Sales<H>,
    shared: &mut Shared,
    host: &mut H,
) -> u64 {
    if !has_safe_rounds(sales, shared) {
        return u64::MAX;
    }
    let mut budget = SAFE_EVENTS_PER_TURN
        + (SENT_FOR_EACH_WAITING + EVENTS_PER_OPENING) * mem::take(&mut sales.newly_waiting);
    while has_safe_rounds(sales, shared) {
        let Some((round, key)) = sales.unsent.pop_front() else { break };
        let name = key.select(host);
        let is_ours = host.serves(&[&name]) || host.is_importing(&key.name);
        let sent = if is_ours { send_oldest(sales, shared, host, &name, SAFE_BATCH) } else { 0 };
        if sent == SAFE_BATCH {
            sales.unsent.push_front((round, key));
        }
        budget = budget.saturating_sub(sent + EVENTS_PER_OPENING);
        if budget == 0 {
            return sales.unsent.front().map_or(u64::MAX, |&(round, _)| round - 1);
        }
    }
    u64::MAX
}

/// Sends some of the events that wait in a sale. False if none went out.
pub(in crate::engine) fn send_backlog<H: Host>(
    sales: &mut Sales<H>,
    shared: &mut Shared,
    host: &mut H,
    name: &H::Str,
) -> bool {
    send_oldest(sales, shared, host, name, BACKLOG_BATCH) != 0
}

/// Sends up to `most` of the safe events that wait in a sale, and gives how many.
fn send_oldest<H: Host>(
    sales: &mut Sales<H>,
    shared: &mut Shared,
    host: &mut H,
    name: &H::Str,
    most: usize,
) -> usize {
    let Some(safe_round) = shared.safety.safe_round() else { return 0 };
    let stream = change(sales, shared, host, name, |sale| {
        (sale.copy_safe_events(safe_round, most) != 0).then(|| H::string(&sale.sale().settings().stream))
    });
    let Some(stream) = stream.flatten() else { return 0 };
    let mut events = mem::take(&mut sales.writes[0].changes.events);
    let (sent, is_all) = send(sales, host, (name, &stream), Kind::SentEvents, &events);
    let note_sent = |transaction: &mut Transaction<H>| transaction.note_sent(sent, is_all);
    transaction::run(sales, shared, host, slice::from_ref(name), WriteRefusals::default(), note_sent);
    events.clear();
    sales.writes[0].changes.events = events;
    sent
}

/// For changes to the events that wait, which make no new ones.
fn change<H: Host, R>(
    sales: &mut Sales<H>,
    shared: &mut Shared,
    host: &mut H,
    name: &H::Str,
    work: impl FnOnce(&mut SaleWriter) -> R,
) -> Option<R> {
    let work = |transaction: &mut Transaction<H>| transaction.sale().as_mut().map(work);
    transaction::run(sales, shared, host, slice::from_ref(name), WriteRefusals::default(), work)
}

/// Gives how many went out, and whether that was all. It never creates the stream, which may have been
/// deleted on purpose or be on another node.
fn send<H: Host>(
    sales: &mut Sales<H>,
    host: &mut H,
    (sale, stream): (&H::Str, &H::Str),
    kind: Kind,
    events: &Events,
) -> (usize, bool) {
    // A sale that was renamed may have left its stream's slot.
    if stream.as_ref().is_empty() || !host.are_in_one_slot(sale.as_ref(), stream.as_ref()) {
        return (0, false);
    }
    host.open_one(stream, |key| match key.kind() {
        KeyKind::Stream => entries::append(sales, key, sale, kind, events),
        _ => (0, false),
    })
}
