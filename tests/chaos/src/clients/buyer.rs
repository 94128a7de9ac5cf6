//! Buys single items, batches and carts, or queues for tickets. Then pays, edits, cancels, asks for a refund or
//! walks away. It also comes back to recent orders, which is where late payments and resends come from.

use super::Actor;
use crate::history::{Order, Verb};

/// None, one that mostly runs out during a fault, and one that outlasts a failover.
const HOLDS_MS: [i64; 5] = [0, 100, 200, 4000, 4000];
/// Short, since at closing time the whole queue runs through them one after another.
const TICKET_HOLDS_MS: [i64; 3] = [0, 100, 400];

pub fn work(actor: &mut Actor) {
    while !actor.is_closing_time() {
        actor.think();
        if actor.one_in(3) { actor.revisit(30) } else { go_shopping(actor) }
    }
    actor.resend_everything();
}

/// Ends the sale with nothing left, so that a single unit that came back wrongly is an oversold one.
pub fn buy_what_is_left(actor: &mut Actor) {
    for sale in actor.shop.sales().chunks(1) {
        let mut more = true;
        while more {
            let order = actor.new_order(sale);
            more = actor.buy(order, "").succeeded();
        }
    }
}

fn go_shopping(actor: &mut Actor) {
    let order = choose_order(actor);
    if order.sales.len() == 1 && actor.one_in(5) {
        let count = actor.rng.usize(1..=4);
        return actor.buy_batch(&order, count, regular);
    }
    let (index, is_hold) = (actor.history.orders.len(), order.hold_ms > 0);
    if actor.buy(order, "").status != "OK" {
        return;
    }
    let (amend, refund) = (actor.amendment(index), actor.refund(index));
    let after_a_hold: [&[Verb]; 10] = [
        &[Verb::Confirm],
        &[Verb::Extend, Verb::Confirm],
        &[amend, Verb::Confirm],
        &[Verb::Confirm, amend],
        &[Verb::Confirm, Verb::Cancel],
        &[Verb::Confirm, refund],
        &[Verb::Cancel, Verb::Confirm],
        &[amend],
        &[],
        &[],
    ];
    let after_a_sale: [&[Verb]; 4] = [&[], &[], &[refund], &[amend, refund]];
    for &verb in actor.pick(if is_hold { &after_a_hold } else { &after_a_sale }) {
        actor.think();
        actor.follow_up(index, verb);
    }
}

fn choose_order(actor: &mut Actor) -> Order {
    let (cart, tickets) = (actor.shop.cart(), [actor.shop.tickets()]);
    let sales = actor.pick(&[&cart[..1], &cart[1..], &cart, &tickets]);
    let (order, is_ticket) = (actor.new_order(sales), sales == tickets);
    Order {
        buyer: regular(actor),
        quantity: actor.pick(&[1, 1, 2, 2, 3]),
        hold_ms: actor.pick(if is_ticket { &TICKET_HOLDS_MS } else { &HOLDS_MS }),
        // The others try to get past the queue.
        may_queue: is_ticket && !actor.one_in(4),
        data: actor.one_in(2).then(|| format!("data-of-{}", order.id)),
        ..order
    }
}

/// All clients draw on the same few buyers at a time, who therefore meet their limit.
fn regular(actor: &mut Actor) -> String {
    format!("buyer-{}-{}", actor.session.traffic.now() / 500_000, actor.rng.u8(..3))
}
