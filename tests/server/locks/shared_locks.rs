//! `LOCK ... SHARED`: holders, their leases, entries and watchdogs.

use crate::support::{Pair, play, play_every_way};

#[test]
fn readers_share_a_lock_that_a_writer_has_alone() {
    play_every_way(
        "SECKILL.LOCK l 600000 TOKEN a SHARED 0 => [a $first]
         SECKILL.LOCK l 900000 SHARED 0 => [$token $second]
         SECKILL.LOCK l 1 TOKEN a SHARED 0 => [a $first]
         SECKILL.LOCK l 600000 TOKEN writer ~> nil
         SECKILL.UNLOCK l writer ~> 0
         SECKILL.RENEW l writer 600000 ~> 0
         replica: SECKILL.INFO l => {token a fence $first ttl 500000..600000 entries 1 mode shared holders 2}
         PTTL l => 800000..900000
         SECKILL.UNLOCK l a => 1
         SECKILL.UNLOCK l a ~> 0
         SECKILL.INFO l => {token $token fence $second ttl 800000..900000 mode shared holders 1}
         SECKILL.LOCK l 600000 TOKEN writer ~> nil
         SECKILL.UNLOCK l $token => 1
         DBSIZE => 0
         SECKILL.LOCK l 600000 TOKEN writer => [writer _]
         SECKILL.INFO l => {mode exclusive holders 1}
         SECKILL.LOCK l 600000 TOKEN a SHARED 0 ~> nil",
    );
}

#[test]
fn each_request_brings_its_own_max() {
    play_every_way(
        "SECKILL.LOCK l 600000 TOKEN a SHARED 2 => [a $fence]
         SECKILL.LOCK l 600000 TOKEN b SHARED 1 ~> nil
         SECKILL.LOCK l 600000 TOKEN b SHARED 2 => [b _]
         SECKILL.LOCK l 600000 TOKEN c SHARED 2 ~> nil
         SECKILL.LOCK l 600000 TOKEN c SHARED 3 => [c _]
         // A holder takes no second share.
         SECKILL.LOCK l 600000 TOKEN a SHARED 2 => [a $fence]
         SECKILL.LOCK l 600000 TOKEN a SHARED 1 ENTRY e => [a $fence]
         SECKILL.UNLOCK l b
         SECKILL.LOCK l 600000 TOKEN d SHARED 2 ~> nil
         SECKILL.LOCK l 600000 TOKEN d SHARED 3 => [d _]
         SECKILL.INFO l => {entries 2 holders 3}",
    );
}

#[test]
fn racing_clients_get_exactly_max_shares_each_with_its_own_fence() {
    let pair = Pair::start();
    let replies = pair.race(60, |_| "SECKILL.LOCK l 600000 SHARED 10".into());
    let mut fences: Vec<_> =
        replies.iter().filter(|reply| !reply.is_nil()).map(|grant| grant[1].int()).collect();
    fences.sort_unstable();
    assert!(fences.len() == 10 && fences.is_sorted_by(|earlier, later| earlier < later), "{fences:?}");
}

#[test]
fn a_lock_has_at_most_65536_holders() {
    play(
        "times 65536 SECKILL.LOCK l 600000 TOKEN t# SHARED 0 => [t65536 _]
         SECKILL.LOCK l 600000 SHARED 0 => nil
         SECKILL.LOCK l 600000 SHARED 65536 => nil
         SECKILL.LOCK l 600000 SHARED 65537 => ERR SHARED 65536
         SECKILL.UNLOCK l t1 => 1
         SECKILL.LOCK l 600000 SHARED 65536 => [_ _]
         replica: SECKILL.INFO l => {token t2 holders 65536}
         UNLINK l",
    );
}

#[test]
fn each_share_ends_at_its_own_time_with_no_client_calling() {
    play(
        "SECKILL.LOCK l 30 TOKEN brief SHARED 0 ; SECKILL.LOCK l 600000 TOKEN a SHARED 0
         SECKILL.LOCK l 1 TOKEN briefer SHARED 0
         replica: SECKILL.INFO l ..> {token a holders 1}
         SET stock 1
         SECKILL.RENEW l brief 600000 ~> 0
         SECKILL.UNLOCK l brief ~> 0
         SECKILL.DECR stock LOCK l brief ~> [NOTOWNER 1 0]
         times 3000 SECKILL.LOCK l 20 TOKEN t# SHARED 0
         replica: SECKILL.INFO l ..> {token a holders 1}",
    );
}

