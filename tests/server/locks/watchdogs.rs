//! `WATCHDOG`. A stall longer than a lease frees any lock, so the leases that must last are long,
//! and a renewal shows as a later `PEXPIRETIME`.

use harness::wait_until;

use crate::support::{Pair, play};

/// Waits until each of these leases has been lengthened twice, as the replica sees it.
fn see_renewals(pair: &Pair, keys: &[&str]) {
    pair.primary.wait_for_replica(&pair.replica);
    let mut replica = pair.replica.client();
    let mut ends_ms = || replica.pipeline(keys.iter().map(|key| format!("PEXPIRETIME {key}")));
    for _ in 0..2 {
        let before = ends_ms();
        wait_until("the leases are renewed", || {
            ends_ms().iter().zip(&before).all(|(new, old)| new.int() > old.int())
        });
    }
}

#[test]
fn every_way_of_asking_starts_renewals_that_reach_the_replica() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.LOCK direct 6000 TOKEN a WATCHDOG 600000
         MULTI ; SECKILL.LOCK queued 6000 TOKEN a WATCHDOG 600000 ; EXEC
         SECKILL.LOCK renewed 6000 TOKEN a ; SECKILL.RENEW renewed a 6000 WATCHDOG 600000
         SELECT 1 ; SECKILL.LOCK direct 600000 ; DEL direct ; FLUSHDB ; SELECT 0
         first: SECKILL.LOCK awaited 600000 TOKEN first
         block SECKILL.LOCK awaited 6000 TOKEN a WATCHDOG 600000 BLOCK 0
         first: SECKILL.UNLOCK awaited first
         first: close
         read => [a _]",
    );
    see_renewals(&pair, &["direct", "queued", "renewed", "awaited"]);
    pair.play(
        "SECKILL.INFO awaited => {token a ttl 1..6000 watchdog 500000..600000}
         info seckill_watched_locks => 4
         SECKILL.UNLOCK direct a => 1
         info seckill_watched_locks => 3",
    );
}

#[test]
fn a_closed_connection_leaves_one_last_full_lease() {
    let mut pair = Pair::start();
    pair.play("a: SECKILL.LOCK l 600000 TOKEN a WATCHDOG 900000 => [a $fence]\npass 50");
    let closed_ms = pair.client().now_ms();
    pair.play(&format!(
        "a: close
         PEXPIRETIME l ..> {}..{}
         SECKILL.INFO l ..> {{token a watchdog nil}}
         PEXPIRETIME l => $end
         replica: PEXPIRETIME l => $end
         info seckill_watched_locks => 0
         a: SECKILL.RENEW l a 600000 WATCHDOG 900000 => 1
         SECKILL.INFO l => {{fence $fence watchdog 800000..900000}}",
        closed_ms + 600_000,
        closed_ms + 700_000
    ));
}

#[test]
fn the_connection_that_asked_last_is_the_one_watched() {
    play(
        "a: SECKILL.LOCK l 600000 TOKEN t WATCHDOG 600000
         b: SECKILL.LOCK l 600000 TOKEN t WATCHDOG 900000
         c: SECKILL.RENEW l t 600000 => 1
         c: SECKILL.RENEW l other 600000 WATCHDOG 5 ~> 0
         c: SECKILL.LOCK l 600000 TOKEN other WATCHDOG 5 ~> nil
         a: close
         c: close
         pass 30
         SECKILL.INFO l => {watchdog 800000..900000}
         CLIENT KILL ID $b => 1
         SECKILL.INFO l ..> {token t watchdog nil}",
    );
}

#[test]
fn a_waiters_limit_counts_from_its_grant() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.LOCK l 600000 TOKEN a
         b: block SECKILL.LOCK l 600000 TOKEN b BLOCK 0 WATCHDOG 900000
         pass 200",
    );
    let mut client = pair.client();
    let released_ms = client.now_ms();
    pair.play("DEL l\nb: read => [b _]\nSECKILL.INFO l => {watchdog $left}");
    assert!(client.now_ms() + pair.number("left") >= released_ms + 900_000);
}

