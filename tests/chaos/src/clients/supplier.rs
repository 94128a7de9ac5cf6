//! Adds stock a little more slowly than it sells, so that the sales are always about to sell out.

use super::Actor;
use crate::history::Restock;
use crate::session::Answer;

pub fn work(actor: &mut Actor) {
    while !actor.is_closing_time() {
        actor.session.traffic.pause(actor.rng.u64(30..90));
        let (sale, id, units) = (actor.any_sale(), actor.unique("delivery"), actor.rng.i64(1..=2));
        let mut restock = Restock { sale, id, units, asked: 0, added_again: false };
        restock.asked = send(actor, &restock).asked;
        actor.history.restocks.push(restock);
    }
    let mut restocks = std::mem::take(&mut actor.history.restocks);
    for restock in &mut restocks {
        restock.added_again = send(actor, restock).reply[2].int() > 0;
    }
    actor.history.restocks = restocks;
}

fn send(actor: &mut Actor, Restock { sale, id, units, .. }: &Restock) -> Answer {
    let answer = actor.session.request(&format!("SECKILL.RESTOCK {sale} {units} {id}"));
    assert_eq!(answer.reply[0], "OK", "restock {id} of {sale}");
    answer
}
