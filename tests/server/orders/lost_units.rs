//! `NORESTOCK`.

use crate::support::play_every_way;

#[test]
fn lost_units_leave_the_order_and_the_limit_but_do_not_go_on_sale() {
    play_every_way(
        "SECKILL.CREATE s 9 LIMIT 4 STREAM out ; SECKILL.DECR s 4 BUYER b ORDER o
         SECKILL.AMEND s o -1 broken NORESTOCK => [OK 3 1]
         SECKILL.INFO s => {stock 8 available 5 sold 3 lost 1}
         SECKILL.REFUND s o NORESTOCK => [OK 3]
         SECKILL.REFUND s o NORESTOCK => [OK 0]
         SECKILL.REFUND s o => [OK 0]
         replica: SECKILL.INFO s => {stock 5 available 5 sold 0 lost 4 shortfall 0}
         XRANGE out - + => [_ \
             [_ [event amended sale s order o buyer b quantity '3' at _ delta '-1' id broken norestock '1' \
                 from sold]] \
             [_ [event refunded sale s order o buyer b quantity '3' at _ norestock '1']]]
         SECKILL.DECR s 4 BUYER b ORDER p HOLD 600000 => [OK 1 4]
         SECKILL.AMEND s p 1 more NORESTOCK ~> ERR NORESTOCK
         SECKILL.REFUND s p NORESTOCK => [OK 4]
         SECKILL.BUYER s b => {held 0 sold 0}
         SECKILL.INFO s => {stock 1 available 1 held 0 lost 8}",
    );
}

#[test]
fn units_that_are_back_on_sale_cannot_be_lost() {
    play_every_way(
        "SECKILL.CREATE s 9 ; SECKILL.DECR s ORDER expired HOLD 1 ; SECKILL.DECR s ORDER cancelled HOLD 600000
         SECKILL.DECR s ORDER refunded ; SECKILL.REFUND s refunded ; SECKILL.CANCEL s cancelled
         SECKILL.DECR s 2 ORDER emptied ; SECKILL.AMEND s emptied -1 a NORESTOCK ; \
             SECKILL.AMEND s emptied -1 b
         SECKILL.ORDER s expired ..> {state expired}
         SECKILL.REFUND s expired NORESTOCK ~> [CONFLICT 0]
         SECKILL.REFUND s cancelled NORESTOCK ~> [CONFLICT 0]
         SECKILL.REFUND s refunded NORESTOCK ~> [CONFLICT 0]
         SECKILL.REFUND s emptied NORESTOCK ~> [CONFLICT 0]
         SECKILL.REFUND s unknown NORESTOCK ~> [NOTFOUND 0]
         SECKILL.INFO s => {available 8 lost 1}",
    );
}

#[test]
fn losing_every_unit_by_an_amendment_ends_the_order_as_lost() {
    play_every_way(
        "SECKILL.CREATE s 9 STREAM out ; SECKILL.DECR s 2 ORDER sold ; SECKILL.DECR s 3 ORDER held HOLD 600000
         SECKILL.AMEND s sold -2 a NORESTOCK => [OK 0 2]
         SECKILL.AMEND s held -3 a NORESTOCK => [OK 0 3]
         SECKILL.REFUND s sold NORESTOCK => [OK 0]
         SECKILL.REFUND s held NORESTOCK => [OK 0]
         SECKILL.INFO s => {stock 4 available 4 lost 5}
         XRANGE out - + => [_ _ [_ {event refunded norestock '1'}] [_ {event cancelled norestock '1'}]]",
    );
}

#[test]
fn lost_units_serve_nobody_and_a_queued_order_has_none_to_lose() {
    play_every_way(
        "SECKILL.CREATE s 1 ; SECKILL.CREATE t 2 ; SECKILL.MDECR 2 s t 1 2 ORDER o ; \
             SECKILL.DECR s ORDER q QUEUE
         SECKILL.MREFUND 2 s t o NORESTOCK => [OK nil 3]
         SECKILL.ORDER s q => {state queued}
         SECKILL.REFUND s q NORESTOCK => [OK 0]
         SECKILL.REFUND s q NORESTOCK => [OK 0]
         SECKILL.INFO s ; SECKILL.INFO t => [{stock 0 lost 1 queue 0} {stock 0 lost 2}]",
    );
}