#[test]
fn a_watchdog_never_renews_the_next_holders_lock() {
    let mut pair = Pair::start();
    for release in ["SECKILL.UNLOCK l a", "DEL l", "FLUSHALL", "PEXPIREAT l 1"] {
        // The same token is the hardest case: only the fence tells the two grants apart.
        pair.play(&format!(
            "a: MULTI ; SECKILL.LOCK l 90 TOKEN a WATCHDOG 600000 ; {release} ; \
                 SECKILL.LOCK l 100 TOKEN a ; EXEC
             EXISTS l ..> 0
             info seckill_watched_locks ..> 0"
        ));
    }
}

#[test]
fn moving_the_key_ends_the_renewals() {
    let mut pair = Pair::start();
    for movement in ["RENAME l other", "MOVE l 1", "SWAPDB 0 1"] {
        pair.play(&format!(
            "a: MULTI ; SECKILL.LOCK l 150 TOKEN a WATCHDOG 600000 ; {movement} ; EXEC
             DEBUG DIGEST ..> '0000000000000000000000000000000000000000'
             info seckill_watched_locks ..> 0"
        ));
    }
}

#[test]
fn a_restart_or_a_failover_ends_the_renewals() {
    Pair::with("appendonly yes\nappendfsync always").play(
        "a: SECKILL.LOCK l 600000 TOKEN a WATCHDOG 900000 => [a $fence]
         restart
         SECKILL.INFO l => {token a fence $fence watchdog nil}
         a: SECKILL.RENEW l a 600000 WATCHDOG 900000 => 1
         replica: SECKILL.INFO l ..> {token a fence $fence watchdog nil}
         failover
         SECKILL.INFO l => {token a fence $fence watchdog nil}
         replica: info seckill_watched_locks ..> 0",
    );
}

#[test]
fn a_pause_defers_renewals_and_the_last_lease() {
    let mut pair = Pair::start();
    pair.play(
        "b: SECKILL.LOCK closing 600000 TOKEN b WATCHDOG 900000
         a: SECKILL.LOCK l 6000 TOKEN a WATCHDOG 900000 ; CLIENT PAUSE 600000 WRITE
         b: close
         pass 2100 ~> _
         CLIENT UNPAUSE
         SECKILL.INFO closing ..> {watchdog nil}",
    );
    see_renewals(&pair, &["l"]);
}

#[test]
fn a_watchdog_needs_a_connection_and_a_lock_of_the_modules_own() {
    play(
        "lua SECKILL.LOCK l 600000 TOKEN a WATCHDOG 600000 ~> ERR WATCHDOG script
         SECKILL.LOCK l 600000 TOKEN a
         lua SECKILL.RENEW l a 900000 WATCHDOG 600000 ~> ERR WATCHDOG script
         SET plain a PX 600000
         SECKILL.LOCK plain 900000 TOKEN a WATCHDOG 600000 ~> ERR WATCHDOG
         SECKILL.RENEW plain a 900000 WATCHDOG 600000 ~> ERR WATCHDOG
         SECKILL.LOCK plain 900000 TOKEN b WATCHDOG 600000 ~> nil
         info seckill_watched_locks => 0",
    );
}

#[test]
fn one_connection_can_have_many_locks_watched() {
    let mut pair = Pair::start();
    let mut holder = pair.client();
    holder.pipeline((0..5000).map(|name| format!("SECKILL.LOCK l{name} 600000 WATCHDOG 900000")));
    pair.play("info seckill_watched_locks => 5000");
    drop(holder);
    pair.play(
        "info seckill_watched_locks ..> 0
         info seckill_scheduled_tasks ..> 0
         DBSIZE => 5000",
    );
}

#[test]
fn a_lease_that_ran_out_in_a_stall_is_not_brought_back() {
    play(
        "DEBUG SET-ACTIVE-EXPIRE 0
         SECKILL.LOCK l 20 WATCHDOG 600000 ; DEBUG SLEEP 0.05
         info seckill_watched_locks ..> 0
         EXISTS l => 0",
    );
}
