//! The fields of `INFO seckill` that an operator alerts on. Those of held replies are tested with them.

use harness::{Server, wait_until};

use crate::support::play;
use crate::support::steps::{atomically, prepare, stat, wait_for_stat};

#[test]
fn confirmations_that_come_too_late_are_counted() {
    play(
        "SECKILL.CREATE a 9 ; SECKILL.CREATE b 9 ; SECKILL.CREATE lenient 9 LATE 600000
         SECKILL.MDECR 3 a b lenient 1 1 1 ORDER slow HOLD 1 ; SECKILL.DECR a ORDER quick HOLD 600000
         info seckill_expired_holds ..> 3
         SECKILL.CONFIRM a quick ; SECKILL.CONFIRM a unknown ; SECKILL.EXTEND a slow 1 ; SECKILL.CANCEL a slow
         SECKILL.CONFIRM lenient slow => [OK 1]
         info seckill_confirmations_too_late => 0
         SECKILL.CONFIRM a slow => [EXPIRED 0]
         info seckill_confirmations_too_late => 1
         SECKILL.MCONFIRM 2 a b slow => [EXPIRED a 0]
         info seckill_confirmations_too_late => 2
         replica: info seckill_confirmations_too_late => 0",
    );
}

#[test]
fn unlocks_and_renewals_of_a_lost_lock_are_counted() {
    play(
        "SECKILL.LOCK l 600000 TOKEN t ; SECKILL.RENEW l t 900000 ; SECKILL.UNLOCK l t
         info seckill_unlocks_of_lost_locks => 0
         info seckill_renewals_of_lost_locks => 0
         SECKILL.LOCK l 1 TOKEN t
         EXISTS l ..> 0
         SECKILL.UNLOCK l t ; SECKILL.RENEW l t 1000 => [0 0]
         SECKILL.LOCK l 600000 TOKEN next
         SECKILL.UNLOCK l t ; SECKILL.RENEW l t 1000 => [0 0]
         SECKILL.MUNLOCK 1 l t ; SECKILL.MRENEW 1 l t 1000 => [0 0]
         info seckill_unlocks_of_lost_locks => 3
         info seckill_renewals_of_lost_locks => 3
         // Withdrawing a waiter loses no lock.
         w: block SECKILL.LOCK l 1000 TOKEN w BLOCK 0
         SECKILL.UNLOCK l w
         w: read => nil
         info seckill_unlocks_of_lost_locks => 3",
    );
}

#[test]
fn only_waits_that_run_out_are_counted_as_timed_out() {
    play(
        "SECKILL.LOCK l 600000 TOKEN t
         SECKILL.LOCK l 1000 => nil
         withdrawn: block SECKILL.LOCK l 1000 TOKEN w BLOCK 600000
         gone: block SECKILL.LOCK l 1000 BLOCK 600000
         granted: block SECKILL.LOCK l 600000 TOKEN g BLOCK 600000
         gone: close
         SECKILL.UNLOCK l w ; SECKILL.UNLOCK l t
         withdrawn: read => nil
         granted: read => [g _]
         info seckill_timed_out_waits => 0
         SECKILL.LOCK l 1000 BLOCK 1 => nil
         SECKILL.MLOCK 2 l other 1000 BLOCK 1 => nil
         info seckill_timed_out_waits => 2",
    );
}

#[test]
fn the_lag_shows_work_that_is_overdue() {
    let server = Server::start();
    let mut client = server.client();
    prepare(&mut client, ["SECKILL.CREATE s 2", "SECKILL.DECR s ORDER later HOLD 600000"]);
    assert_eq!(stat(&mut client, "background_lag_ms"), 0);
    prepare(&mut client, atomically(["SECKILL.DECR s ORDER now HOLD 1", "CLIENT PAUSE 600000 WRITE"]));
    wait_until("the lag grows", || stat(&mut client, "background_lag_ms") >= 100);
    prepare(&mut client, ["CLIENT UNPAUSE"]);
    wait_for_stat(&mut client, "background_lag_ms", 0);
    assert_eq!(stat(&mut client, "expired_holds"), 1);
}

#[test]
fn a_replica_has_no_lag_for_work_that_is_its_primarys() {
    play(
        "SECKILL.CREATE s 1
         SECKILL.DECR s ORDER o HOLD 1 ; CLIENT PAUSE 600000 WRITE
         info seckill_background_lag_ms ..> 100..600000
         replica: info seckill_background_lag_ms => 0
         CLIENT UNPAUSE",
    );
}
