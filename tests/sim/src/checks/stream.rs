//! A consumer that has only the stream. It rebuilds every order, and watches the queue's turns.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use super::sales::{AWAY, DRAWN, FORGETFUL, SALES, STREAM, VOUCHERS, find, orders, sale};
use super::units::Owners;
use crate::keyspace::{Command, Value};
use crate::world::World;

struct Event<'a>(&'a Command);

impl<'a> Event<'a> {
    fn field(&self, name: &str) -> Option<&'a str> {
        self.0
            .chunks(2)
            .find(|pair| pair[0] == name.as_bytes())
            .and_then(|pair| str::from_utf8(&pair[1]).ok())
    }

    fn number(&self, name: &str) -> u64 {
        self.field(name).and_then(|text| text.parse().ok()).expect("the field is a number")
    }
}

/// Once every backlog has gone out.
pub fn check(world: &World) {
    let Value::Stream(entries) = &find(world, STREAM).value else { panic!("the stream is gone") };
    for name in SALES {
        let is_own =
            |event: &Event| event.field("sale").map(|sale| sale.trim_end_matches(AWAY)) == Some(name);
        let events: Vec<_> = entries.iter().map(Event).filter(is_own).collect();
        let mut rebuilt = rebuild(&events, name == VOUCHERS);
        for order in orders(sale(world, name)).iter().filter(|order| order.quantity != 0) {
            let id = str::from_utf8(order.id).expect("ids are text");
            assert_eq!(
                rebuilt.remove(id),
                Some((order.state.word(), order.quantity)),
                "the events of {id} in {name}"
            );
        }
        assert!(
            rebuilt.is_empty() || name == FORGETFUL,
            "{name} has lost orders that its stream has: {rebuilt:?}"
        );
        if name != FORGETFUL {
            check_turns(
                &events,
                (name == DRAWN).then(|| sale(world, name).revealed_seed()).flatten(),
                sale(world, name).commitment(),
            );
        }
    }
}

/// The state and quantity of each order.
fn rebuild<'a>(events: &[Event<'a>], has_codes: bool) -> BTreeMap<&'a str, (&'a str, u64)> {
    let (mut orders, mut owners) = (BTreeMap::<&str, (&str, u64)>::new(), Owners::default());
    for event in events {
        let (id, kind) = (event.field("order").expect("an order"), event.field("event").expect("a kind"));
        let before = orders.get(id).map(|(state, _)| *state);
        assert!(
            event.field("from").is_none_or(|from| Some(from) == before),
            "an event of {id} is from another state"
        );
        assert!(
            before != Some(kind) || event.field("sale").is_some_and(|sale| sale.starts_with(FORGETFUL)),
            "{id} was {kind} twice"
        );
        let state =
            if ["amended", "extended"].contains(&kind) { before.expect("an earlier event") } else { kind };
        owners.read(has_codes, id, state, event.field("units"));
        orders.insert(id, (state, event.number("quantity")));
    }
    orders
}

/// Nobody is served while an order ahead waits for no more units, since that one could have been served.
fn check_turns(events: &[Event], seed: Option<String>, commitment: Option<String>) {
    let bytes = |hex: &str| {
        (0..hex.len())
            .step_by(2)
            .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).expect("hex"))
            .collect::<Vec<_>>()
    };
    let seed = seed.as_deref().map(bytes);
    assert_eq!(
        seed.as_ref().map(|seed| Sha256::digest(seed).to_vec()),
        commitment.as_deref().map(bytes),
        "the draw's seed"
    );
    // The first to be served ends the entries, since the sale is never short of a first unit.
    let (mut queue, mut takes_entries) = (BTreeMap::new(), seed.is_some());
    for (arrival, event) in events.iter().enumerate() {
        let (id, kind, quantity) = (event.field("order"), event.field("event"), event.number("quantity"));
        let is_served = matches!(kind, Some("held" | "sold"));
        takes_entries &= !is_served;
        if kind == Some("queued") {
            let rank = seed.as_ref().filter(|_| takes_entries).map_or(vec![u8::MAX; 9], |seed| {
                Sha256::new().chain_update(seed).chain_update(event.field("buyer").unwrap_or("")).finalize()
                    [..8]
                    .to_vec()
            });
            queue.insert(id, ((rank, arrival), quantity));
        } else if let Some((place, _)) = queue.remove(&id).filter(|_| is_served) {
            let ahead = queue.iter().find(|(_, (other, units))| *other < place && *units <= quantity);
            assert!(ahead.is_none(), "{id:?} was served before {ahead:?}");
        }
    }
}
