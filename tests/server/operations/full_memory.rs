//! At `maxmemory`, nothing more is taken, and what settles or gives back still works.

use crate::support::play;

#[test]
fn purchases_are_refused_and_orders_can_be_settled() {
    play(
        "SECKILL.CREATE s 20 LATE 600000 STREAM out ; SECKILL.CREATE t 20
         times 4 SECKILL.MDECR 2 s t 3 3 ORDER o# HOLD 600000 ; SECKILL.DECR s ORDER late HOLD 1
         SECKILL.ORDER s late ..> {state expired}
         events
         CONFIG SET maxmemory 1
         SECKILL.BATCH s PURCHASES 1  1 b new '' ~> OOM
         SECKILL.DECR s 99 ORDER new QUEUE ~> OOM
         SECKILL.AMEND s o1 1 a ~> OOM
         SECKILL.MAMEND 2 s t o1 -1 1 a ~> OOM
         SECKILL.MCANCEL 2 s t unknown ~> OOM
         SECKILL.AMEND s o1 -1 a => [OK 2 1]
         SECKILL.MAMEND 2 s t o1 -1 -1 b NORESTOCK => [OK nil 2]
         SECKILL.MEXTEND 2 s t o1 900000 => [OK nil _]
         SECKILL.MCONFIRM 2 s t o1 => [OK nil 3]
         SECKILL.MCANCEL 2 s t o2 => [OK nil 6]
         SECKILL.MREFUND 2 s t o3 => [OK nil 6]
         SECKILL.REFUND s o4 NORESTOCK => [OK 3]
         SECKILL.CONFIRM s late => [OK 1]
         SECKILL.SETSTOCK s 10 1 => [OK 4 0]
         SECKILL.STOCK s t => [[open 4] [open 14]]",
    );
}

#[test]
fn the_draw_is_made_and_the_queue_is_served_and_ended() {
    play(
        "SECKILL.CREATE s 300 LIMIT 1 START 4102444800000 DRAW STREAM out
         times 500 SECKILL.DECR s BUYER b# ORDER o# QUEUE
         CONFIG SET maxmemory 1
         SECKILL.DECR s BUYER new ORDER new QUEUE => OOM
         clock 30 => $start
         SECKILL.ALTER s START $start
         SECKILL.INFO s ..> {sold 300 queue 200}
         SECKILL.REFUND s o1 => [OK _]
         SECKILL.INFO s => {sold 300 queue 199}
         SECKILL.ALTER s END 4102444800000 START 0 ; SECKILL.ALTER s END 1000000000000
         SECKILL.INFO s ..> {queue 0 backlog 0}
         XLEN out => 1000..1001",
    );
}

#[test]
fn new_locks_are_refused_and_those_who_hold_or_wait_go_on() {
    play(
        "SECKILL.MLOCK 2 a b 600000 TOKEN t ; SECKILL.LOCK l 600000 TOKEN t SHARED 0 ; \
             SECKILL.LOCK job 600000 TOKEN t
         w: block SECKILL.MLOCK 2 b a 600000 TOKEN w BLOCK 0 SHARED 0
         events
         CONFIG SET maxmemory 1
         SECKILL.MLOCK 2 c d 600000 ~> OOM
         SECKILL.LOCK l 600000 SHARED 0 ~> OOM
         SECKILL.MRENEW 3 a b l t 900000 => 1
         SECKILL.UNLOCK job t KEEP 600000 => 1
         SECKILL.MUNLOCK 3 a b l t => 3
         w: read => [w _]",
    );
}
