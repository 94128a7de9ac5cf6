//! Applying what a primary, a slot migration or the AOF sends.

use super::durability::MARKER;
use super::host::{Db, EventClass, Host, Key};
use super::reply::{Error, shown};
use super::state::Engine;
use super::stored::{APPLY, ModuleType, Stored};
use crate::codec::payload::{Header, Kind};
use crate::codec::wire::{Reader, ensure};
use crate::model::lease::Lock;
use crate::model::sale::Sale;

/// Applies the whole payload, or none of it.
pub fn apply<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    name: &H::Str,
    payload: &[u8],
) -> Result<(), Error> {
    if payload == MARKER {
        host.acknowledge_to_primary();
        return Ok(());
    }
    let db = host.db();
    // Counted first, so that a panic leaves it counted too.
    engine.stats.unapplied_replicated_writes += 1;
    let outcome = host.open_one(name, |key| apply_to(engine, key, (db, name.as_ref()), payload));
    match &outcome {
        Ok(()) => engine.stats.unapplied_replicated_writes -= 1,
        // Nobody reads the reply, and from here on the key may differ from the primary's.
        Err(error) => {
            host.warn(&format!("Refused a change to the key {}: {}", shown(name.as_ref()), error.line()))
        }
    }
    outcome
}

fn apply_to<H: Host>(
    engine: &mut Engine<H>,
    key: &mut H::Key,
    place: (Db, &[u8]),
    payload: &[u8],
) -> Result<(), Error> {
    let mut body = Reader(payload);
    let header = Header::read(&mut body)?;
    match header.kind {
        Kind::Nothing => {
            ensure(body.is_empty() && header.expires_ms.is_none(), "it is longer than its kind")?
        }
        Kind::NewLock => create::<H, Lock>(engine, key, place, body)?,
        Kind::NewSale => create::<H, Sale>(engine, key, place, body)?,
        Kind::LockChanges => change::<H, Lock>(engine, key, place, body)?,
        Kind::SaleChanges => change::<H, Sale>(engine, key, place, body)?,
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
    engine.fences.observe(stored.value.highest_fence());
    engine.tracking.follow(&mut engine.scheduler, stored, (db, &name), now_ms);
}
