//! Applying what a primary, a slot migration or the AOF sends.

use super::stored::{Stored, StoredLock, StoredSale};
use super::wrong_type;
use crate::model::payload::{Effect, Header, Kind, Value};
use crate::model::wire::{Reader, ensure};
use crate::server::{Ctx, Error, EventClass, Key, Str};

pub fn replay(ctx: &Ctx, name: &Str, payload: &[u8]) -> Result<(), Error> {
    let mut body = Reader(payload);
    let header = Header::read(&mut body)?;
    let mut key = ctx.open_for_writing(name);
    match header.kind {
        Kind::Nothing => {
            ensure(body.is_empty() && header.expires_ms.is_none(), "it is longer than its kind")?
        }
        Kind::NewLock => create::<StoredLock>(ctx, name, &mut key, body)?,
        Kind::NewSale => create::<StoredSale>(ctx, name, &mut key, body)?,
        Kind::LockChanges => change::<StoredLock>(ctx, name, &key, body)?,
        Kind::SaleChanges => change::<StoredSale>(ctx, name, &key, body)?,
    }
    if let Some(expires_ms) = header.expires_ms {
        key.set_expires_ms(expires_ms);
    }
    // For a replica's own AOF.
    ctx.replicate_verbatim();
    if header.kind != Kind::Nothing {
        key.signal_modified();
        ctx.notify(EventClass::Module, super::APPLY, name);
    }
    Ok(())
}

fn create<S: Stored>(ctx: &Ctx, name: &Str, key: &mut Key, body: Reader) -> Result<(), Error> {
    let mut stored = S::wrap(S::Model::read_new(body)?);
    stored.changed(|| (ctx.db(), name.as_ref()));
    key.set_value(stored);
    Ok(())
}

fn change<S: Stored>(ctx: &Ctx, name: &Str, key: &Key, body: Reader) -> Result<(), Error> {
    let mut stored = key.value::<S>().ok_or_else(|| wrong_type("key", "what the payload changes"))?;
    // Read to the end first, so that a damaged payload changes nothing.
    let mut rest = body;
    while !rest.is_empty() {
        <S::Model as Value>::Effect::read(&mut rest)?;
    }
    let outcome = stored.model_mut().replay(body);
    stored.changed(|| (ctx.db(), name.as_ref()));
    Ok(outcome?)
}
