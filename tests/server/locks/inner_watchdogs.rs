//! An inner call that takes a lock again does not end the renewals that the outer call relies on.

use crate::support::play;

#[test]
fn an_inner_entry_does_not_shorten_the_watchdog() {
    play(
        "outer: SECKILL.LOCK l 3000 TOKEN t WATCHDOG 600000
         outer: SECKILL.LOCK l 10 TOKEN t ENTRY inner WATCHDOG 200
         SECKILL.INFO l => {entries 2 watchdog 500000..600000}
         outer: SECKILL.UNLOCK l t ENTRY inner => 1
         pass 3200
         SECKILL.INFO l => {token t ttl 11..3000 watchdog 500000..600000}",
    );
}

#[test]
fn an_inner_entry_may_lengthen_it() {
    play(
        "SECKILL.LOCK l 60000 TOKEN t WATCHDOG 200000
         SECKILL.LOCK l 60000 TOKEN t ENTRY inner WATCHDOG 600000
         SECKILL.INFO l => {watchdog 500000..600000}",
    );
}

#[test]
fn renewals_go_on_while_any_connection_that_asked_is_open() {
    play(
        "a: SECKILL.LOCK inner-closes 3000 TOKEN t WATCHDOG 600000
         b: SECKILL.LOCK inner-closes 3000 TOKEN t ENTRY inner WATCHDOG 600000
         b: SECKILL.LOCK outer-closes 3000 TOKEN t WATCHDOG 600000
         a: SECKILL.LOCK outer-closes 3000 TOKEN t ENTRY inner WATCHDOG 600000
         b: SECKILL.LOCK both-close 3000 TOKEN t WATCHDOG 600000
         c: SECKILL.LOCK both-close 3000 TOKEN t ENTRY inner WATCHDOG 600000
         b: close
         c: close
         pass 3200
         EXISTS both-close ..> 0
         SECKILL.INFO inner-closes => {token t watchdog 500000..600000}
         SECKILL.INFO outer-closes => {token t watchdog 500000..600000}
         a: close
         info seckill_watched_locks ..> 0",
    );
}

#[test]
fn every_way_to_add_an_entry_keeps_the_watchdog() {
    play(
        "outer: SECKILL.MLOCK 2 a b 60000 TOKEN t WATCHDOG 600000
         outer: SECKILL.LOCK shared 60000 TOKEN t SHARED 0 WATCHDOG 600000
         outer: SECKILL.LOCK downgraded 60000 TOKEN t WATCHDOG 600000
         inner: SECKILL.MLOCK 2 b c 60000 TOKEN t ENTRY inner WATCHDOG 200
         inner: SECKILL.LOCK shared 60000 TOKEN t SHARED 0 ENTRY inner WATCHDOG 200
         inner: SECKILL.LOCK downgraded 60000 TOKEN t SHARED 0 ENTRY inner WATCHDOG 200
         inner: close
         SECKILL.INFO b => {entries 2 watchdog 500000..600000}
         SECKILL.INFO shared => {entries 2 watchdog 500000..600000}
         SECKILL.INFO downgraded => {entries 2 watchdog 500000..600000}",
    );
}

#[test]
fn waiters_that_share_a_place_keep_the_longer_watchdog() {
    play(
        "SECKILL.LOCK l 60000 TOKEN first
         outer: block SECKILL.LOCK l 60000 TOKEN t BLOCK 0 WATCHDOG 600000
         inner: block SECKILL.LOCK l 60000 TOKEN t BLOCK 0 ENTRY inner WATCHDOG 200
         SECKILL.UNLOCK l first
         outer: read => [t $fence]
         inner: read => [t $fence]
         inner: close
         SECKILL.INFO l => {entries 2 watchdog 500000..600000}",
    );
}
