//! Buys single items, batches and carts, seats and codes, or queues for tickets. Then pays, edits,
//! cancels, asks for a refund or walks away. It also comes back to recent orders, which is where late payments and
//! resends come from.

use super::Actor;
use crate::history::{Order, Verb, Wish};
use crate::shop::Kind;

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
    if order.sales.len() == 1 && order.wish == Wish::Any && actor.one_in(5) {
        let count = actor.rng.usize(1..=4);
        return actor.buy_batch(&order, count, regular);
    }
    let (index, is_hold) = (actor.history.orders.len(), order.hold_ms > 0);
    if actor.buy(order, "").status != "OK" {
        return;
    }
    if Kind::of(&actor.history.orders[index].sales[0]) == Kind::Seats && actor.one_in(2) {
        swap_a_seat(actor, index);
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
    let (seats, codes) = ([actor.shop.seats()], [actor.shop.codes()]);
    let sales = actor.pick(&[&cart[..1], &cart[1..], &cart, &tickets, &seats, &codes]);
    let quantity = actor.pick(&[1, 1, 2, 2, 3]);
    let wish = if Kind::of(&sales[0]) == Kind::Seats { choose_seats(actor, quantity) } else { Wish::Any };
    let (order, is_ticket) = (actor.new_order(sales), sales == tickets);
    Order {
        buyer: regular(actor),
        quantity,
        wish,
        hold_ms: actor.pick(if is_ticket { &TICKET_HOLDS_MS } else { &HOLDS_MS }),
        // The others try to get past the queue.
        may_queue: is_ticket && !actor.one_in(4),
        data: actor.one_in(2).then(|| format!("data-of-{}", order.id)),
        ..order
    }
}

fn choose_seats(actor: &mut Actor, quantity: i64) -> Wish {
    let known = seats_seen_lately(actor);
    match actor.rng.u8(..3) {
        0 if known.len() >= quantity as usize => Wish::Pick(known[..quantity as usize].into()),
        1 => Wish::Together,
        _ => Wish::Any,
    }
}

fn swap_a_seat(actor: &mut Actor, index: usize) {
    let known = seats_seen_lately(actor);
    let order = &mut actor.history.orders[index];
    let own = &order.calls[0].names;
    if let Some((dropped, picked)) = own.first().zip(known.iter().find(|seat| !own.contains(seat))) {
        order.swap = Some([dropped.clone(), picked.clone()]);
        let id = order.calls.len();
        actor.follow_up(index, Verb::Amend { id, delta: 0, norestock: false });
    }
}

/// Shuffled. They surely exist, and some are free again, since they were held and not paid for.
fn seats_seen_lately(actor: &mut Actor) -> Vec<String> {
    if actor.session.traffic.may_undo_writes {
        return Vec::new();
    }
    let is_short_hold =
        |order: &&Order| Kind::of(&order.sales[0]) == Kind::Seats && (1..1000).contains(&order.hold_ms);
    let orders = actor.history.orders.iter().rev().take(60).filter(is_short_hold);
    let mut seats: Vec<_> = orders.flat_map(|order| order.calls[0].names.clone()).collect();
    seats.sort();
    seats.dedup();
    actor.rng.shuffle(&mut seats);
    seats
}

/// All clients draw on the same few buyers at a time, who therefore meet their limit.
fn regular(actor: &mut Actor) -> String {
    format!("buyer-{}-{}", actor.session.traffic.now() / 500_000, actor.rng.u8(..3))
}
