//! What replicas get, and what `WAIT` promises.

use crate::support::commands::WRITES;
use crate::support::{Pair, play};

#[test]
fn wait_covers_every_success_even_a_repeat_on_a_new_connection() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.LOCK l 600000 TOKEN a ; SET plain a PX 600000
         SECKILL.CREATE s 9 ; SECKILL.CREATE t 9 ; SECKILL.RESTOCK s 1 r
         SECKILL.MDECR 2 s t 1 1 ORDER sold ; SECKILL.DECR s ORDER held HOLD 600000
         SECKILL.CANCEL s cancelled ; SECKILL.DECR s ORDER refunded ; SECKILL.REFUND s refunded
         SECKILL.DECR t 99 ORDER queued QUEUE ; SECKILL.SETSTOCK t 9 1 ; SECKILL.AMEND s held 1 edit
         SECKILL.LOCK shared 600000 TOKEN a SHARED 0
         w: block SECKILL.LOCK l 600000 TOKEN w BLOCK 0
         // The replica now applies nothing, and so acknowledges nothing.
         replica: CLIENT PAUSE 600000 WRITE",
    );
    // A new connection's WAIT must count the replica out unless the command replicated nothing.
    let mut client = pair.client();
    for repeat in [
        "LOCK l 1 TOKEN a",
        "RENEW l a 1",
        "LOCK plain 1 TOKEN a",
        "RENEW plain a 1",
        "DECR s ORDER sold",
        "MDECR 2 s t 1 1 ORDER sold",
        "RESTOCK s 1 r",
        "CONFIRM s sold",
        "CANCEL s cancelled",
        "REFUND s refunded",
        "EXTEND s held 1",
        "ALTER s RESUME",
        "BATCH s PURCHASES 2 99 '' '' '' 1 '' sold ''",
        "DECR t 99 ORDER queued QUEUE",
        "MCONFIRM 2 s t sold",
        "MCANCEL 1 s cancelled",
        "MREFUND 1 s refunded",
        "MEXTEND 1 s held 1",
        "AMEND s held 1 edit",
        "MAMEND 1 s held 1 edit",
        "SETSTOCK t 9 1",
        "LOCK shared 1 TOKEN a SHARED 0",
        "MLOCK 2 l plain 1 TOKEN a",
        "MRENEW 2 l shared a 1",
    ] {
        let offset = client.info_int("replication", "master_repl_offset");
        pair.play(&format!("new: SECKILL.{repeat}"));
        assert!(client.info_int("replication", "master_repl_offset") > offset, "{repeat} replicated nothing");
        pair.play("new: WAIT 1 1 => 0\nnew: close");
    }
    pair.play(
        "SECKILL.UNLOCK l a => 1
         w: read => [w _]
         w: WAIT 1 1 => 0",
    );
    pair.replica.client().call("CLIENT UNPAUSE");
    pair.play("w: WAIT 1 0 => 1");
}

#[test]
fn wait_covers_a_grant_that_came_from_a_timer() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.LOCK l 600000 TOKEN a
         w: SET own write ; WAIT 1 0 => [OK 1]
         w: block SECKILL.LOCK l 600000 TOKEN w BLOCK 0
         replica: CLIENT PAUSE 600000 WRITE
         PEXPIRE l 1
         w: read => [w _]
         w: WAIT 1 20 => 0",
    );
    pair.replica.client().call("CLIENT UNPAUSE");
    pair.play("w: WAIT 1 0 => 1");
}

#[test]
fn a_late_replica_gets_the_same_times_and_tokens() {
    let mut pair = Pair::start();
    pair.play(
        "replica: CLIENT PAUSE 600000 WRITE
         SECKILL.LOCK l 600000 => [$token $fence]
         PEXPIRETIME l => $end
         SECKILL.CREATE s 9 STREAM out
         // By the replica's clock, all of these will be too late.
         MULTI ; SECKILL.DECR s ORDER paid HOLD 300 ; SECKILL.CONFIRM s paid ; EXEC
         MULTI ; SECKILL.LOCK short 300 TOKEN a ; SECKILL.LOCK short 600000 TOKEN a ENTRY e ; EXEC
         SECKILL.ORDER s paid ; XRANGE out - + => $books
         pass 350",
    );
    pair.replica.client().call("CLIENT UNPAUSE");
    pair.play(
        "replica: SECKILL.INFO l ; PEXPIRETIME l => [{token $token fence $fence} $end]
         replica: SECKILL.INFO short => {entries 2}
         replica: SECKILL.ORDER s paid ; XRANGE out - + => $books",
    );
}

#[test]
fn a_replica_refuses_writes() {
    play(&WRITES.map(|write| format!("replica: {write} => READONLY\n")).concat());
}

#[test]
fn a_replica_passes_effects_on_to_its_own_replica_and_aof() {
    let mut pair = Pair::with("appendonly yes\nappendfsync always");
    let second = pair.replica.start_replica();
    pair.play(
        "replica: info aof_rewrite_in_progress ..> 0
         replica: info aof_rewrite_scheduled ..> 0
         SECKILL.LOCK l 600000 ; SECKILL.CREATE s 9 STREAM out ; SECKILL.DECR s BUYER b ORDER o HOLD 1
         replica: SECKILL.ORDER s o ..> {state expired}
         DEBUG DIGEST => $digest",
    );
    pair.replica.assert_replica_matches(&second);
    pair.play(
        "failover
         restart
         DEBUG DIGEST => $digest",
    );
}

#[test]
fn a_coordinated_failover_waits_out_the_background_work() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.CREATE s 999 STREAM out
         SECKILL.LOCK watched 30 WATCHDOG 600000 ; times 200 SECKILL.DECR s ORDER o# HOLD # ; FAILOVER
         info role ..> slave",
    );
    std::mem::swap(&mut pair.primary, &mut pair.replica);
    pair.play(
        "promoted: SECKILL.INFO s ..> {available 999 held 0}
         promoted: XLEN out => 400
         promoted: EXISTS watched ..> 0",
    );
}
