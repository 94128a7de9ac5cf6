//! `UNLOCK ... KEEP`.

use crate::support::{Pair, play, play_every_way};

#[test]
fn a_short_job_does_not_run_again_on_the_next_machine() {
    play_every_way(
        "SET stock 1 ; SECKILL.LOCK job 600000 TOKEN first
         SECKILL.UNLOCK job second KEEP 900000 ~> 0
         SECKILL.UNLOCK job first KEEP 300000 => 1
         replica: SECKILL.INFO job ; PTTL job => [{token nil ttl 200000..300000 holders 0} 200000..300000]
         SECKILL.LOCK job 600000 TOKEN second ~> nil
         SECKILL.LOCK job 600000 TOKEN second SHARED 0 ~> nil
         SECKILL.MLOCK 2 other job 600000 TOKEN second ~> nil
         SET job second NX => nil

         // The token has stopped holding.
         SECKILL.LOCK job 600000 TOKEN first ~> nil
         SECKILL.RENEW job first 900000 ~> 0
         SECKILL.UNLOCK job first ~> 0
         SECKILL.UNLOCK job first KEEP 900000 ~> 0
         SECKILL.DECR stock LOCK job first ~> [NOTOWNER 1 0]
         DEL job
         SECKILL.LOCK job 600000 TOKEN second => [second _]",
    );
}

#[test]
fn the_lock_stays_taken_for_exactly_that_long_and_then_goes_to_its_waiter() {
    let mut pair = Pair::start();
    let mut client = pair.client();
    for keep_ms in [500_000, 900_000] {
        pair.play("DEL l ; SECKILL.LOCK l 600000 TOKEN a");
        let earliest_ms = client.now_ms() + keep_ms;
        pair.play(&format!("SECKILL.UNLOCK l a KEEP {keep_ms} => 1"));
        pair.play(&format!("replica: PEXPIRETIME l => {earliest_ms}..{}", client.now_ms() + keep_ms));
    }
    pair.play(
        "DEL l ; DEBUG SET-ACTIVE-EXPIRE 0 ; SECKILL.LOCK l 600000 TOKEN a
         b: block SECKILL.LOCK l 600000 TOKEN b BLOCK 0
         clock 100 => $earliest
         SECKILL.UNLOCK l a KEEP 100 => 1
         b: read => [b $fence]
         c: block SECKILL.LOCK l 600000 TOKEN c BLOCK 0
         SECKILL.UNLOCK l b KEEP 0 ; EXISTS l => [1 0]
         c: read => [c _]",
    );
    assert!(pair.number("fence") >= pair.number("earliest") * 1000);
}

#[test]
fn keep_does_nothing_on_an_entry_that_is_not_the_last() {
    play_every_way(
        "SECKILL.LOCK l 600000 TOKEN a ; SECKILL.LOCK l 1 TOKEN a ENTRY inner ; PEXPIRETIME l => [_ _ $end]
         SECKILL.UNLOCK l a ENTRY inner KEEP 900000 => 1
         SECKILL.INFO l ; PEXPIRETIME l => [{token a entries 1} $end]
         SECKILL.UNLOCK l a => 1
         EXISTS l => 0",
    );
}

#[test]
fn keep_is_an_error_on_a_shared_entry_or_a_plain_lock() {
    play_every_way(
        "SET plain a PX 600000 ; SECKILL.LOCK shared 600000 TOKEN a SHARED 0 ; SECKILL.LOCK own 600000 TOKEN a
         SECKILL.UNLOCK plain a KEEP 1000 ~> ERR KEEP
         SECKILL.UNLOCK shared a KEEP 1000 ~> ERR KEEP
         SECKILL.MUNLOCK 2 own plain a KEEP 1000 ~> ERR KEEP
         SECKILL.MUNLOCK 2 own shared a KEEP 1000 ~> ERR KEEP
         SECKILL.UNLOCK plain b KEEP 1000 ~> 0
         SECKILL.UNLOCK shared b KEEP 1000 ~> 0",
    );
}

#[test]
fn keep_ends_the_watchdog_and_its_last_lease() {
    play(
        "a: SECKILL.MLOCK 2 l m 600000 TOKEN a WATCHDOG 900000
         SECKILL.MUNLOCK 3 l m free a KEEP 300000 => 2
         info seckill_watched_locks => 0
         a: close
         pass 30 ~> _
         SECKILL.INFO l ; SECKILL.INFO m ; EXISTS free \
             => [{token nil watchdog nil ttl 1..300000} {ttl 1..300000} 0]",
    );
}
