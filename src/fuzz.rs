//! What must hold for any bytes at all. `make fuzz` searches for bytes that break it, and the tests
//! below rerun what it has found.

use crate::codec::limits::{MAX_TIME_MS, MAX_UNITS, NEVER};
use crate::codec::payload::{Effect, Header, Persistent, digest, reloaded};
use crate::codec::wire::Reader;
use crate::model::lease::Lock;
use crate::model::sale::Settlement::{Cancel, Confirm, Extend, Refund};
use crate::model::sale::{Amendment, Changes, Purchase, Sale, SaleWriter, amend, settle};

/// Reads `data` as a stored lock and as a stored sale. What is accepted is whole, and can be used.
pub fn payload(data: &[u8]) {
    decode::<Lock>(data);
    decode::<Sale>(data).into_iter().for_each(use_up);
}

/// Goes on after an effect that is refused, which must have changed nothing.
fn decode<V: Persistent>(data: &[u8]) -> Option<V> {
    let mut input = Reader(data);
    Header::read(&mut input).ok().filter(|header| header.kind == V::NEW)?;
    let mut value = V::read_origin(&mut input).ok()?;
    let (mut at_once, mut one_by_one) = (value.clone(), value.clone());
    let is_valid = one_by_one.replay(input).is_ok();
    assert_eq!(at_once.replay_all_or_none(input).is_ok(), is_valid);
    assert!(digest(&at_once) == digest(if is_valid { &one_by_one } else { &value }));
    while let Ok(effect) = Effect::read(&mut input) {
        let before = digest(&value);
        assert!(value.apply(&effect).is_ok() || digest(&value) == before);
    }
    assert!(digest(&reloaded(&value)) == digest(&value));
    assert!(value.heap_bytes() < 32 * 1024 + 64 * data.len());
    Some(value)
}

/// Puts a sale through every kind of command. A replica must accept each, and end up the same.
fn use_up(mut sale: Sale) {
    let (mut replica, mut changes) = (reloaded(&sale), Changes::default());
    let mut run = |sale: &mut Sale, now_ms, command: &dyn Fn(SaleWriter)| {
        changes.clear();
        command(SaleWriter::new(sale, &mut changes, now_ms));
        let mut payload = Reader(changes.payload.bytes());
        if Header::read(&mut payload).is_ok() {
            replica.replay_all_or_none(payload).expect("a replica accepts what a command did");
        }
        assert!(sale.stock() + sale.lost() <= MAX_UNITS && sale.free_units() <= sale.available());
    };
    let (now_ms, a) = (1_800_000_000_000, Some(&b"a"[..]));
    let purchase = Purchase { buyer: a, order: a, data: a, may_queue: true, ..Purchase::default() };
    run(&mut sale, now_ms, &|mut writer| _ = writer.batch(&[purchase; 2], drop));

    let orders = sale.scan(0, 1000, None).1;
    assert!(orders.iter().all(|order| sale.position(order).is_none_or(|at| at <= sale.queue_len())));
    let ids: Vec<_> = orders.iter().map(|order| order.id.to_vec()).collect();
    let settlements = [Confirm, Refund { no_restock: true }, Extend { by_ms: 5 }, Cancel];
    for (number, order) in ids.iter().enumerate() {
        let deltas = &[[1, -1, -2][number % 3]];
        let amendment = Amendment { order, id: b"a", deltas, no_restock: number % 3 == 2 };
        run(&mut sale, now_ms, &|writer| _ = amend(&mut [Some(writer)], &amendment));
        if let Some(&settlement) = settlements.get(number % 5) {
            run(&mut sale, now_ms, &|writer| _ = settle(&mut [Some(writer)], order, settlement));
        }
    }
    run(&mut sale, now_ms, &|mut writer| _ = writer.restock(b"a", 3));
    run(&mut sale, now_ms, &|mut writer| _ = writer.set_stock(20, 9));
    run(&mut sale, now_ms, &|mut writer| writer.copy_backlog(3));
    run(&mut sale, now_ms, &|mut writer| writer.dequeue(2));
    for now_ms in [now_ms, now_ms + 1_000_000, MAX_TIME_MS] {
        while sale.next_due_ms(now_ms) <= now_ms {
            run(&mut sale, now_ms, &|mut writer| writer.do_due_work());
        }
    }
    assert!(sale.totals().held == 0 || sale.next_due_ms(MAX_TIME_MS) != NEVER);
    assert!(digest(&replica) == digest(&sale) && digest(&reloaded(&sale)) == digest(&sale));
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
