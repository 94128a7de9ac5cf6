//! What must hold for any bytes at all. `make fuzz` searches for bytes that break it, and the tests
//! below rerun what it has found.

use crate::codec::limits::{MAX_UNITS, NEVER};
use crate::codec::payload::{Effect, Header, Persistent, digest, reloaded};
use crate::codec::wire::Reader;
use crate::model::lease::Lock;
use crate::model::sale::{Changes, Sale, SaleWriter};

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
fn decode<V: Persistent>(data: &[u8]) -> Option<V> {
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
    for now_ms in [now_ms, now_ms + 1_000_000] {
        while sale.next_due_ms(now_ms) <= now_ms {
            SaleWriter::new(sale, &mut Changes::default(), now_ms).do_due_work();
        }
    }
    assert!(sale.totals().held == 0 || sale.next_due_ms(now_ms) != NEVER);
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
    fn kept_payloads_are_decoded_safely() {
        rerun("payload", super::payload);
    }
}
