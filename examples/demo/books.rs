//! Three records of one sale, which must agree: the buyers' own, the sale's and the stream's.

use harness::Client;

use crate::UNITS;

/// The units that the replies gave one buyer.
#[derive(Default)]
pub struct Tally {
    pub held: i64,
    pub paid: i64,
}

/// Units held at some time, sold and expired.
type Totals = [i64; 3];

pub fn check(shop: &mut Client, tallies: &[Tally]) -> Result<(), String> {
    let records = [("buyers", by_buyers(tallies)), ("sale", by_orders(shop)), ("stream", by_events(shop))];
    println!("\n   {:<18}{:>6}{:>6}{:>9}", "according to", "holds", "sold", "expired");
    for (witness, [holds, sold, expired]) in records {
        println!("   the {witness:<14}{holds:>6}{sold:>6}{expired:>9}");
    }
    let sale = shop.call("SECKILL.INFO sale");
    let [stock, available, held, sold] =
        ["stock", "available", "held", "sold"].map(|name| sale.field(name).int());
    let sum = format!("stock {stock} = available {available} + held {held} + sold {sold}");

    if records.iter().any(|(_, totals)| *totals != records[0].1) {
        Err("the buyers, the sale and the stream disagree".into())
    } else if [stock, available, held, sold, records[0].1[1]] != [UNITS, 0, 0, UNITS, UNITS] {
        Err(format!("all {UNITS} units should be sold, but the sale says {sum}"))
    } else if tallies.iter().any(|tally| tally.paid > 1) {
        Err("a buyer bought past the limit".into())
    } else {
        println!("\n   The books balance: {sum}.");
        Ok(())
    }
}

fn by_buyers(tallies: &[Tally]) -> Totals {
    let (held, paid) =
        tallies.iter().fold((0, 0), |(held, paid), tally| (held + tally.held, paid + tally.paid));
    [held, paid, held - paid]
}

fn by_orders(shop: &mut Client) -> Totals {
    let (mut states, mut cursor) = (Vec::new(), "0".to_owned());
    loop {
        let page = shop.call(format!("SECKILL.SCAN sale {cursor} COUNT 100"));
        states.extend(page[1].items().iter().map(|order| order.field("state").text()));
        cursor = page[0].text();
        if cursor == "0" {
            return [states.len() as i64, count(&states, "sold"), count(&states, "expired")];
        }
    }
}

fn by_events(shop: &mut Client) -> Totals {
    let entries = shop.call("XRANGE events - +");
    let events: Vec<_> = entries.items().iter().map(|entry| entry[1].field("event").text()).collect();
    ["held", "sold", "expired"].map(|event| count(&events, event))
}

fn count(words: &[String], wanted: &str) -> i64 {
    words.iter().filter(|word| *word == wanted).count() as i64
}
