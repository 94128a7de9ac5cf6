//! A limit that renews.

use crate::support::{Pair, play_every_way};

#[test]
fn a_period_is_fixed_at_creation_and_needs_a_limit() {
    play_every_way(
        "SECKILL.CREATE s 9 PERIOD 1000 0 ~> ERR LIMIT
         SECKILL.CREATE s 9 LIMIT 1 PERIOD 0 0 ~> ERR PERIOD
         SECKILL.CREATE s 9 LIMIT 1 PERIOD 1000 ~> ERR from-time
         SECKILL.CREATE s 9 LIMIT 1 PERIOD 1000 0 START 2999-01-01T00:00:00Z DRAW ~> ERR DRAW PERIOD
         clock 3600000 => $next
         SECKILL.CREATE s 9 LIMIT 1 PERIOD 86400000 $next ; SECKILL.CREATE plain 9
         SECKILL.INFO s ; SECKILL.INFO plain => [{period 86400000 renews $next} {period nil renews nil kind nil}]
         SECKILL.ALTER s PERIOD 1000 0 ~> ERR PERIOD
         SECKILL.ALTER s LIMIT 0 ~> ERR LIMIT
         SECKILL.ALTER s START 2999-01-01T00:00:00Z DRAW ~> ERR DRAW PERIOD",
    );
}

/// Makes the sale `s` with hour-long periods, and plays `yesterday` in the one that is about to end.
fn after_midnight(settings: &str, yesterday: &str) -> Pair {
    let mut pair = Pair::start();
    for lead_ms in (0..8).map(|attempt| 200 << attempt) {
        let mut client = pair.client();
        let midnight_ms = client.now_ms() + lead_ms;
        pair.play(&format!(
            "DEL s\nSECKILL.CREATE s 99 PERIOD 3600000 {midnight_ms} {settings}\n{yesterday}"
        ));
        // On a busy machine, midnight may have come too early.
        if client.now_ms() < midnight_ms {
            harness::wait_until("midnight has come", || client.now_ms() >= midnight_ms);
            return pair;
        }
    }
    panic!("the server is too slow");
}

#[test]
fn an_order_belongs_to_its_period_for_good() {
    let mut pair = after_midnight(
        "LIMIT 2 LATE 600000",
        "SECKILL.DECR s 2 BUYER ann ORDER paid ; SECKILL.DECR s 2 BUYER bob
         SECKILL.DECR s BUYER cy ORDER held HOLD 600000 ; SECKILL.DECR s 2 BUYER dan ORDER late HOLD 1",
    );
    pair.play(
        "SECKILL.DECR s 2 BUYER ann ORDER paid => [OK _ 0]
         SECKILL.DECR s 2 BUYER ann ORDER today => [OK _ 2]
         SECKILL.REFUND s paid ; SECKILL.DECR s BUYER ann ORDER more => [[OK 2] [LIMIT _ 0]]
         SECKILL.REFUND s today ; SECKILL.DECR s BUYER ann ORDER more => [[OK 2] [OK _ 1]]
         SECKILL.AMEND s held 1 grow => [LIMIT 1 0]
         SECKILL.DECR s 2 BUYER dan ; SECKILL.CONFIRM s late => [[OK _ 2] [OK 2]]
         SECKILL.IMPORT s imported sold 2 BUYER eve ; SECKILL.DECR s BUYER eve => [_ [LIMIT _ 0]]
         SECKILL.DECR s BUYER bob => [OK _ 1]
         DEBUG RELOAD
         failover
         SECKILL.DECR s 2 BUYER bob ; SECKILL.DECR s BUYER bob => [[LIMIT _ 0] [OK _ 1]]",
    );
}

#[test]
fn a_late_payment_keeps_to_its_periods_limit_where_no_order_shows_what_used_it() {
    after_midnight(
        "LIMIT 1 LATE 600000",
        "SECKILL.DECR s BUYER ann ORDER late HOLD 1
         DEBUG SLEEP 0.003
         SECKILL.DECR s BUYER ann => [OK _ 1]",
    )
    .play("SECKILL.DECR s BUYER ann ORDER today ; SECKILL.CONFIRM s late => [[OK _ 1] [EXPIRED 0]]");
}

#[test]
fn retain_forgets_a_buyer_once_their_period_is_over() {
    after_midnight("LIMIT 1 RETAIN 1", "SECKILL.DECR s BUYER ann ORDER yesterday").play(
        "SECKILL.DECR s BUYER bob ORDER today => [OK _ 1]
         SECKILL.INFO s ..> {orders 0 buyers 1}
         SECKILL.BUYER s ann => nil
         SECKILL.DECR s BUYER bob ORDER again => [LIMIT _ 0]",
    );
}
