//! Queues for a lock, a share of one, or two at once. Works under it, and unlocks it or lets it run out.

use super::{Actor, command_on};
use crate::history::{CLOCK_MARGIN, Micros, Tenure};
use crate::session::Answer;
use crate::shop::PERMITS;

/// Outlasts a failover, so that holders carry their locks through one.
const LEASE_MS: i64 = 5000;
/// For a holder that will never unlock.
const SHORT_LEASE_MS: i64 = 150;
const KEEP_MS: i64 = 60;

/// Writes, reads, or takes both locks in either order.
pub fn use_locks(actor: &mut Actor) {
    let [a, b] = actor.shop.locks();
    let (both, reversed) = ([a.clone(), b.clone()], [b, a]);
    let (write, read) = ((&both[..1], None), (&both[..1], Some(0)));
    work(
        actor,
        &[
            write,
            write,
            read,
            read,
            read,
            (&both[1..], None),
            (&both, None),
            (&reversed, None),
            (&both, Some(0)),
        ],
    );
}

pub fn use_semaphore(actor: &mut Actor) {
    work(actor, &[(&[actor.shop.semaphore()], Some(PERMITS))]);
}

/// Each wish is some keys, and the `max` of `SHARED`.
fn work(actor: &mut Actor, wishes: &[(&[String], Option<usize>)]) {
    while !actor.is_closing_time() {
        actor.think();
        let ((locks, shared), abandons) = (actor.pick(wishes), actor.one_in(8));
        let (locks, token) = (locks.to_vec(), actor.unique("token"));
        let mut tenure =
            Tenure { locks, token, shared, fence: 0, from: 0, until: 0, denied: None, released: None };
        let lease_ms = if abandons { SHORT_LEASE_MS } else { LEASE_MS };
        let grant = acquire(actor, &tenure, lease_ms);
        if !grant.reply.is_nil() {
            (tenure.fence, tenure.from) = (grant.reply[1].int(), grant.answered);
            tenure.until = earliest_end(grant.last_sent, lease_ms);
            if !abandons {
                hold(actor, &mut tenure);
                let lease_end = tenure.until;
                release(actor, &mut tenure, lease_end);
            }
        } else if tenure.locks.len() > 1 {
            // Shows whether the refused request took some of its keys after all.
            release(actor, &mut tenure, earliest_end(grant.asked, lease_ms));
        }
        actor.history.tenures.push(tenure);
    }
}

fn acquire(actor: &mut Actor, tenure: &Tenure, lease_ms: i64) -> Answer {
    let shared = tenure.shared.map_or_else(String::new, |max| format!("SHARED {max}"));
    let options = actor.pick(&["", "BLOCK 200", "BLOCK 200", "BLOCK 200 WATCHDOG 200"]);
    let lock = command_on(&tenure.locks, "LOCK");
    actor.session.request(&format!("{lock} {lease_ms} TOKEN {} {shared} {options}", tenure.token))
}

fn hold(actor: &mut Actor, tenure: &mut Tenure) {
    for _ in 0..actor.rng.u8(1..5) {
        actor.think();
        let still_holds = if actor.one_in(6) { buy_under(actor, tenure) } else { renew(actor, tenure) };
        if !still_holds {
            tenure.denied = Some(actor.session.traffic.now());
            return;
        }
    }
}

fn renew(actor: &mut Actor, tenure: &mut Tenure) -> bool {
    let renew = command_on(&tenure.locks, "RENEW");
    let answer = actor.session.request(&format!("{renew} {} {LEASE_MS}", tenure.token));
    let renewed = answer.reply.int() == 1;
    if renewed {
        tenure.until = earliest_end(answer.last_sent, LEASE_MS);
    }
    renewed
}

fn buy_under(actor: &mut Actor, tenure: &Tenure) -> bool {
    let (sale, lock) = (actor.pick(&actor.shop.sales()), actor.pick(&tenure.locks));
    let order = actor.new_order(&[sale]);
    actor.buy(order, &format!("LOCK {lock} {}", tenure.token)).status != "NOTOWNER"
}

fn release(actor: &mut Actor, tenure: &mut Tenure, lease_end: Micros) {
    let keeps = tenure.shared.is_none() && actor.one_in(8);
    let keep = if keeps { format!("KEEP {KEEP_MS}") } else { String::new() };
    let answer =
        actor.session.request(&format!("{} {} {keep}", command_on(&tenure.locks, "UNLOCK"), tenure.token));
    let released = answer.reply.int() as usize;
    tenure.released = (answer.answered < lease_end).then_some(released);
    let is_kept = keeps && released == tenure.locks.len();
    tenure.until = tenure.until.min(if is_kept { earliest_end(answer.asked, KEEP_MS) } else { answer.asked });
}

/// The server cannot have started a lease before the request was sent.
fn earliest_end(sent: Micros, lease_ms: i64) -> Micros {
    sent + lease_ms * 1000 - CLOCK_MARGIN
}
