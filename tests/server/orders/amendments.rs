//! `AMEND` and `MAMEND`.

use crate::support::{play, play_every_way};

#[test]
fn a_held_order_grows_and_shrinks_and_keeps_its_deadline() {
    play_every_way(
        "SECKILL.CREATE s 9 STREAM out ; SECKILL.DECR s 3 BUYER b ORDER o HOLD 600000
         SECKILL.ORDER s o => {quantity 3 ordered 3 created $created deadline $deadline}
         SECKILL.AMEND s o 4 more => [OK 7 4]
         SECKILL.INFO s => {stock 9 available 2 held 7}
         SECKILL.AMEND s o -5 fewer => [OK 2 5]
         SECKILL.BUYER s b => {held 2 sold 0}
         replica: SECKILL.ORDER s o => {state held quantity 2 ordered 3 created $created deadline $deadline}
         SECKILL.CONFIRM s o => [OK 2]
         SECKILL.INFO s => {stock 9 available 7 held 0 sold 2}
         XRANGE out - + => [[_ {event held}] \
             [_ {event amended order o buyer b quantity '7' delta '4' id more from held}] \
             [_ {event amended quantity '2' delta '-5' id fewer from held}] \
             [_ [event sold sale s order o buyer b quantity '2' at _]]]",
    );
}

#[test]
fn a_partial_refund_and_then_a_full_one_do_not_inflate_the_stock() {
    play_every_way(
        "SECKILL.CREATE s 3 LIMIT 3 STREAM out ; SECKILL.DECR s 3 BUYER b ORDER o DATA d
         SECKILL.AMEND s o -1 returned => [OK 2 1]
         SECKILL.BUYER s b => {sold 2}
         XREVRANGE out + - COUNT 1 => [[_ [event amended sale s order o buyer b quantity '2' at _ \
             data d delta '-1' id returned from sold]]]
         SECKILL.REFUND s o => [OK 2]
         SECKILL.INFO s => {stock 3 available 3 sold 0}
         SECKILL.DECR s 3 BUYER b => [OK 0 3]",
    );
}

#[test]
fn an_id_counts_once_for_its_own_order() {
    play_every_way(
        "SECKILL.CREATE s 20 STREAM out ; SECKILL.RESTOCK s 1 a
         SECKILL.DECR s 5 ORDER o HOLD 600000 ; SECKILL.DECR s 5 ORDER p HOLD 600000
         SECKILL.AMEND s o -1 a => [OK 4 1]
         SECKILL.AMEND s p -2 a NORESTOCK => [OK 3 2]
         SECKILL.AMEND s o -1 b => [OK 3 1]
         DEBUG DIGEST => $digest
         SECKILL.AMEND s o -1 a => [OK 3 0]
         SECKILL.AMEND s p -2 a NORESTOCK => [OK 3 0]
         DEBUG DIGEST => $digest
         SECKILL.AMEND s o 1 a ~> [CONFLICT 3 0]
         SECKILL.AMEND s o -9 a ~> [CONFLICT 3 0]
         SECKILL.AMEND s o -1 a NORESTOCK ~> [CONFLICT 3 0]
         SECKILL.AMEND s p -2 a ~> [CONFLICT 3 0]
         SECKILL.CANCEL s o => [OK 3]
         SECKILL.AMEND s o -1 a => [OK 0 0]
         SECKILL.AMEND s o -2 a ~> [CONFLICT 0 0]",
    );
}

