//! Moving events into their streams: those that have waited in sales, and those that need not wait.

use std::{mem, slice};

use super::entries;
use super::state::Sales;
use super::transaction::{self, Transaction, WriteRefusals};
use crate::codec::payload::Kind;
use crate::engine::host::{Host, Key};
use crate::engine::shared::Shared;
use crate::model::sale::{Events, Sale, SaleWriter};

/// Sends up to `most` of the safe events that wait in these sales, in one payload. Gives how many, and how many
/// of the sales have none left to send.
pub(super) fn send_oldest<H: Host>(
    sales: &mut Sales<H>,
    shared: &mut Shared,
    host: &mut H,
    mut names: Vec<H::Str>,
    most: usize,
) -> (usize, usize) {
    let Some(safe_round) = shared.safety.safe_round() else { return (0, names.len()) };
    let streams: Vec<_> = (0..names.len()).map(|line| add_stream_of(host, &mut names, line)).collect();
    transaction::run(sales, shared, host, &names, WriteRefusals::default(), |transaction| {
        let (mut left, mut done) = (most, 0);
        entries::begin(transaction.sales, Kind::SentEvents);
        while left != 0 && done < streams.len() {
            left -= send_from_line(transaction, &names, (done, streams[done]), safe_round, left);
            done += usize::from(left != 0);
        }
        entries::finish(transaction.sales, &transaction.keys[0]);
        (most - left, done)
    })
}

/// Adds the stream of the sale in this line to `names`, unless it is there. Gives its line, if it is within reach.
fn add_stream_of<H: Host>(host: &mut H, names: &mut Vec<H::Str>, line: usize) -> Option<usize> {
    let stream = host.open_one(&names[line], |key| {
        let sale = &key.value::<Sale>()?.value;
        (sale.waiting_events() != 0).then(|| H::string(&sale.settings().stream))
    })?;
    let bytes = Some(stream.as_ref()).filter(|_| is_within_reach(host, &names[line], &stream))?;
    names.iter().position(|name| name.as_ref() == bytes).or_else(|| {
        names.push(stream);
        Some(names.len() - 1)
    })
}

/// Gives how many events went out.
fn send_from_line<H: Host>(
    transaction: &mut Transaction<H>,
    names: &[H::Str],
    (line, stream): (usize, Option<usize>),
    safe_round: u64,
    most: usize,
) -> usize {
    if transaction.sale_at(line).is_none_or(|mut sale| sale.copy_safe_events(safe_round, most) == 0) {
        return 0;
    }
    let mut events = mem::take(&mut transaction.sales.writes[line].changes.events);
    let (sent, is_all) = stream.map_or((0, false), |at| {
        entries::append(transaction.sales, &mut transaction.keys[at], (&names[line], &names[at]), &events)
    });
    transaction.sale_at(line).iter_mut().for_each(|sale| sale.dequeue(sent));
    events.clear();
    let changes = &mut transaction.sales.writes[line].changes;
    changes.events = events;
    // Replicas learn from the entries that these events have left the sale.
    changes.payload.drop_body();
    if !is_all {
        transaction.sale_at(line).iter_mut().for_each(SaleWriter::mark_stream_as_unreachable);
    }
    sent
}

/// A sale that was renamed may have left its stream's slot.
fn is_within_reach<H: Host>(host: &H, sale: &H::Str, stream: &H::Str) -> bool {
    !stream.as_ref().is_empty() && host.are_in_one_slot(sale.as_ref(), stream.as_ref())
}

/// Sends events that need not wait. Those that cannot go out become the sale's backlog.
pub(super) fn send_now<H: Host>(
    sales: &mut Sales<H>,
    shared: &mut Shared,
    host: &mut H,
    (name, stream): (&H::Str, &H::Str),
    events: &Events,
) {
    let send = |key: &mut H::Key| {
        entries::begin(sales, Kind::StreamEntries);
        let outcome = entries::append(sales, key, (name, stream), events);
        entries::finish(sales, key);
        outcome
    };
    let (sent, is_all) =
        if is_within_reach(host, name, stream) { host.open_one(stream, send) } else { (0, false) };
    if !is_all {
        transaction::run(
            sales,
            shared,
            host,
            slice::from_ref(name),
            WriteRefusals::default(),
            |transaction| {
                let unsent = events.iter().skip(sent);
                transaction.sale().map(|mut sale| unsent.for_each(|event| sale.enqueue(&event)))
            },
        );
    }
}
