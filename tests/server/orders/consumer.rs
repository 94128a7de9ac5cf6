//! A consumer that has only the stream knows every order, and the sale's totals.

use std::collections::{BTreeMap, BTreeSet};

use harness::{Client, Reply};

use crate::support::Pair;
use crate::support::random_shop::RandomShop;

const SALES: [&str; 2] = ["s", "t"];

#[derive(Default)]
struct Consumer {
    /// The state and quantity of each order.
    orders: BTreeMap<String, (String, i64)>,
    lost: i64,
    /// Each kind of event that has come, with the state before it.
    transitions: BTreeSet<String>,
}

impl Consumer {
    fn read(&mut self, entry: &Reply) {
        let fields: BTreeMap<_, _> =
            entry.items().chunks(2).map(|pair| (pair[0].text(), pair[1].text())).collect();
        let (event, quantity) = (fields["event"].as_str(), fields["quantity"].parse().unwrap());
        let (before, had) = self.orders.get(&fields["order"]).cloned().unwrap_or(("new".into(), quantity));

        let says_from = event == "amended" || ["queued", "expired"].contains(&before.as_str());
        assert_eq!(fields.get("from"), says_from.then_some(&before), "{entry}");
        let delta = if event == "amended" { fields["delta"].parse().unwrap() } else { 0 };
        assert_eq!(quantity, had + delta, "{entry}");
        if fields.contains_key("norestock") && before != "queued" {
            self.lost += if event == "amended" { -delta } else { quantity };
        }

        self.transitions.insert(format!("{before}>{event}"));
        let state = if ["amended", "extended"].contains(&event) { before } else { event.into() };
        self.orders.insert(fields["order"].clone(), (state, quantity));
    }

    fn units(&self, state: &str) -> i64 {
        self.orders.values().filter(|order| order.0 == state).map(|order| order.1).sum()
    }
}

fn random_write(shop: &mut RandomShop) -> String {
    let (key, buyer, order) = (shop.pick(&SALES), shop.buyer(), shop.order());
    let (quantity, hold) = (shop.random.u8(1..4), shop.pick(&["0", "1", "1", "600000", "600000"]));
    match shop.random.u8(..20) {
        0..5 => format!("SECKILL.DECR {key} {quantity} BUYER {buyer} ORDER {order} HOLD {hold} QUEUE"),
        5 => format!("SECKILL.BATCH {key} HOLD {hold} PURCHASES 2 1 {buyer} {order} d 2 {buyer} {order}+ d"),
        6 | 7 => format!("SECKILL.MDECR 2 s t {quantity} 2 BUYER {buyer} ORDER {order} HOLD {hold}"),
        8 => format!("SECKILL.{} 2 s t {order}", shop.pick(&["MCONFIRM", "MCONFIRM", "MCANCEL", "MREFUND"])),
        9 => format!("SECKILL.MAMEND 2 s t {order} 1 -1 edit"),
        _ => shop.change(key),
    }
}

/// Reads the stream and the sale at one instant, and compares them. Gives the transitions that it met.
fn audit(client: &mut Client, sale: &str) -> BTreeSet<String> {
    let (info, scan) = (format!("SECKILL.INFO {sale}"), format!("SECKILL.SCAN {sale} 0 COUNT 1000"));
    let books = client.pipeline(["MULTI", "XRANGE out - +", &info, &scan, "EXEC"]).remove(4);
    let (entries, info, orders) = (&books[0], &books[1], &books[2][1]);
    let mut consumer = Consumer::default();
    entries
        .items()
        .iter()
        .filter(|entry| entry[1].field("sale") == sale)
        .for_each(|entry| consumer.read(&entry[1]));

    // A cancelled order that was never placed has no units and no event.
    let placed = orders.items().iter().filter(|order| order.field("quantity").int() > 0);
    let describe = |order: &Reply| {
        (order.field("order").text(), (order.field("state").text(), order.field("quantity").int()))
    };
    assert_eq!(consumer.orders, placed.map(describe).collect());
    let [held, sold, queued, lost, stock, available, shortfall] =
        ["held", "sold", "queued", "lost", "stock", "available", "shortfall"]
            .map(|name| info.field(name).int());
    assert_eq!(["held", "sold", "queued"].map(|state| consumer.units(state)), [held, sold, queued], "{info}");
    assert_eq!(consumer.lost, lost, "{info}");
    assert!(stock == available + held + sold && available.min(shortfall) == 0, "{info}");
    consumer.transitions
}

#[test]
fn the_stream_alone_rebuilds_every_orders_state_and_quantity() {
    let mut pair = Pair::start();
    let mut client = pair.client();
    let mut transitions = BTreeSet::new();
    for seed in 0..8 {
        pair.play(
            "FLUSHALL ; SECKILL.CREATE s 9 LATE 600000 STREAM out ; SECKILL.CREATE t 9 LIMIT 40 STREAM out",
        );
        let mut shop = RandomShop::new(seed);
        for round in 0..60 {
            let writes: Vec<_> = (0..8).map(|_| random_write(&mut shop)).collect();
            let replies = client.pipeline(&writes);
            assert!(!replies.iter().any(Reply::is_error), "{writes:?} gave {replies:?}");
            // Half of the time, the events take the way through the backlog.
            match (seed % 2, round) {
                (1, 10) => pair.play("RENAME out away"),
                (1, 50) => pair.play("RENAME away out"),
                _ => pair.play("pass 1"),
            }
        }
        pair.play(
            "SECKILL.DECR s 999 ORDER hopeless QUEUE ; SECKILL.ALTER s END 1000000000000
             SECKILL.INFO s ; SECKILL.INFO t ..> [{queue 0 backlog 0} {backlog 0}]",
        );
        SALES.iter().for_each(|sale| transitions.extend(audit(&mut client, sale)));
        pair.primary.assert_replica_matches(&pair.replica);
    }
    let expected = "held>amended sold>amended held>extended expired>sold queued>held queued>sold \
        queued>cancelled \
                    queued>refunded queued>expired";
    assert!(
        expected.split_whitespace().all(|transition| transitions.contains(transition)),
        "{transitions:?}"
    );
}
