//! Applying what a primary, a slot migration or the AOF sends.

use super::host::{Db, EventClass, Host, Key};
use super::reply::{Error, shown};
use super::safety::{Request, Subject};
use super::sale::entries;
use super::state::Engine;
use super::stored::{APPLY, ModuleType, Stored, TypeKind};
use crate::codec::payload::{Header, Kind, Persistent};
use crate::codec::wire::{Reader, ensure};
use crate::model::lock::Lock;
use crate::model::sale::{Sale, SaleEffect};

/// How a primary that writes format 2 asks for an acknowledgement.
const REQUEST_OF_FORMAT_2: &[u8] = &[1, 0, 0x80, 0];

const TOO_LONG: &str = "it is longer than its kind";

pub(super) fn subject_of(kind: TypeKind) -> Subject {
    if kind == TypeKind::Lock { Subject::Locks } else { Subject::Sales }
}

/// Applies the whole payload, or none of it.
pub fn apply<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    name: &H::Str,
    payload: &[u8],
) -> Result<(), Error> {
    if payload == REQUEST_OF_FORMAT_2 {
        host.acknowledge_to_primary();
        return Ok(());
    }
    let mut body = Reader(payload);
    let header = Header::read(&mut body);
    let outcome = header.map_err(Error::from).and_then(|header| apply_body(engine, host, name, header, body));
    if let Err(error) = &outcome {
        // Nobody reads the reply, and from here on the key may differ from the primary's.
        host.warn(&format!("Refused a change to the key {}: {}", shown(name.as_ref()), error.line()));
        note_refusal(engine, host, header.ok().map(|header| header.expires_ms.unwrap_or(0)));
    }
    outcome
}

/// A payload was not applied. Any lease in it ends at `lease_end_ms`, if that is known.
pub fn note_refusal<H: Host>(engine: &mut Engine<H>, host: &mut H, lease_end_ms: Option<u64>) {
    let now_ms = engine.now_ms();
    engine.shared.stats.unapplied_replicated_writes += 1;
    engine.shared.safety.note_unapplied_write(host, now_ms, lease_end_ms);
}

fn apply_body<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    name: &H::Str,
    header: Header,
    body: Reader,
) -> Result<(), Error> {
    if header.kind == Kind::Request {
        let request = Request::read(body)?;
        observe_fence(engine, request.highest_fence);
        engine.shared.safety.answer_request(host, request);
        return Ok(());
    }
    let place = (host.db(), name.as_ref());
    match header.kind {
        Kind::StreamEntries | Kind::SentEvents => add_entries(engine, host, header, body)?,
        _ => host.open_one(name, |key| apply_to(engine, key, place, header, body))?,
    }
    let (now_ms, safety) = (engine.now_ms(), &mut engine.shared.safety);
    match (header.kind, header.expires_ms) {
        (Kind::NewLock | Kind::LockChanges, Some(lease_end_ms)) => {
            safety.record_lease(place, 0, now_ms, lease_end_ms);
            safety.count_write(host, Subject::Locks);
        }
        (Kind::NewSale | Kind::SaleChanges | Kind::SentEvents, _) => safety.count_write(host, Subject::Sales),
        _ => {}
    }
    Ok(())
}

fn apply_to<H: Host>(
    engine: &mut Engine<H>,
    key: &mut H::Key,
    place: (Db, &[u8]),
    header: Header,
    body: Reader,
) -> Result<(), Error> {
    match header.kind {
        Kind::NewLock => create::<H, Lock>(engine, key, place, body)?,
        Kind::NewSale => create::<H, Sale>(engine, key, place, body)?,
        Kind::LockChanges => change::<H, Lock>(engine, key, place, body)?,
        Kind::SaleChanges => change::<H, Sale>(engine, key, place, body)?,
        _ => ensure(body.is_empty() && header.expires_ms.is_none(), TOO_LONG)?,
    }
    if let Some(expires_ms) = header.expires_ms {
        key.set_expires_ms(expires_ms);
    }
    // For a replica's own AOF.
    key.replicate_arguments(None);
    if header.kind != Kind::Nothing {
        key.announce(EventClass::Module, APPLY);
    }
    Ok(())
}

/// Each sale's run is applied whole or not at all.
fn add_entries<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    header: Header,
    body: Reader,
) -> Result<(), Error> {
    ensure(header.expires_ms.is_none(), TOO_LONG)?;
    let (db, have_waited) = (host.db(), header.kind == Kind::SentEvents);
    for (number, run) in entries::read_runs(body)?.iter().enumerate() {
        let (names, count) = ([run.stream, run.sale].map(H::string), run.entries.len() as u64);
        host.open(&names[..1 + usize::from(have_waited)], |keys| {
            let sale = keys.get(1).and_then(Key::value::<Sale>);
            let waiting = sale.map_or(0, |stored| stored.value.waiting_events());
            ensure(!have_waited || count <= waiting, "more events are sent than are queued")?;
            entries::replay(&mut engine.sales, &mut keys[0], &names[1], run)?;
            if number == 0 {
                keys[0].replicate_arguments(None);
            }
            if let Some(key) = keys.get_mut(1)
                && let Some(stored) = key.value_mut::<Sale>()
            {
                stored.value.apply(&SaleEffect::Dequeue(count))?;
                follow(engine, stored, db, run.sale);
                key.announce(EventClass::Module, APPLY);
            }
            Ok::<_, Error>(())
        })?;
    }
    Ok(())
}

fn create<H: Host, T: ModuleType>(
    engine: &mut Engine<H>,
    key: &mut H::Key,
    (db, name): (Db, &[u8]),
    body: Reader,
) -> Result<(), Error> {
    let mut stored = Stored::new(T::read_new(body)?);
    follow(engine, &mut stored, db, name);
    key.set_value(stored);
    Ok(())
}

fn change<H: Host, T: ModuleType>(
    engine: &mut Engine<H>,
    key: &mut H::Key,
    (db, name): (Db, &[u8]),
    body: Reader,
) -> Result<(), Error> {
    let stored = key.value_mut::<T>().ok_or_else(|| Error::wrong_type("key", "what the payload changes"))?;
    stored.value.replay_all_or_none(body)?;
    follow(engine, stored, db, name);
    Ok(())
}

/// Keeps up with a value that another server, or this one in the past, has made or changed.
pub(super) fn follow<H: Host, T: ModuleType>(
    engine: &mut Engine<H>,
    stored: &mut Stored<T>,
    db: Db,
    name: &[u8],
) {
    let now_ms = engine.now_ms();
    if T::KIND == TypeKind::Lock {
        observe_fence(engine, stored.value.highest_fence());
    }
    engine.shared.tracking.follow(&mut engine.shared.scheduler, stored, (db, &name), now_ms);
}

fn observe_fence<H: Host>(engine: &mut Engine<H>, fence: u64) {
    engine.locks.fences.observe(fence);
    engine.shared.safety.record_fence(fence);
}
