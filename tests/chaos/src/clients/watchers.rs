//! Two clients that only watch: what the stream shows, and whether the shop sells.

use super::Actor;
use crate::books::event;
use crate::history::Till;

/// Reads each event as soon as it is in the stream, as a worker that fills a database does.
pub fn read_events(actor: &mut Actor) {
    let mut last_id = "0".to_owned();
    while !actor.is_closing_time() {
        actor.think();
        let entries = actor.session.request(&format!("XRANGE {} ({last_id} +", actor.shop.stream())).reply;
        for entry in entries.items() {
            last_id = entry[0].text();
            actor.history.seen.push((entry[1].field("sale").text(), event(&entry[1], actor.session.traffic)));
        }
    }
}

/// Buys from a counter that never runs out, so a gap between two of its purchases is a pause in selling.
pub fn keep_buying(actor: &mut Actor) {
    let mut till = Till { counter: actor.shop.counter(), ..Till::default() };
    while !actor.is_closing_time() {
        actor.think();
        actor.session.habits.syncs = actor.rng.bool();
        let answer = actor.session.request(&format!("SECKILL.DECR {}", till.counter));
        assert_eq!(answer.reply[0], "OK", "{}", till.counter);
        actor.session.traffic.count_sale(actor.number);
        till.sales.push((answer.answered, answer.reply[1].int()));
    }
    actor.history.tills.push(till);
}
