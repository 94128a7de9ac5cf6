//! Queues for the shop's lock, works under it, and unlocks it or lets it run out.

use super::Actor;
use crate::history::{Micros, Tenure};
use crate::session::Answer;

/// Outlasts a failover, so that holders carry their locks through one.
const LEASE_MS: i64 = 5000;
/// For a holder that will never unlock.
const SHORT_LEASE_MS: i64 = 150;
/// The server counts leases in whole milliseconds of another clock.
const CLOCK_MARGIN_MS: i64 = 10;

pub fn work(actor: &mut Actor) {
    while !actor.is_closing_time() {
        actor.think();
        let abandons = actor.rng.u8(..8) == 0;
        let lease_ms = if abandons { SHORT_LEASE_MS } else { LEASE_MS };
        let Some(mut tenure) = acquire(actor, lease_ms) else { continue };
        if !abandons {
            hold(actor, &mut tenure);
            let unlock = actor.session.request(&format!("SECKILL.UNLOCK {} {}", tenure.lock, tenure.token));
            tenure.until = tenure.until.min(unlock.asked);
        }
        actor.history.tenures.push(tenure);
    }
}

fn acquire(actor: &mut Actor, lease_ms: i64) -> Option<Tenure> {
    let (lock, token) = (actor.shop.lock(), actor.unique("token"));
    let options = ["", "BLOCK 200", "BLOCK 200", "BLOCK 200 WATCHDOG 200"][actor.rng.usize(..4)];
    let grant = actor.session.request(&format!("SECKILL.LOCK {lock} {lease_ms} TOKEN {token} {options}"));
    (!grant.reply.is_nil()).then(|| Tenure {
        lock,
        token,
        fence: grant.reply[1].int(),
        from: grant.answered,
        until: earliest_end(&grant, lease_ms),
        denied: None,
    })
}

fn hold(actor: &mut Actor, tenure: &mut Tenure) {
    for _ in 0..actor.rng.u8(1..5) {
        actor.think();
        let still_holds =
            if actor.rng.u8(..4) == 0 { buy_under(actor, tenure) } else { renew(actor, tenure) };
        if !still_holds {
            tenure.denied = Some(actor.session.traffic.now());
            return;
        }
    }
}

fn renew(actor: &mut Actor, tenure: &mut Tenure) -> bool {
    let answer = actor.session.request(&format!("SECKILL.RENEW {} {} {LEASE_MS}", tenure.lock, tenure.token));
    let renewed = answer.reply.int() == 1;
    if renewed {
        tenure.until = earliest_end(&answer, LEASE_MS);
    }
    renewed
}

fn buy_under(actor: &mut Actor, tenure: &Tenure) -> bool {
    let sale = actor.any_sale();
    let mut order = actor.new_order(sale, 1, 0);
    actor.buy(&mut order, &format!("LOCK {} {}", tenure.lock, tenure.token));
    let is_owner = order.calls[0].status != "NOTOWNER";
    actor.history.orders.push(order);
    is_owner
}

/// The server cannot have started the lease before the request was sent.
fn earliest_end(answer: &Answer, lease_ms: i64) -> Micros {
    answer.last_sent + (lease_ms - CLOCK_MARGIN_MS) * 1000
}
