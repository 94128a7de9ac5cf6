//! Runs one short raffle after another, so that some draw, and some end of a queue, falls into every fault.

use super::Actor;
use crate::books::text;
use crate::history::{Order, Raffle};
use crate::shop::{BUYER_LIMIT, RAFFLE_STOCK};

const HOUR_MS: i64 = 3_600_000;
const ENTRANTS: u8 = 8;

pub fn work(actor: &mut Actor) {
    while !actor.is_closing_time() {
        let sale = announce(actor);
        let earlier = actor.history.orders.len();
        for _ in 0..3 {
            actor.think();
            enter(actor, &sale);
        }
        let start = actor.session.traffic.unix_ms() + actor.rng.i64(20..400);
        let end = start + actor.rng.i64(100..700);
        // This fails if the raffle is gone, which is for the auditor to report.
        actor.session.request_that_may_fail(&format!("SECKILL.ALTER {sale} START {start} END {end}"));
        while actor.session.traffic.unix_ms() < end {
            actor.session.traffic.pause(actor.rng.u64(20..100));
            if actor.one_in(3) {
                enter(actor, &sale);
            } else {
                actor.revisit(actor.history.orders.len() - earlier);
            }
        }
    }
    actor.resend_everything();
}

/// The start is far off at first, since a fault can delay the command and a draw needs one in the future.
fn announce(actor: &mut Actor) -> String {
    let name = actor.unique("raffle");
    let (sale, stream) = (actor.shop.key(&name), actor.shop.stream());
    let start = actor.session.traffic.unix_ms() + HOUR_MS;
    let create = format!(
        "SECKILL.CREATE {sale} {RAFFLE_STOCK} LIMIT {BUYER_LIMIT} START {start} DRAW STREAM {stream}"
    );
    actor.session.request(&create);
    let info = actor.session.request(&format!("SECKILL.INFO {sale}")).reply;
    let (commitment, seed) = (text(&info, "commitment"), text(&info, "seed"));
    actor.history.raffles.push(Raffle { sale: sale.clone(), commitment, seed });
    sale
}

fn enter(actor: &mut Actor, sale: &str) {
    let entrant = |actor: &mut Actor| format!("entrant-{}", actor.rng.u8(..ENTRANTS));
    let order = actor.new_order(&[sale.to_owned()]);
    let order =
        Order { buyer: entrant(actor), hold_ms: actor.pick(&[0, 100, 200]), may_queue: true, ..order };
    if actor.one_in(3) {
        actor.buy(order, "");
    } else {
        actor.buy_batch(&order, 4, entrant);
    }
}
