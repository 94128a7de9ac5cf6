//! `DECR` on plain integer strings.

use crate::support::play_every_way;

#[test]
fn a_quantity_is_taken_whole_or_not_at_all() {
    play_every_way(
        "SECKILL.DECR stock ~> [NOTFOUND 0 0]
         SET stock 10 PX 600000
         PEXPIRETIME stock => $end
         SECKILL.DECR stock => [OK 9 1]
         SECKILL.DECR stock 4 => [OK 5 4]
         SECKILL.DECR stock 6 ~> [SOLDOUT 5 0]
         SECKILL.DECR stock 5 => [OK 0 5]
         SECKILL.DECR stock ~> [SOLDOUT 0 0]
         GET stock => '0'
         PEXPIRETIME stock => $end
         replica: PEXPIRETIME stock => $end
         SET stock -3
         SECKILL.DECR stock ~> [SOLDOUT -3 0]
         SET stock -9007199254740991
         SECKILL.DECR stock 9007199254740991 ~> [SOLDOUT -9007199254740991 0]
         SET stock 9007199254740991
         SECKILL.DECR stock 9007199254740991 => [OK 0 9007199254740991]",
    );
}

#[test]
fn a_counter_stays_a_string_that_other_commands_share() {
    play_every_way(
        "// Small numbers are shared objects in the server, and APPEND leaves a raw string.
         MSET one 100 two 100 raw 10
         APPEND raw 0
         COPY raw copy
         SECKILL.DECR one => [OK 99 1]
         SECKILL.DECR raw 91 => [OK 9 91]
         MGET one two raw copy => ['99' '100' '9' '100']
         INCRBY raw 991 => 1000
         SECKILL.DECR raw => [OK 999 1]
         STRLEN raw => 3
         SET lapsed 5 PX 1
         pass 3
         SECKILL.DECR lapsed => [NOTFOUND 0 0]
         EXISTS lapsed => 0",
    );
}

#[test]
fn lock_guards_a_purchase() {
    play_every_way(
        "SET stock 2
         SECKILL.LOCK l 600000 TOKEN a ENTRY e
         SET plain old PX 600000
         SECKILL.DECR missing LOCK l b ~> [NOTFOUND 0 0]
         SECKILL.DECR stock LOCK l b ~> [NOTOWNER 2 0]
         SECKILL.DECR stock 3 LOCK l b ~> [NOTOWNER 2 0]
         SECKILL.DECR stock LOCK plain a ~> [NOTOWNER 2 0]
         SECKILL.DECR stock LOCK free a ~> [NOTOWNER 2 0]
         SECKILL.DECR stock 3 LOCK l a ~> [SOLDOUT 2 0]
         watcher: WATCH l plain
         SECKILL.DECR stock LOCK l a => [OK 1 1]
         SECKILL.DECR stock LOCK plain old => [OK 0 1]
         watcher: MULTI ; EXEC => [OK []]

         SET own 5
         SECKILL.DECR own LOCK own 4 ~> [NOTOWNER 5 0]
         SECKILL.DECR own LOCK own 5 => [OK 4 1]",
    );
}

#[test]
fn buyers_orders_and_holds_need_a_sale() {
    play_every_way(
        "SET stock 0
         SECKILL.DECR stock BUYER b ~> ERR BUYER sale
         SECKILL.DECR stock ORDER o ~> ERR ORDER sale
         SECKILL.DECR stock ORDER o HOLD 1000 ~> ERR sale
         SECKILL.DECR missing BUYER b ORDER o HOLD 1000 ~> [NOTFOUND 0 0]",
    );
}
