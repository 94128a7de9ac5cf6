//! Sending a reply only once replicas have what it reports.
//!
//! The client is blocked and its reply is held. In each turn of the event loop the timer stamps new
//! replies with the replication offset, and sends those that enough replicas have acknowledged. Replicas
//! acknowledge only once a second by themselves, so one marker for all new replies asks them to now.

use super::host::{ClientId, Host};
use super::key_map::KeyId;
use super::reply::{Error, Reply};
use super::state::Engine;
use super::stored::APPLY;

/// The payload that changes nothing, with its expiry of 0 written in two bytes. A replica that does not
/// know the marker reads it as that payload. It names a key, since a command without one can abort a
/// slot migration.
pub const MARKER: &[u8] = &[1, 0, 0x80, 0];

fn unreplicated(cause: &str) -> Reply {
    Reply::Error(Error::new(
        "UNREPLICATED",
        format_args!("{cause}: the outcome is unknown, so resend with the same id"),
    ))
}

/// Whether a command that would take something must be refused.
#[inline(always)]
pub fn lacks_replicas<H: Host>(engine: &mut Engine<H>, host: &mut H) -> bool {
    let needed = engine.config.wait_replicas as usize;
    needed != 0
        && *engine.online_replicas.get_or_insert_with(|| host.replication().acknowledged.len()) < needed
        && !host.is_replay()
}

/// Gives the reply to the running command, which wrote to `key`, or else blocks the caller and holds it.
#[inline(never)]
pub(super) fn hold_for_caller<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    key: &[u8],
    reply: Reply,
) -> Option<Reply> {
    if !host.can_block() {
        engine.stats.unwaited_writes += 1;
        return Some(reply);
    }
    if lacks_replicas(engine, host) {
        return Some(unreplicated("too few replicas are online"));
    }
    // On no key, since a client that a cluster redirected would send the write again by itself.
    host.block(None);
    hold(engine, host, host.client_id(), key, reply);
    None
}

/// Answers a blocked client with a reply that reports a write to `key`.
pub(super) fn answer_waiter<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    client: ClientId,
    key: &[u8],
    reply: Reply,
) {
    if engine.config.wait_replicas == 0 {
        answer(engine, host, client, reply);
    } else if lacks_replicas(engine, host) {
        answer(engine, host, client, unreplicated("too few replicas are online"));
    } else {
        hold(engine, host, client, key, reply);
    }
}

pub(super) fn answer<H: Host>(engine: &mut Engine<H>, host: &mut H, client: ClientId, reply: Reply) {
    engine.scheduler.count_reply();
    host.unblock(client, reply);
}

fn hold<H: Host>(engine: &mut Engine<H>, host: &mut H, client: ClientId, key: &[u8], reply: Reply) {
    if !engine.held_replies.has_unstamped() {
        engine.held_replies.unasked = Some(KeyId::new(host.db(), key));
        host.report_wakes();
        host.set_timer(Some(0));
        engine.scheduler.note_armed_now();
    }
    engine.held_replies.hold(&mut engine.scheduler, client, reply, engine.config.wait_timeout_ms);
}

/// Comes first in the timer's callback, when every earlier write is in the replication stream.
pub(super) fn release_acknowledged<H: Host>(engine: &mut Engine<H>, host: &mut H, is_gate_open: bool) {
    if engine.held_replies.is_empty() {
        return;
    }
    let mut replication = host.replication();
    engine.online_replicas = Some(replication.acknowledged.len());
    engine.held_replies.stamp(replication.offset);
    replication.acknowledged.sort_unstable_by(|a, b| b.cmp(a));
    let covered = match engine.config.wait_replicas.checked_sub(1) {
        None => Some(replication.offset),
        Some(nth) => replication.acknowledged.get(nth as usize).copied(),
    };
    while let Some((client, reply)) =
        covered.and_then(|offset| engine.held_replies.take_covered(&mut engine.scheduler, offset))
    {
        host.unblock(client, reply);
    }
    // Replicating during a pause crashes the server.
    let is_needed = !engine.held_replies.is_empty();
    if let Some(key) =
        engine.held_replies.unasked.take_if(|_| is_gate_open || !is_needed).filter(|_| is_needed)
    {
        let name = key.select(host);
        host.replicate_to_replicas(APPLY, &name, MARKER);
    }
}

pub(super) fn fail<H: Host>(engine: &mut Engine<H>, host: &mut H, client: ClientId) {
    if let Some(error) = give_up(engine, client) {
        engine.stats.replies_timed_out += 1;
        answer(engine, host, client, error);
    }
}

/// Drops the client's held reply, if it has one, and gives the error that takes its place.
pub(super) fn give_up<H: Host>(engine: &mut Engine<H>, client: ClientId) -> Option<Reply> {
    engine.held_replies.take(&mut engine.scheduler, client)?;
    Some(unreplicated("too few replicas acknowledged the write in time"))
}
