//! `SECKILL.IMPORT`.

use crate::support::{Pair, play, play_every_way};

#[test]
fn an_imported_order_is_an_order_like_any_other() {
    play_every_way(
        "SECKILL.IMPORT s o sold 2 ~> [NOTFOUND 0 0]
        SECKILL.CREATE s 10 LIMIT 3 STREAM events PAUSE
        SECKILL.IMPORT s o sold 2 BUYER ann ORDERED 3 DATA gift => [OK 8 0]
        SECKILL.IMPORT s o SOLD 2 BUYER ann DATA other => [OK 8 0]
        XLEN events => 0
        SECKILL.ORDER s o => {state sold buyer ann quantity 2 ordered 3 data gift}
        SECKILL.ALTER s RESUME
        SECKILL.DECR s 3 BUYER ann ORDER o => [OK 8 0]
        SECKILL.DECR s 2 BUYER ann ORDER p ~> [LIMIT 8 0]
        SECKILL.REFUND s o => [OK 2]",
    );
}

#[test]
fn an_order_only_moves_rightwards() {
    let states = ["held", "expired", "cancelled", "sold", "refunded"];
    let mut pair = Pair::start();
    for (from_rank, from) in states.into_iter().enumerate() {
        for (to_rank, to) in states.into_iter().enumerate() {
            let (status, state, quantity) =
                if to_rank < from_rank { ("STALE", from, 2) } else { ("OK", to, 3) };
            let available = if ["held", "sold"].contains(&state) { 10 - quantity } else { 10 };
            pair.play(&format!(
                "SECKILL.CREATE {from}-{to} 10
                SECKILL.IMPORT {from}-{to} o {from} 2 BUYER ann DEADLINE 2999-01-01T00:00:00Z
                SECKILL.IMPORT {from}-{to} o {to} 3 BUYER bob DEADLINE 2999-01-01T00:00:00Z => [CONFLICT _ 0]
                SECKILL.IMPORT {from}-{to} o {to} 3 BUYER ann DEADLINE 2999-01-01T00:00:00Z => [{status} {available} 0]
                SECKILL.ORDER {from}-{to} o => {{state {state} quantity {quantity} ordered 2}}"
            ));
        }
    }
}

#[test]
fn an_import_passes_the_stock_the_limit_and_the_queue_and_survives_a_reload() {
    play(
        "SECKILL.CREATE s 1 LIMIT 2
        SECKILL.DECR s 2 BUYER ann ORDER waiting QUEUE => [QUEUED 1 0]
        SECKILL.IMPORT s big sold 5 BUYER bob => [OK 0 4]
        SECKILL.IMPORT s waiting sold 2 BUYER ann => [OK 0 6]
        DEBUG RELOAD
        SECKILL.INFO s => {sold 7 available 0 shortfall 6 queue 0 queued 0}
        SECKILL.RESTOCK s 7 more => [OK 1 7]
        SECKILL.IMPORT s huge sold 9007199254740991 ~> ERR quantity",
    );
}

#[test]
fn an_imported_hold_takes_a_new_deadline_and_expires() {
    play(
        "SECKILL.CREATE s 5 STREAM events
        SECKILL.IMPORT s o held 2 DEADLINE 2999-01-01T00:00:00Z => [OK 3 0]
        clock 30 => $soon
        SECKILL.IMPORT s o held 2 DEADLINE $soon => [OK 3 0]
        SECKILL.ORDER s o ..> {state expired}
        XLEN events ..> 1",
    );
}

#[test]
fn a_row_replaces_a_cancel_that_came_before_its_purchase() {
    play(
        "SECKILL.CREATE s 5
        SECKILL.IMPORT s o cancelled 0 => [OK 5 0]
        SECKILL.DECR s ORDER o => [CANCELLED 5 0]
        SECKILL.IMPORT s o expired 2 BUYER ann ~> [STALE 5 0]
        SECKILL.IMPORT s o sold 2 BUYER ann => [OK 3 0]
        SECKILL.BUYER s ann => {sold 2}
        SECKILL.INFO s => {orders 1}",
    );
}

#[test]
fn a_wrong_row_is_an_error_that_names_the_cause() {
    play(
        "SECKILL.CREATE s 5
        SECKILL.IMPORT s o queued 1 ~> ERR queued
        SECKILL.IMPORT s o paid 1 ~> ERR state paid
        SECKILL.IMPORT s o held 1 ~> ERR DEADLINE
        SECKILL.IMPORT s o held 1 DEADLINE 1794326400 ~> ERR seconds
        SECKILL.IMPORT s o sold 0 ~> ERR quantity
        SECKILL.IMPORT s o sold 1 ORDERED 0 ~> ERR ORDERED
        SET counter 5
        SECKILL.IMPORT counter o sold 1 ~> WRONGTYPE",
    );
}
