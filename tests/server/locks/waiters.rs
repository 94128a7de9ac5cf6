//! `LOCK ... BLOCK`. Every `read` also checks that no second reply follows.

use harness::Reply;

use crate::support::{Pair, play};

#[test]
fn waiters_are_served_in_order_however_the_lock_is_freed() {
    let releases = [
        "SECKILL.UNLOCK l TOKEN",
        "DEL l",
        "UNLINK l",
        "PEXPIRE l 20",
        "PEXPIREAT l 1",
        "FLUSHALL",
        "FLUSHALL ASYNC",
        "FLUSHDB",
        "RENAME l elsewhere",
        "MOVE l 1 ; SELECT 1 ; DEL l ; SELECT 0",
        "SWAPDB 0 2 ; SELECT 2 ; DEL l ; SELECT 0",
        "MULTI ; SECKILL.UNLOCK l TOKEN ; EXEC",
        "MULTI ; DEL l ; EXEC",
        "lua SECKILL.UNLOCK l TOKEN",
        "lua DEL l",
    ];
    let mut pair = Pair::start();
    pair.play("SECKILL.LOCK l 600000 TOKEN t0");
    for place in 1..=releases.len() {
        pair.play(&format!("w{place}: block SECKILL.LOCK l 600000 TOKEN t{place} BLOCK 0"));
    }
    for (holder, release) in releases.iter().enumerate() {
        let (next, left) = (holder + 1, releases.len() - holder - 1);
        pair.play(&release.replace("TOKEN", &format!("t{holder}")));
        pair.play(&format!(
            "w{next}: read => [t{next} $fence{next}]
             SECKILL.INFO l => {{token t{next} fence $fence{next} waiters {left}}}
             replica: SECKILL.INFO l => {{token t{next} fence $fence{next} waiters 0}}
             info seckill_waiters => {left}"
        ));
    }
    assert!((1..=releases.len()).map(|n| pair.number(&format!("fence{n}"))).is_sorted_by(|a, b| a < b));
}

#[test]
fn no_lock_overtakes_a_waiter_but_a_plain_set_may() {
    play(
        "SECKILL.LOCK l 600000 TOKEN a
         b: block SECKILL.LOCK l 600000 TOKEN b BLOCK 0
         c: block SECKILL.LOCK l 600000 TOKEN c BLOCK 0
         d: block SECKILL.LOCK l 600000 TOKEN d BLOCK 0
         SECKILL.LOCK l 600000 TOKEN a BLOCK 0 => [a _]
         SECKILL.UNLOCK l a ; SECKILL.LOCK l 600000 TOKEN a ; SECKILL.LOCK l 600000 TOKEN c => [1 nil nil]
         b: read => [b _]
         MULTI ; DEL l ; SECKILL.LOCK l 600000 ; EXEC => [_ _ _ [1 nil]]
         c: read => [c _]
         MULTI ; DEL l ; SET l plain NX PX 600000 ; EXEC => [_ _ _ [1 OK]]
         pass 30
         GET l => plain
         info seckill_waiters => 1
         DEL l
         d: read => [d _]",
    );
}

#[test]
fn the_grant_has_the_waiters_own_lease_entry_and_token() {
    play(
        "SECKILL.LOCK l 600000 TOKEN a ENTRY one BLOCK 0 => [a _]
         SECKILL.LOCK l 600000 TOKEN a ENTRY two
         b: block SECKILL.LOCK l 900000 BLOCK 0 ENTRY mine
         SECKILL.UNLOCK l a ENTRY one => 1
         pass 100
         SECKILL.INFO l => {token a waiters 1}
         SECKILL.UNLOCK l a ENTRY two => 1
         b: read => [$token $fence]
         SECKILL.INFO l => {token $token entries 1}
         SECKILL.UNLOCK l $token ~> 0
         SECKILL.UNLOCK l $token ENTRY mine => 1",
    );
}

