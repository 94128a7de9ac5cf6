//! When a sale's events go to its stream.
//!
//! That comes after the command has closed its keys, since opening a stream can expire whatever has its name.

use std::mem;

use super::sending::{send_now, send_oldest};
use super::state::Sales;
use crate::engine::access;
use crate::engine::host::{Access, Host, Key, KeyKind};
use crate::engine::key_map::KeyId;
use crate::engine::reply::Error;
use crate::engine::shared::Shared;

/// Each event that has to wait lets this many go out, so that those waiting get fewer under any load.
const SENT_FOR_EACH_WAITING: usize = 2;
/// How many events of a backlog one task sends.
const BACKLOG_BATCH: usize = 64;
/// How many safe events go into one payload, and how many the timer may always send in one turn.
const SAFE_BATCH: usize = 512;
const SAFE_EVENTS_PER_TURN: usize = 2048;
/// A replicated command costs more than an event, so sales share one. In a cluster they cannot.
const SALES_PER_PAYLOAD: usize = 16;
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
        let names = vec![H::string(name.as_ref())];
        send_oldest(sales, shared, host, names, SENT_FOR_EACH_WAITING * waiting.count);
    } else if let Some(stream) = write.stream.take() {
        let mut events = mem::take(&mut write.changes.events);
        send_now(sales, shared, host, (name, &stream), &events);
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
        let names = next_group(sales, shared, host);
        let (count, first) = (names.len(), &names[0]);
        let is_ours = host.serves(&[first]) || host.is_importing(first.as_ref());
        let (sent, done) =
            if is_ours { send_oldest(sales, shared, host, names, SAFE_BATCH) } else { (0, count) };
        sales.unsent.drain(..done);
        budget = budget.saturating_sub(sent + count * EVENTS_PER_OPENING);
        if budget == 0 {
            return sales.unsent.front().map_or(u64::MAX, |&(round, _)| round - 1);
        }
    }
    u64::MAX
}

/// Selects the database of the first sale in line, and gives it and those behind it that can share its payload.
fn next_group<H: Host>(sales: &Sales<H>, shared: &Shared, host: &mut H) -> Vec<H::Str> {
    let (line, most) = (&sales.unsent, if host.is_cluster() { 1 } else { SALES_PER_PAYLOAD });
    let can_join = |&(place, (round, key)): &(usize, &(u64, KeyId))| {
        Some(*round) <= shared.safety.safe_round()
            && line.range(..place).all(|(_, earlier)| earlier.db == key.db && earlier.name != key.name)
    };
    line.iter().take(most).enumerate().take_while(can_join).map(|(_, (_, key))| key.select(host)).collect()
}

/// Sends some of the events that wait in a sale. False if none went out.
pub(in crate::engine) fn send_backlog<H: Host>(
    sales: &mut Sales<H>,
    shared: &mut Shared,
    host: &mut H,
    name: &H::Str,
) -> bool {
    send_oldest(sales, shared, host, vec![H::string(name.as_ref())], BACKLOG_BATCH).0 != 0
}
