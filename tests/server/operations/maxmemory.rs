//! At `maxmemory`, no command that is let through can be repeated to grow memory without bound.

use crate::support::play;

#[test]
fn cancelling_unknown_orders_is_refused_and_real_ones_are_settled() {
    play(
        "SECKILL.CREATE s 9 ; SECKILL.DECR s ORDER held HOLD 600000 ; SECKILL.CANCEL s known
         // Redis 8 takes no subscriber at maxmemory.
         events
         CONFIG SET maxmemory 1
         SECKILL.CANCEL s unknown ~> OOM
         lua SECKILL.CANCEL s unknown ~> OOM
         SECKILL.CANCEL missing unknown ~> [NOTFOUND 0]
         SECKILL.CANCEL s known => [OK 0]
         SECKILL.CANCEL s held => [OK 1]
         SECKILL.INFO s => {orders 2 available 9}
         CONFIG SET maxmemory 0
         SECKILL.CANCEL s unknown => [OK 0]",
    );
}

#[test]
fn cancelling_an_unknown_cart_is_refused_and_a_real_one_is_settled() {
    play(
        "SECKILL.CREATE a 9 ; SECKILL.CREATE b 9 ; SECKILL.MDECR 2 a b 1 1 ORDER held HOLD 600000
         events
         CONFIG SET maxmemory 1
         SECKILL.MCANCEL 2 a b unknown ~> OOM
         SECKILL.MCANCEL 2 a b held => [OK nil 2]
         SECKILL.MCANCEL 2 a b held => [OK nil 0]",
    );
}

#[test]
fn making_a_stream_is_refused_and_other_settings_change() {
    play(
        "SECKILL.CREATE s 9 STREAM first
         events
         CONFIG SET maxmemory 1
         SECKILL.ALTER s STREAM second ~> OOM
         SECKILL.ALTER s PAUSE STREAM second ~> OOM
         lua SECKILL.ALTER s STREAM second ~> OOM
         SECKILL.ALTER s PAUSE LIMIT 1 STREAM '' => OK
         SECKILL.INFO s => {state paused limit 1 stream nil}
         DBSIZE => 2",
    );
}
