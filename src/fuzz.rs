//! What must hold for any bytes at all. `make fuzz` searches for bytes that break it, and the tests
//! below rerun what it has found.

use crate::commands::parse;
use crate::model::limits::{MAX_UNITS, NEVER};
use crate::model::lock::Lock;
use crate::model::payload::{Effect, Header, Value, digest, reloaded};
use crate::model::sale::{Purchase, Sale, Settings, Settlement};
use crate::model::wire::Reader;
use crate::model::{Status, counter};

/// Reads `data`, an argument a line, as every command. An error is one short line of ASCII.
pub fn arguments(data: &[u8]) {
    let args: Vec<_> = data.split(|&byte| byte == b'\n').collect();
    let errors = [
        parse::lock(&args).err(),
        parse::unlock(&args).err(),
        parse::renew(&args).err(),
        parse::decr(&args).err(),
        parse::mdecr(&args).err(),
        parse::alter(&args).err(),
        parse::restock(&args).err(),
        parse::key_and_id(&args, "order").err(),
        parse::extend(&args).err(),
        parse::scan(&args).err(),
        parse::create(&args).err(),
    ];
    for line in errors.iter().flatten().map(|error| error.line()) {
        assert!(
            line.starts_with("ERR ")
                && line.len() < 500
                && line.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        );
    }
    if let Ok(cart) = parse::mdecr(&args) {
        assert!(
            cart.iter().map(|(key, _)| *key).eq(parse::cart_keys(&args)),
            "a cart touches undeclared keys"
        );
    }
    // Whatever a command accepts, a replica must accept too.
    if let Ok((_, stock, change)) = parse::create(&args) {
        Settings::default().changed(&change).map(|settings| reloaded(&Sale::new(stock, settings))).ok();
    }
    if let Some(number) = counter::parse_integer(data) {
        assert_eq!(number.to_string().as_bytes(), data);
    }
}

/// Reads `data` as a stored lock and as a stored sale. What is accepted is whole, and can be used.
pub fn payload(data: &[u8]) {
    decode::<Lock>(data);
    if let Some(mut sale) = decode::<Sale>(data) {
        assert!(sale.totals().taken() <= sale.stock() && sale.stock() <= MAX_UNITS);
        use_up(&mut sale);
        assert!(digest(&reloaded(&sale)) == digest(&sale));
    }
}

/// Goes on after an effect that is refused, which must have changed nothing.
fn decode<V: Value>(data: &[u8]) -> Option<V> {
    let mut input = Reader(data);
    Header::read(&mut input).ok().filter(|header| header.kind == V::NEW)?;
    let mut value = V::read_origin(&mut input).ok()?;
    while let Ok(effect) = Effect::read(&mut input) {
        let before = digest(&value);
        assert!(value.apply(&effect).is_ok() || digest(&value) == before);
    }
    assert!(digest(&reloaded(&value)) == digest(&value));
    assert!(value.heap_bytes() < 32 * 1024 + 64 * data.len());
    Some(value)
}

fn use_up(sale: &mut Sale) {
    let now_ms = 1_800_000_000_000;
    let purchase =
        Purchase { quantity: 1, buyer: Some(b"a"), order: Some(b"a"), hold_ms: None, holds_lock: true };
    if let (Ok(hold_ms), Status::Ok) = (sale.terms(&purchase), sale.decide_purchase(&purchase, now_ms)) {
        sale.apply(&purchase.effect(hold_ms, now_ms)).expect("a purchase applies");
    }
    let ids: Vec<_> = sale.scan(0, 1000, None).1.iter().map(|order| order.id.to_vec()).collect();
    let settlements =
        [Settlement::Confirm, Settlement::Refund, Settlement::Extend { by_ms: 5 }, Settlement::Cancel];
    for (id, settlement) in ids.iter().zip(settlements.into_iter().cycle()) {
        let effect = sale.decide_settlement(id, settlement, now_ms).ok().and_then(|decision| decision.effect);
        effect.inspect(|effect| sale.apply(effect).expect("a settlement applies"));
    }
    for now_ms in [now_ms, now_ms + 1_000_000] {
        while sale.next_due_ms() <= now_ms {
            let expiries = sale.decide_expiries(Some(b"a"), 1, now_ms);
            sale.replay(Reader(&expiries)).expect("expiries apply");
            let forgotten = sale.sweep(now_ms);
            sale.replay(Reader(&forgotten)).expect("forgetting applies");
        }
    }
    assert!(sale.totals().held == 0 || sale.next_due_ms() != NEVER);
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    /// Runs `check` on each kept input, and on seeded damage to each.
    fn rerun(target: &str, check: fn(&[u8])) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/kept").join(target);
        let inputs: Vec<_> =
            fs::read_dir(folder).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
        assert!(!inputs.is_empty());
        for input in inputs {
            check(&input);
            let mut random = fastrand::Rng::with_seed(1);
            for _ in 0..300 {
                let mut damaged = input.clone();
                damaged[random.usize(..input.len())] ^= 1 << random.u8(..8);
                check(&damaged);
                check(&damaged[..random.usize(..input.len())]);
            }
        }
    }

    #[test]
    fn kept_arguments_are_read_safely() {
        rerun("arguments", super::arguments);
    }

    #[test]
    fn kept_payloads_are_decoded_safely() {
        rerun("payload", super::payload);
    }
}