#[test]
fn the_lease_starts_at_the_grant() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.LOCK l 600000 TOKEN a
         b: block SECKILL.LOCK l 900000 BLOCK 0
         pass 50",
    );
    let released_ms = pair.client().now_ms();
    pair.play(
        "SECKILL.UNLOCK l a
         b: read => [_ _]
         PEXPIRETIME l => $end
         replica: PEXPIRETIME l => $end",
    );
    assert!(pair.number("end") >= released_ms + 900_000);
}

#[test]
fn a_lengthened_lease_keeps_its_waiter_waiting() {
    play(
        "SECKILL.LOCK l 600000 TOKEN a
         b: block SECKILL.LOCK l 600000 TOKEN b BLOCK 0
         MULTI ; PEXPIRE l 200 ; SECKILL.RENEW l a 600000 ; EXEC
         pass 250 ~> _
         MULTI ; PEXPIRE l 200 ; PERSIST l ; EXEC
         pass 250 ~> _
         SECKILL.INFO l => {token a waiters 1}
         DEBUG SET-ACTIVE-EXPIRE 0
         PEXPIRE l 20
         b: read => [b _]",
    );
}

#[test]
fn waiters_follow_a_plain_lock() {
    let mut pair = Pair::start();
    for release in [
        "DEL l",
        "lua DEL l",
        "GETDEL l",
        "PEXPIRE l 20",
        "SECKILL.UNLOCK l old",
        "RENAME l other",
        "FLUSHALL",
    ] {
        pair.play(&format!(
            "SET l old PX 600000
             w: block SECKILL.LOCK l 600000 TOKEN new BLOCK 0
             {release}
             w: read => [new 1..9007199254740991]"
        ));
    }
}

#[test]
fn a_lock_that_is_overwritten_passes_its_waiters_on() {
    play(
        "SECKILL.LOCK l 600000 TOKEN a
         b: block SECKILL.LOCK l 600000 TOKEN b BLOCK 0
         c: block SECKILL.LOCK l 600000 TOKEN c BLOCK 0
         d: block SECKILL.LOCK l 600000 TOKEN d BLOCK 0
         SET l plain PX 20
         b: read => [b _]
         MULTI ; SECKILL.LOCK short 100 ; RENAME short l ; EXEC
         c: read => [c _]
         // A fresh LOCK would be an error here, so the waiter's is.
         MULTI ; DEL l ; RPUSH l item ; EXEC
         d: read => WRONGTYPE
         LLEN l => 1",
    );
}

#[test]
fn each_database_has_its_own_queue() {
    play(
        "SECKILL.LOCK l 600000 TOKEN a
         b: block SECKILL.LOCK l 600000 TOKEN b BLOCK 0
         c: SELECT 1
         c: SECKILL.LOCK l 600000 TOKEN x => [x _]
         c: block SECKILL.LOCK l 600000 TOKEN c BLOCK 0
         SELECT 1 ; SECKILL.UNLOCK l x ; SELECT 0 => [OK 1 OK]
         c: read => [c _]
         c: SECKILL.INFO l => {token c waiters 0}
         SECKILL.INFO l => {token a waiters 1}",
    );
}

#[test]
fn a_wait_that_times_out_is_a_free_refusal() {
    play(
        "SECKILL.LOCK l 600000 TOKEN a
         SECKILL.LOCK l 600000 TOKEN b BLOCK 20 ~> nil
         SECKILL.INFO l => {waiters 0}
         SECKILL.UNLOCK l a ; EXISTS l => [1 0]
         info seckill_scheduled_tasks ..> 0
         EXISTS l => 0",
    );
}

#[test]
fn block_does_not_wait_inside_multi_or_a_script() {
    play(
        "lua SECKILL.LOCK l 600000 TOKEN a BLOCK 0 => [a _]
         lua SECKILL.LOCK l 600000 TOKEN b BLOCK 0 ~> nil
         MULTI ; SECKILL.LOCK l 600000 TOKEN b BLOCK 0 ; EXEC ~> [_ _ [nil]]
         info seckill_waiters => 0",
    );
}