#[test]
fn the_first_status_that_applies_is_the_answer() {
    play_every_way(
        "SECKILL.AMEND s o 1 a ~> [NOTFOUND 0 0]
         SECKILL.CREATE s 7 ; SECKILL.DECR s BUYER c ORDER expired HOLD 1
         SECKILL.ORDER s expired ..> {state expired}
         SECKILL.DECR s ORDER refunded ; SECKILL.REFUND s refunded ; SECKILL.CANCEL s cancelled
         SECKILL.DECR s 2 BUYER b ORDER sold ; SECKILL.DECR s 3 BUYER b ORDER held HOLD 600000
         SECKILL.DECR s 99 ORDER queued QUEUE ; SECKILL.ALTER s LIMIT 6 PAUSE START 4102444800000

         // Every later reason applies to each of these too.
         SECKILL.AMEND s unknown -9 a ~> [NOTFOUND 0 0]
         SECKILL.AMEND s cancelled -9 a ~> [CANCELLED 0 0]
         SECKILL.AMEND s expired -9 a ~> [EXPIRED 0 0]
         SECKILL.AMEND s refunded 9 a ~> [REFUNDED 0 0]
         SECKILL.AMEND s queued -100 a ~> [QUEUED 0 0]
         SECKILL.AMEND s held -4 a ~> [EXCEEDED 3 0]
         SECKILL.AMEND s sold -3 a ~> [EXCEEDED 2 0]
         SECKILL.AMEND s sold 3 a ~> [SOLD 2 0]
         SECKILL.AMEND s held 3 a ~> [NOTSTARTED 3 0]
         SECKILL.ALTER s START 0 END 1000000000000
         SECKILL.AMEND s held 3 a ~> [ENDED 3 0]
         SECKILL.ALTER s END 0
         SECKILL.AMEND s held 3 a ~> [PAUSED 3 0]
         SECKILL.ALTER s RESUME
         SECKILL.AMEND s held 3 a ~> [LIMIT 3 0]
         SECKILL.ALTER s LIMIT 8
         SECKILL.AMEND s held 3 a ~> [SOLDOUT 3 0]

         // No refusal was remembered, and nothing stops units from coming back.
         SECKILL.AMEND s held 2 a => [OK 5 2]
         SECKILL.ALTER s PAUSE END 1000000000000 LIMIT 1
         SECKILL.AMEND s held -1 b => [OK 4 1]
         SECKILL.AMEND s sold -1 b => [OK 1 1]",
    );
}

#[test]
fn giving_back_every_unit_ends_the_order() {
    play_every_way(
        "SECKILL.CREATE s 9 STREAM out ; SECKILL.DECR s 3 ORDER held HOLD 600000 ; SECKILL.DECR s 3 ORDER sold
         SECKILL.AMEND s held -1 a ; XTRIM out MAXLEN 0
         SECKILL.AMEND s held -2 b => [OK 0 2]
         SECKILL.AMEND s sold -3 b => [OK 0 3]
         SECKILL.AMEND s held -2 b => [OK 0 0]
         SECKILL.AMEND s sold -3 b => [OK 0 0]
         SECKILL.ORDER s held => {state cancelled quantity 2 ordered 3 deadline nil}
         SECKILL.ORDER s sold => {state refunded quantity 3 ordered 3}
         SECKILL.INFO s => {available 9 held 0 sold 0}
         XRANGE out - + => [[_ {event cancelled quantity '2'}] [_ {event refunded quantity '3'}]]",
    );
}

#[test]
fn a_repeated_purchase_is_compared_with_what_was_first_ordered() {
    play_every_way(
        "SECKILL.CREATE s 9 ; SECKILL.DECR s 3 ORDER o ; SECKILL.AMEND s o -1 a
         SECKILL.DECR s 3 ORDER o => [OK 7 0]
         SECKILL.MDECR 1 s 3 ORDER o => [OK nil 0]
         SECKILL.DECR s 2 ORDER o ~> [CONFLICT 7 0]
         SECKILL.BATCH s PURCHASES 2  3 '' o ''  2 '' o '' => [[OK 7 0] [CONFLICT 7 0]]",
    );
}

#[test]
fn an_amended_hold_expires_with_the_units_that_it_has_then() {
    play(
        "SECKILL.CREATE s 9 LIMIT 5 STREAM out
         MULTI ; SECKILL.DECR s 2 BUYER b ORDER o HOLD 500 ; SECKILL.AMEND s o 3 a ; EXEC \
             => [_ _ _ [_ [OK 5 3]]]
         SECKILL.INFO s ..> {available 9 held 0}
         XREVRANGE out + - COUNT 1 => [[_ {event expired quantity '5'}]]
         SECKILL.DECR s 5 BUYER b ORDER p HOLD 1 ; DEBUG SLEEP 0.005 ; SECKILL.AMEND s p -1 a \
             => [[OK 4 5] _ [EXPIRED 0 0]]",
    );
}

