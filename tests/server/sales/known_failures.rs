//! Ways in which Redis locks and flash sales have gone wrong in production, each with the right result.

use harness::wait_until;

use crate::support::{Pair, count, play_every_way};

/// Runs `test` with that many units at `stock`: in a counter, and then in a sale.
fn with_stock(units: u32, test: impl Fn(&mut Pair, &str)) {
    let mut pair = Pair::start();
    for (create, add_one) in [("SET", "INCR stock"), ("SECKILL.CREATE", "SECKILL.RESTOCK stock 1 r")] {
        pair.play(&format!("DEL stock ; {create} stock {units}"));
        test(&mut pair, add_one);
    }
}

#[test]
fn two_hundred_connections_racing_for_fifty_units_buy_exactly_fifty() {
    with_stock(50, |pair, _| {
        let replies = pair.race(200, |_| "SECKILL.DECR stock".into());
        let mut left: Vec<_> =
            replies.iter().filter(|reply| reply[0] == "OK").map(|reply| reply[1].int()).collect();
        left.sort_unstable();
        assert_eq!((left, count(&replies, "SOLDOUT")), ((0..50).collect(), 150));
    });
}

#[test]
fn losers_do_not_drive_the_counter_negative() {
    with_stock(1, |pair, add_one| {
        let replies = pair.race(100, |_| "SECKILL.DECR stock".into());
        assert!(count(&replies, "OK") == 1 && replies.iter().all(|reply| reply[1] == "0"));
        pair.play(&format!("{add_one}\nSECKILL.DECR stock => [OK 0 1]"));
    });
}

#[test]
fn a_crash_does_not_lock_forever() {
    Pair::with("appendonly yes\nappendfsync always\naof-use-rdb-preamble no").play(
        "SECKILL.LOCK l ~> ERR
         SECKILL.LOCK l TOKEN a ~> ERR ttl
         SECKILL.LOCK l 0 ~> ERR ttl
         SECKILL.LOCK l -200 ~> ERR ttl
         SECKILL.LOCK l 9223372036854775807 ~> ERR ttl
         // The pause keeps the expiry out of the AOF.
         SECKILL.LOCK l 200 ; CLIENT PAUSE 600000 WRITE
         pass 300
         restart
         SECKILL.LOCK l 200 ; CLIENT PAUSE 600000 WRITE => [[_ _] OK]
         rewrite
         pass 300
         restart
         SECKILL.LOCK l 200 => [_ _]",
    );
}

#[test]
fn a_stalled_holder_does_not_sell() {
    with_stock(5, |pair, _| {
        pair.play(
            "DEL l ; SECKILL.LOCK l 1 TOKEN a
             pass 3
             SECKILL.DECR stock LOCK l a => [NOTOWNER 5 0]
             SECKILL.LOCK l 600000 TOKEN b => [b _]
             SECKILL.DECR stock LOCK l a ~> [NOTOWNER 5 0]
             SECKILL.DECR stock LOCK l b => [OK 4 1]",
        )
    });
}

#[test]
fn renewal_does_not_outlive_its_holder() {
    let mut pair = Pair::start();
    pair.play(
        "dying: SECKILL.LOCK l 200 WATCHDOG 600000
         dying: close
         SECKILL.LOCK l 600000 BLOCK 0 => [_ _]
         forgetful: SECKILL.LOCK m 200 WATCHDOG 500 => [_ $fence]",
    );
    let mut client = pair.client();
    let (granted_by_ms, mut last_end_ms) = (client.now_ms(), 0);
    wait_until("the lock is free", || {
        let end_ms = client.call("PEXPIRETIME m").int();
        last_end_ms = last_end_ms.max(end_ms);
        end_ms == -2
    });
    assert!(last_end_ms <= granted_by_ms + 500 + 200);
    pair.play("info seckill_watched_locks ..> 0");
}

#[test]
fn a_waiter_does_not_sleep_through_an_expiry() {
    let mut pair = Pair::start();
    // Neither traffic nor the server's own expiry cycle can be what wakes the waiter.
    pair.play(
        "DEBUG SET-ACTIVE-EXPIRE 0
         SECKILL.LOCK l 200 ; PEXPIRETIME l ; SECKILL.LOCK l 600000 TOKEN b BLOCK 0 => [_ $end [b $fence]]",
    );
    assert!(pair.number("fence") >= pair.number("end") * 1000);
}

#[test]
fn a_resent_purchase_is_never_told_sold_out() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.CREATE s 1 LIMIT 1
         lost: send SECKILL.DECR s BUYER b ORDER o
         SECKILL.INFO s ..> {sold 1}
         lost: close",
    );
    for meanwhile in ["PING", "SECKILL.ALTER s END 1000000000000", "DEBUG RELOAD", "failover"] {
        pair.play(&format!("{meanwhile}\nSECKILL.DECR s BUYER b ORDER o => [OK 0 0]"));
    }
}

#[test]
fn repeat_clicks_do_not_burn_stock() {
    for hold in [0, 600_000] {
        let mut pair = Pair::start();
        pair.play(&format!("SECKILL.CREATE s 50 LIMIT 1 HOLD {hold}"));
        let replies = pair.race(20, |click| format!("SECKILL.DECR s BUYER b ORDER o{click}"));
        assert_eq!((count(&replies, "OK"), count(&replies, "LIMIT")), (1, 19));
        pair.play("SECKILL.INFO s => {available 49 orders 1}");
    }
}

#[test]
fn a_payment_after_the_hold_ran_out_is_told_so() {
    play_every_way(
        "SECKILL.CREATE s 1
         SECKILL.DECR s ORDER o1 HOLD 10 => [OK 0 1]
         SECKILL.DECR s ORDER o2 HOLD 600000 ..> [OK 0 1]
         SECKILL.CONFIRM s o1 ~> [EXPIRED 0]
         SECKILL.CONFIRM s o2 => [OK 1]
         SECKILL.CANCEL s o2 ~> [SOLD 0]
         SECKILL.INFO s => {available 0 held 0 sold 1}",
    );
}

#[test]
fn a_cancel_does_not_return_stock_never_taken() {
    play_every_way(
        "SECKILL.CREATE s 5
         SECKILL.CANCEL s o => [OK 0]
         SECKILL.DECR s 2 BUYER b ORDER o ~> [CANCELLED 5 0]
         SECKILL.MDECR 1 s 2 ORDER o HOLD 1000 ~> [CANCELLED s 0]
         SECKILL.REFUND s o => [OK 0]
         SECKILL.INFO s => {stock 5 available 5}",
    );
}

#[test]
fn a_counter_written_by_a_java_serializer_is_not_a_plain_integer() {
    let values = [
        r#""50""#,
        r"\xac\xed\x00\x05sr\x00\x11java.lang.Integer",
        "50.0",
        r"50\x00",
        r"\x2050",
        "050",
        "+50",
        "''",
        "<100000>",
        "99999999999999999999",
    ];
    let attempt = |value| {
        format!(
            "SET stock {value}
             SECKILL.DECR stock ~> ERR plain integer
             SECKILL.MDECR 1 stock 1 ~> ERR plain integer"
        )
    };
    play_every_way(&values.map(attempt).join("\n"));
}