#[test]
fn waiters_with_one_token_share_a_place_and_an_answer() {
    play(
        "SECKILL.LOCK l 600000 TOKEN a
         b1: block SECKILL.LOCK l 600000 TOKEN b BLOCK 0
         c: block SECKILL.LOCK l 600000 TOKEN c BLOCK 0
         b2: block SECKILL.LOCK l 600000 TOKEN b BLOCK 0
         b3: block SECKILL.LOCK l 600000 TOKEN b BLOCK 0 ENTRY e
         SECKILL.LOCK l 600000 TOKEN b BLOCK 10 => nil
         SECKILL.INFO l => {waiters 4}
         b1: close
         SECKILL.UNLOCK l a
         b2: read => [b $fence]
         b3: read => [b $fence]
         SECKILL.INFO l => {token b entries 2 waiters 1}
         SECKILL.UNLOCK l b ; SECKILL.UNLOCK l b ENTRY e => [1 1]
         c: read => [c _]",
    );
}

#[test]
fn unlock_withdraws_a_waiting_token() {
    play(
        "SECKILL.LOCK l 600000 TOKEN a
         b1: block SECKILL.LOCK l 600000 TOKEN b BLOCK 0
         b2: block SECKILL.LOCK l 600000 TOKEN b BLOCK 0
         c: block SECKILL.LOCK l 600000 TOKEN c BLOCK 0
         d: block SECKILL.LOCK l 600000 TOKEN d BLOCK 0
         e: block SECKILL.LOCK l 600000 TOKEN e BLOCK 0
         SECKILL.UNLOCK l b ~> 0
         b1: read => nil
         b2: read => nil
         lua SECKILL.UNLOCK l c => 0
         c: read => nil
         MULTI ; SECKILL.UNLOCK l a ; SECKILL.UNLOCK l d ; EXEC => [_ _ _ [1 0]]
         d: read => nil
         e: read => [e _]",
    );
}

#[test]
fn a_waiter_that_is_unblocked_killed_or_gone_is_never_granted() {
    play(
        "SECKILL.LOCK l 600000 TOKEN a
         b: block SECKILL.LOCK l 600000 TOKEN b BLOCK 0
         c: block SECKILL.LOCK l 600000 TOKEN c BLOCK 0
         d: block SECKILL.LOCK l 600000 TOKEN d BLOCK 0
         e: block SECKILL.LOCK l 600000 TOKEN e BLOCK 0
         f: block SECKILL.LOCK l 600000 TOKEN f BLOCK 0
         g: block SECKILL.LOCK l 600000 TOKEN g BLOCK 0
         h: block SECKILL.LOCK l 600000 TOKEN h BLOCK 0
         i: block SECKILL.LOCK l 600000 TOKEN i BLOCK 0
         CLIENT UNBLOCK $b ; SECKILL.INFO l => [1 {waiters 7}]
         b: read => nil
         CLIENT KILL ID $c ; SECKILL.INFO l => [1 {waiters 6}]
         d: close
         SECKILL.INFO l => {waiters 5}
         CLIENT UNBLOCK $e ERROR => 1
         e: read => UNBLOCKED

         // Between the release and the grant.
         MULTI ; SECKILL.UNLOCK l a ; CLIENT UNBLOCK $f ; CLIENT KILL ID $g ; CLIENT UNBLOCK $h ERROR ; EXEC
         f: read => nil
         h: read => UNBLOCKED
         i: read => [i _]
         info seckill_waiters => 0
         info blocked_clients => 0",
    );
}