#[test]
fn an_order_takes_1024_amendments_which_do_not_use_up_its_refunds() {
    play(
        "SECKILL.CREATE s 9999 ; SECKILL.DECR s 2000 ORDER o HOLD 600000 ; SECKILL.DECR s 2 ORDER p
         times 1024 SECKILL.AMEND s o -1 a# => [OK 976 1]
         DEBUG RELOAD
         SECKILL.AMEND s o -1 more ~> ERR 1024
         SECKILL.MAMEND 1 s o -1 more ~> ERR 1024
         times 1024 SECKILL.AMEND s o -1 a# => [OK 976 0]
         SECKILL.AMEND s p -1 a1 => [OK 1 1]
         SECKILL.CONFIRM s o ; SECKILL.AMEND s o -1 refund => [[OK 976] [OK 975 1]]
         DEBUG RELOAD
         SECKILL.REFUND s o => [OK 975]",
    );
}

#[test]
fn retain_forgets_ids_with_their_order_and_no_sooner() {
    play(
        "SECKILL.CREATE s 20 RETAIN 1 ; SECKILL.DECR s 5 ORDER o HOLD 600000 ; SECKILL.AMEND s o -1 a
         SECKILL.DECR s ORDER later
         SECKILL.ORDER s later ..> nil
         SECKILL.AMEND s o -1 a => [OK 4 0]
         SECKILL.CONFIRM s o
         SECKILL.ORDER s o ..> nil
         SECKILL.AMEND s o -1 a ~> [NOTFOUND 0 0]
         SECKILL.DECR s 7 ORDER o HOLD 600000 => [OK 8 7]
         SECKILL.AMEND s o -2 a => [OK 5 2]
         SECKILL.ORDER s o => {ordered 7}",
    );
}

#[test]
fn a_cart_is_amended_on_every_line_or_on_none() {
    play_every_way(
        "SECKILL.CREATE s 5 STREAM out ; SECKILL.CREATE t 5 STREAM out ; \
             SECKILL.MDECR 2 s t 2 2 ORDER o HOLD 600000
         SECKILL.MAMEND 2 s t o -1 4 a ~> [SOLDOUT t 0]
         SECKILL.MAMEND 2 s t o 4 -3 a ~> [SOLDOUT s 0]
         SECKILL.MAMEND 3 s t missing o 1 -3 1 a ~> [EXCEEDED t 0]
         SECKILL.MAMEND 2 s missing o 1 1 a ~> [NOTFOUND missing 0]
         SECKILL.MAMEND 2 s t o -1 3 a => [OK nil 4]
         SECKILL.MAMEND 2 t s o 3 -1 a => [OK nil 0]
         SECKILL.MAMEND 2 s t o -1 2 a ~> [CONFLICT t 0]
         SECKILL.MAMEND 2 s t o -1 -1 b NORESTOCK => [OK nil 2]
         SECKILL.ORDER s o ; SECKILL.ORDER t o => [{state cancelled quantity 1} {state held quantity 4}]
         SECKILL.INFO s ; SECKILL.INFO t => [{available 4 lost 1} {available 0 lost 1}]
         XLEN out => 6
         SECKILL.MAMEND 2 s t o -1 a ~> ERR
         SECKILL.MAMEND 2 s s o 1 1 c ~> ERR twice
         SECKILL.MAMEND 2 s t o -1 1 c NORESTOCK ~> ERR NORESTOCK",
    );
}

#[test]
fn an_id_that_only_some_lines_have_is_a_conflict_before_any_other_refusal() {
    play_every_way(
        "SECKILL.CREATE s 9 ; SECKILL.CREATE t 9 ; SECKILL.CREATE u 9 ; SECKILL.MDECR 3 s t u 3 3 3 ORDER o
         SECKILL.MAMEND 2 t u o -1 -1 a => [OK nil 2]
         SECKILL.MAMEND 3 s t u o -1 -1 -1 a ~> [CONFLICT t 0]
         SECKILL.MAMEND 3 s u t o -9 -1 -1 a ~> [CONFLICT u 0]
         SECKILL.MAMEND 2 missing u o -1 -1 a ~> [CONFLICT u 0]",
    );
}
