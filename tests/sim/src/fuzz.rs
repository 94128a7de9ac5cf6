//! What must hold for any bytes at all. `make fuzz` searches for bytes that break it, and
//! `tests/kept_inputs.rs` reruns what it has found.

use crate::checks::units;
use crate::codec::limits::{MAX_TIME_MS, MAX_UNITS, NEVER};
use crate::codec::payload::{Effect, Header, Persistent, digest, reloaded};
use crate::codec::wire::Reader;
use crate::engine::reply::Reply;
use crate::engine::safety::Start;
use crate::engine::safety::state_file::{InMemory, Storage};
use crate::engine::stored::TypeKind;
use crate::keyspace::Word;
use crate::model::counter;
use crate::model::lock::Lock;
use crate::model::sale::Settlement::{Cancel, Confirm, Extend, Refund};
use crate::model::sale::{
    Amendment, Changes, Choice, ImportedOrder, NameList, Purchase, Sale, SaleWriter, State, Swap, amend,
    settle,
};
use crate::server::command_names;
use crate::world::World;

/// Runs `data`, an argument a line, as every command, beside keys of every kind. An error is one short
/// line of ASCII, and whatever a command accepts, a replica and a snapshot must accept too.
pub fn arguments(data: &[u8]) {
    let mut world = World::new(1);
    for line in [
        "SET c 9",
        "seckill.create s 9 LIMIT 5 LATE 100 STREAM e",
        "seckill.create t 1 HOLD 5",
        "seckill.mdecr 2 s t 2 1 BUYER b ORDER o",
        "seckill.decr t ORDER q QUEUE",
        "seckill.create h 0 SEATS LIMIT 4 PERIOD 50 0 STREAM e",
        "seckill.create v 0 CODES HOLD 5",
        "seckill.addunits h r UNITS 5 a b c d e",
        "seckill.addunits v r UNITS 3 a b c",
        "seckill.mdecr 2 h v 2 1 BUYER b ORDER o",
        "seckill.lock l 1000 TOKEN t",
        "seckill.lock r 1000 TOKEN t SHARED 2",
    ] {
        world.call(line);
    }
    for name in command_names() {
        let client = world.connect();
        world.send_words(
            client,
            [name].into_iter().chain(data.split(|&byte| byte == b'\n')).map(Word::from).collect(),
        );
    }
    for (_, reply) in world.run_for(10) {
        if let Reply::Error(error) = reply {
            let (code, line) = (error.code(), error.line());
            assert!(["ERR", "WRONGTYPE"].contains(&code) && line.len() < 500, "{line}");
            assert!(line.bytes().all(|byte| (b' '..=b'~').contains(&byte)), "{line}");
        }
    }
    world.check_replica();
    world.restart();
    if let Some(number) = counter::parse_integer(data) {
        assert_eq!(number.to_string().as_bytes(), data);
    }
}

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
    run(&mut sale, now_ms, &|mut writer| {
        _ = writer.check_purchase(&purchase).and_then(|()| writer.batch(&[purchase; 2], |_, _| {}));
    });
    run(&mut sale, now_ms, &|mut writer| _ = writer.add_units(b"new", NameList(b"x\ny\nz")));
    let [x, y] = [b"x", b"y"].map(|name| NameList(name));
    for (order, choice) in [(b"p", Choice::Pick(x)), (b"t", Choice::Together)] {
        let purchase = Purchase { order: Some(order), choice: Some(&choice), may_queue: false, ..purchase };
        run(&mut sale, now_ms, &|mut writer| _ = writer.purchase(&purchase));
    }
    let swap = Amendment {
        order: b"p",
        id: b"s",
        deltas: &[0],
        no_restock: false,
        swap: Swap { drop: Some(x), pick: Some(y) },
    };
    run(&mut sale, now_ms, &|writer| _ = amend(&mut [Some(writer)], &swap));

    let orders = sale.scan(0, 1000, None).1;
    assert!(orders.iter().all(|order| sale.position(order).is_none_or(|at| at <= sale.queue_len())));
    let ids: Vec<_> = orders.iter().map(|order| order.id.to_vec()).collect();
    let settlements = [Confirm, Refund { no_restock: true }, Extend { by_ms: 5 }, Cancel];
    for (number, order) in ids.iter().enumerate() {
        let deltas = &[[1, -1, -2][number % 3]];
        let amendment =
            Amendment { order, id: b"a", deltas, no_restock: number % 3 == 2, swap: Swap::default() };
        run(&mut sale, now_ms, &|writer| _ = amend(&mut [Some(writer)], &amendment));
        if let Some(&settlement) = settlements.get(number % 5) {
            run(&mut sale, now_ms, &|writer| _ = settle(&mut [Some(writer)], order, settlement));
        }
        let buyer = sale.order(order).and_then(|order| order.buyer.map(<[u8]>::to_vec));
        let row = ImportedOrder {
            id: order,
            state: State::ALL[number / 2 % 5],
            quantity: 1 + number as u64 % 3,
            buyer: buyer.as_deref(),
            deadline_ms: Some(now_ms),
            ordered: None,
            data: None,
            pick: None,
        };
        if number % 2 == 1 {
            run(&mut sale, now_ms, &|mut writer| _ = writer.import(&row));
        }
    }
    run(&mut sale, now_ms, &|mut writer| _ = writer.restock(b"a", 3));
    run(&mut sale, now_ms, &|mut writer| _ = writer.set_stock(20, 9));
    run(&mut sale, now_ms, &|mut writer| _ = writer.copy_safe_events(0, 3));
    run(&mut sale, now_ms, &|mut writer| writer.dequeue(2));
    for now_ms in [now_ms, now_ms + 1_000_000, MAX_TIME_MS] {
        while sale.next_due_ms(now_ms) <= now_ms {
            run(&mut sale, now_ms, &|mut writer| writer.do_due_work());
        }
    }
    assert!(sale.totals().held == 0 || sale.next_due_ms(MAX_TIME_MS) != NEVER);
    units::check_stored("the sale", &sale, &sale.scan(0, 1000, None).1);
    assert!(digest(&replica) == digest(&sale) && digest(&reloaded(&sale)) == digest(&sale));
}

/// Starts a server on a state file whose header is `data` and whose tables repeat it. Whatever that says,
/// the server goes on after `RECOVER`, and a new replica accepts what it is sent.
pub fn state_file(data: &[u8]) {
    for aof_position in [None, Some([1, 1])] {
        let (mut world, mut file) = (World::new(1), InMemory::default());
        let content = b"SECKILL3".iter().chain(data.iter().cycle());
        file.bytes().iter_mut().zip(content).for_each(|(byte, given)| *byte = *given);
        let start = Start { is_start_up: true, boot_id: 0, snapshot_id: 0, aof_position };
        world.on_primary(|engine, host| engine.on_start(host, Box::new(file), &start));
        world.on_primary(|engine, host| engine.on_eviction(host, TypeKind::Lock, 0, b"l"));
        for line in ["seckill.create s 9", "seckill.decr s", "seckill.lock l 1000", "seckill.recover"] {
            world.call(line);
            world.run_for(100);
        }
        world.attach_replica();
        assert_eq!(world.call("seckill.decr s").status(), "OK");
        assert!(world.call("seckill.lock m 1000").fence().is_some());
        world.run_for(5);
        assert!(world.check_replica());
    }
}