#[test]
fn a_share_that_has_run_out_counts_for_nothing_even_before_it_is_removed() {
    let mut pair = Pair::start();
    for (command, reply) in [
        ("RENEW l brief 600000", "0"),
        ("MRENEW 1 l brief 600000", "0"),
        ("UNLOCK l brief", "0"),
        ("DECR stock LOCK l brief", "[NOTOWNER 1 0]"),
        ("LOCK l 600000 TOKEN new SHARED 2", "[new _]"),
        ("LOCK l 600000 TOKEN brief SHARED 1", "nil"),
        ("UNLOCK l a ; SECKILL.LOCK l 600000 TOKEN writer", "1 [writer _]"),
    ] {
        pair.play(&format!(
            "DEL l ; SET stock 1 ; SECKILL.LOCK l 600000 TOKEN a SHARED 0
             SECKILL.LOCK l 1 TOKEN brief SHARED 0 ; DEBUG SLEEP 0.005 ; SECKILL.{command} => [_ _ {reply}]"
        ));
        pair.primary.assert_replica_matches(&pair.replica);
    }
}

#[test]
fn any_holder_renews_and_buys_and_the_key_lasts_as_long_as_the_longest_lease() {
    play_every_way(
        "SET stock 9 ; SECKILL.LOCK l 600000 TOKEN a SHARED 0 ; PEXPIRETIME l => [_ _ $end]
         SECKILL.LOCK l 500000 TOKEN b SHARED 0
         PEXPIRETIME l => $end
         SECKILL.DECR stock LOCK l b => [OK 8 1]
         SECKILL.DECR stock LOCK l a => [OK 7 1]
         SECKILL.RENEW l b 900000 => 1
         SECKILL.RENEW l b 1 => 1
         replica: PTTL l ; SECKILL.INFO l => [800000..900000 {token a ttl 500000..600000}]
         SECKILL.UNLOCK l b => 1
         PEXPIRETIME l => $end
         replica: PEXPIRETIME l => $end",
    );
}

#[test]
fn a_longer_ttl_keeps_no_shared_holder_and_a_shorter_one_ends_them_all() {
    let mut pair = Pair::start();
    for by_hand in ["PEXPIRE l 600000", "PERSIST l"] {
        for holders in [1, 2] {
            pair.play(&format!(
                "MULTI ; times {holders} SECKILL.LOCK l 60 TOKEN t# SHARED 0 ; {by_hand} ; EXEC
                 replica: EXISTS l ..> 0"
            ));
        }
    }
    pair.play(
        "times 2 SECKILL.LOCK l 600000 TOKEN t# SHARED 0 ; PEXPIRE l 1
         EXISTS l ..> 0
         SECKILL.RENEW l t2 600000 ~> 0
         info seckill_scheduled_tasks ..> 0",
    );
}

#[test]
fn shares_end_wherever_their_lock_goes() {
    let mut pair = Pair::with("appendonly yes\nappendfsync always\naof-use-rdb-preamble no");
    for journey in [
        "; CLIENT PAUSE 600000 WRITE\nrestart",
        "; CLIENT PAUSE 600000 WRITE\nrewrite\nrestart",
        "; CLIENT PAUSE 600000 WRITE\nfailover",
        "; DEBUG RELOAD",
        "; COPY l m ; RENAME m l",
        "; MOVE l 1 ; SWAPDB 0 1",
        "; DUMP l ; DEL l => [_ _ $dump _]\nRESTORE l 900000 $dump",
    ] {
        pair.play(&format!(
            "DEL l ; SECKILL.LOCK l 600000 TOKEN a SHARED 0
             SECKILL.LOCK l 50 TOKEN brief SHARED 0 ; PING {journey}
             replica: SECKILL.INFO l ..> {{token a holders 1}}"
        ));
    }
}

#[test]
fn a_writer_downgrades_by_adding_a_shared_entry() {
    play_every_way(
        "SECKILL.LOCK l 600000 TOKEN a ENTRY write => [a $fence]
         SECKILL.LOCK l 600000 TOKEN a ENTRY read SHARED 0 => [a $fence]
         SECKILL.LOCK l 600000 TOKEN a ENTRY again => [a $fence]
         SECKILL.LOCK l 600000 TOKEN a ENTRY write SHARED 0 ~> ERR
         SECKILL.LOCK l 600000 TOKEN a ENTRY read ~> ERR
         SECKILL.UNLOCK l a ENTRY write => 1
         replica: SECKILL.INFO l => {entries 2 mode exclusive holders 1}
         SECKILL.LOCK l 600000 TOKEN b SHARED 0 ~> nil
         SECKILL.UNLOCK l a ENTRY again => 1
         replica: SECKILL.INFO l => {fence $fence ttl 500000..600000 entries 1 mode shared}
         SECKILL.LOCK l 600000 TOKEN b SHARED 0 => [b _]
         SECKILL.LOCK l 600000 TOKEN c ~> nil",
    );
}

