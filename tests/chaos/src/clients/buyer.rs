//! Buys single items and carts, then pays, cancels, asks for a refund or walks away. Also resends old orders.

use super::{Actor, record};
use crate::history::{Order, Verb};

/// One hold that mostly runs out during a fault, and one that outlasts a failover.
const HOLDS_MS: [i64; 2] = [200, 4000];

/// What follows a hold. Repeats are weights.
const AFTER_A_HOLD: [&[Verb]; 8] = [
    &[Verb::Confirm],
    &[Verb::Confirm],
    &[Verb::Extend, Verb::Confirm],
    &[Verb::Confirm, Verb::Cancel],
    &[Verb::Confirm, Verb::Refund],
    &[Verb::Cancel],
    &[Verb::Cancel, Verb::Confirm],
    &[],
];
const AFTER_A_SALE: [&[Verb]; 3] = [&[], &[], &[Verb::Refund]];

pub fn work(actor: &mut Actor) {
    while !actor.is_closing_time() {
        actor.think();
        let taken = actor.history.orders.len();
        if taken > 0 && actor.rng.u8(..5) == 0 {
            let recent = actor.rng.usize(taken.saturating_sub(20)..taken);
            resend(actor, recent);
        } else {
            go_shopping(actor);
        }
    }
    for index in 0..actor.history.orders.len() {
        resend(actor, index);
    }
}

/// Ends the sale with nothing left, so that a single unit that came back wrongly is an oversold one.
pub fn buy_what_is_left(actor: &mut Actor) {
    for sale in actor.shop.sales() {
        let mut more = true;
        while more {
            let mut order = actor.new_order(sale.clone(), 1, 0);
            more = actor.buy(&mut order, "");
            actor.history.orders.push(order);
        }
    }
}

fn go_shopping(actor: &mut Actor) {
    let hold_ms = if actor.rng.u8(..4) == 0 { 0 } else { HOLDS_MS[actor.rng.usize(..2)] };
    let (sale, quantity) = (actor.any_sale(), actor.rng.i64(1..=3));
    let mut order = actor.new_order(sale, quantity, hold_ms);
    // All clients draw on the same few buyers at a time, who therefore meet their limit.
    order.buyer = format!("buyer-{}-{}", actor.session.traffic.now() / 500_000, actor.rng.u8(..3));
    let lines = if actor.rng.u8(..5) == 0 {
        buy_cart(actor, &order)
    } else {
        actor.buy(&mut order, "");
        vec![order]
    };
    let sequels = if hold_ms == 0 { &AFTER_A_SALE[..] } else { &AFTER_A_HOLD[..] };
    let sequel = sequels[actor.rng.usize(..sequels.len())];
    for mut line in lines {
        if line.acknowledged(Verb::Buy).is_some() {
            sequel.iter().for_each(|&verb| settle(actor, &mut line, verb));
        }
        actor.history.orders.push(line);
    }
}

fn buy_cart(actor: &mut Actor, order: &Order) -> Vec<Order> {
    let Order { id, buyer, quantity, hold_ms, .. } = order;
    let sales = actor.shop.sales();
    let answer = actor.session.request(&format!(
        "SECKILL.MDECR 2 {} {quantity} {quantity} BUYER {buyer} ORDER {id} HOLD {hold_ms}",
        sales.join(" ")
    ));
    let mut lines = sales.map(|sale| Order { sale, ..order.clone() });
    for line in &mut lines {
        record(line, Verb::Buy, &answer);
    }
    lines.into()
}

fn settle(actor: &mut Actor, order: &mut Order, verb: Verb) {
    actor.think();
    let extension = if verb == Verb::Extend { "500" } else { "" };
    let answer = actor.session.request(&format!("SECKILL.{verb:?} {} {} {extension}", order.sale, order.id));
    record(order, verb, &answer);
}

fn resend(actor: &mut Actor, index: usize) {
    let mut order = actor.history.orders[index].clone();
    if order.acknowledged(Verb::Buy).is_some() {
        actor.buy(&mut order, "");
        actor.history.orders[index] = order;
    }
}