#[test]
fn a_grant_and_a_timeout_that_fall_together_give_one_true_reply() {
    let pair = Pair::start();
    let (mut holder, mut waiter) = (pair.client(), pair.client());
    for round in 0..60 {
        holder.call("SECKILL.LOCK l 600000 TOKEN a");
        waiter.send(format!("SECKILL.LOCK l 600000 TOKEN b BLOCK {}", 1 + round % 6));
        // The sleep makes the timeout and the release due in one turn of the event loop.
        let release = ["SECKILL.UNLOCK l a", "DEL l", "PEXPIRE l 1"][round / 6 % 3];
        holder.call("PING");
        holder.pipeline([release, "DEBUG SLEEP 0.003"]);
        let was_granted = !waiter.read().is_nil();
        assert_eq!(waiter.call("SECKILL.UNLOCK l b"), Reply::Int(was_granted.into()), "round {round}");
    }
}

#[test]
fn a_demoted_primary_unblocks_its_waiters_and_grants_nothing() {
    let mut pair = Pair::start();
    pair.play(&format!(
        "SECKILL.LOCK l 600000 TOKEN a
         b: send SECKILL.LOCK l 600000 TOKEN b BLOCK 0 ; PING
         info seckill_waiters ..> 1
         SECKILL.UNLOCK l a ; REPLICAOF 127.0.0.1 {} => [1 OK]
         b: read => UNBLOCKED
         info seckill_waiters ..> 0
         pass 30
         EXISTS l => 0
         REPLICAOF NO ONE
         SECKILL.LOCK l 600000 TOKEN c => [c _]",
        pair.replica.port()
    ));
}

#[test]
fn a_pause_defers_the_grant() {
    let mut pair = Pair::start();
    for release in ["SECKILL.UNLOCK l a", "PEXPIRE l 10", "FLUSHALL ASYNC"] {
        pair.play(&format!(
            "SECKILL.LOCK l 600000 TOKEN a => [a _]
             gone: block SECKILL.LOCK l 600000 TOKEN gone BLOCK 0
             b: block SECKILL.LOCK l 600000 TOKEN b BLOCK 0
             {release} ; CLIENT PAUSE 600000 WRITE
             gone: close
             pass 80 ~> _
             info seckill_waiters => 1
             CLIENT UNPAUSE
             b: read => [b _]
             SECKILL.UNLOCK l b => 1"
        ));
    }
}

#[test]
fn a_wait_times_out_during_a_pause() {
    play(
        "SECKILL.LOCK l 600000 TOKEN a
         b: HELLO 3
         b: send SET asked yes ; SECKILL.LOCK l 600000 BLOCK 200
         b: read => OK
         CLIENT PAUSE 600000 WRITE
         b: read => nil",
    );
}

#[test]
fn a_lock_that_is_still_loading_is_not_taken_for_a_free_one() {
    // The server serves its clients and its event loop between the keys of a slow load.
    Pair::with("key-load-delay 500\nloading-process-events-interval-bytes 1024\nrdbcompression no").play(
        "times 300 SET filler# <1024>
         SECKILL.LOCK l 600000 TOKEN a => [a $fence]
         b: block SECKILL.LOCK l 600000 TOKEN b BLOCK 0
         SECKILL.CREATE s 1 STREAM out ; SECKILL.DECR s ORDER o HOLD 10 ; DEBUG RELOAD
         XLEN out ..> 2
         SECKILL.INFO l => {token a fence $fence waiters 1}
         SECKILL.UNLOCK l a
         b: read => [b _]",
    );
}

#[test]
fn a_waiter_is_refused_while_the_server_has_too_few_replicas() {
    let mut pair = Pair::start();
    for release in ["DEL l", "PEXPIRE l 1"] {
        pair.play(&format!(
            "SECKILL.LOCK l 600000 TOKEN a => [a _]
             b: block SECKILL.LOCK l 600000 TOKEN b BLOCK 0
             {release} ; CONFIG SET min-replicas-to-write 9
             b: read => NOREPLICAS
             CONFIG SET min-replicas-to-write 0"
        ));
    }
}