#[test]
fn a_reader_cannot_upgrade_and_is_told_at_once() {
    play_every_way(
        "SECKILL.LOCK l 600000 TOKEN a SHARED 0
         SECKILL.LOCK l 900000 TOKEN a ENTRY write BLOCK 0 ~> nil
         SECKILL.MLOCK 2 m l 900000 TOKEN a ENTRY write BLOCK 0 ~> nil
         SECKILL.LOCK l 900000 TOKEN a BLOCK 0 ~> ERR
         SECKILL.LOCK l 600000 TOKEN b SHARED 0
         SECKILL.LOCK l 900000 TOKEN b ENTRY write BLOCK 0 ~> nil",
    );
}

#[test]
fn each_holder_has_its_own_entries() {
    play(
        "times 1024 SECKILL.LOCK l 600000 TOKEN a ENTRY e# SHARED 0
         SECKILL.LOCK l 600000 TOKEN a ENTRY more SHARED 0 ~> ERR ENTRY
         SECKILL.LOCK l 600000 TOKEN b ENTRY e1 SHARED 0 => [b _]
         SECKILL.UNLOCK l b ENTRY e2 ~> 0
         times 1024 SECKILL.UNLOCK l a ENTRY e# => 1
         SECKILL.INFO l => {token b entries 1 holders 1}",
    );
}

#[test]
fn a_plain_lock_is_exclusive() {
    play_every_way(
        "SET l old PX 600000
         SECKILL.LOCK l 600000 TOKEN new SHARED 0 ~> nil
         SECKILL.LOCK l 600000 TOKEN old SHARED 0 ~> ERR SHARED
         DEL l ; SECKILL.LOCK l 600000 SHARED 0
         SET l old NX PX 600000 => nil",
    );
}

#[test]
fn each_holder_has_its_own_watchdog_and_a_dead_holders_share_ends_with_its_lease() {
    play(
        "a: SECKILL.LOCK l 6000 TOKEN a SHARED 0 WATCHDOG 900000
         dying: SECKILL.LOCK l 200 TOKEN dying SHARED 0 WATCHDOG 600000
         forgetful: SECKILL.LOCK l 200 TOKEN forgetful SHARED 0 WATCHDOG 300
         b: SECKILL.LOCK l 6000 TOKEN b SHARED 0 WATCHDOG 700000
         dying: close
         replica: SECKILL.INFO l ..> {token a holders 2}
         SECKILL.INFO l => {watchdog 800000..900000}
         SECKILL.INFO l ..> {token a ttl 1..4900}
         replica: SECKILL.INFO l ..> {token a ttl 4901..6000}
         SECKILL.UNLOCK l a => 1
         SECKILL.INFO l ..> {token b ttl 4901..6000 holders 1 watchdog 600000..700000}
         SECKILL.UNLOCK l b => 1
         info seckill_watched_locks ..> 0",
    );
}

#[test]
fn an_inner_entry_neither_shortens_the_watchdog_nor_ends_it_with_its_connection() {
    let mut pair = Pair::start();
    for lock in ["LOCK l ? TOKEN t", "LOCK l ? TOKEN t SHARED 0", "MLOCK 2 m l ? TOKEN t"] {
        let (outer, inner) = (lock.replace('?', "600000"), lock.replace('?', "10"));
        pair.play(&format!(
            "outer: SECKILL.{outer} WATCHDOG 900000
             inner: SECKILL.{inner} ENTRY inner WATCHDOG 10
             inner: close
             other: SECKILL.{inner} ENTRY other WATCHDOG 10
             outer: close
             pass 30
             SECKILL.INFO l => {{entries 3 watchdog 800000..900000}}"
        ));
        let closed_ms = pair.client().now_ms();
        pair.play(&format!(
            "other: close
             SECKILL.INFO l ..> {{watchdog nil}}
             PEXPIRETIME l ..> {}..{}
             FLUSHALL",
            closed_ms + 600_000,
            closed_ms + 700_000
        ));
    }
}
