//! Readers and writers in one queue.

use crate::support::{Pair, play};

#[test]
fn readers_that_always_overlap_do_not_starve_a_writer() {
    play(
        "SECKILL.LOCK l 600000 TOKEN r1 SHARED 0 ; SECKILL.LOCK l 600000 TOKEN r2 SHARED 0
         writer: block SECKILL.LOCK l 600000 TOKEN writer BLOCK 0
         SECKILL.LOCK l 600000 TOKEN r3 SHARED 0 ~> nil
         SECKILL.MLOCK 2 m l 600000 TOKEN r3 SHARED 0 ~> nil
         r3: block SECKILL.LOCK l 600000 TOKEN r3 SHARED 0 BLOCK 0
         // A holder's new entry passes the queue.
         SECKILL.LOCK l 600000 TOKEN r2 SHARED 0 ENTRY inner BLOCK 0 => [r2 _]
         SECKILL.UNLOCK l r1 ; SECKILL.LOCK l 600000 TOKEN r1 SHARED 0 => [1 nil]
         SECKILL.UNLOCK l r2 => 1
         SECKILL.INFO l => {token r2 holders 1 waiters 2}
         SECKILL.UNLOCK l r2 ENTRY inner ; SECKILL.LOCK l 600000 TOKEN r1 SHARED 0 => [1 nil]
         writer: read => [writer _]
         SECKILL.INFO l => {mode exclusive holders 1 waiters 1}
         SECKILL.UNLOCK l writer
         r3: read => [r3 _]",
    );
}

#[test]
fn readers_at_the_head_are_granted_together_and_those_behind_a_writer_wait() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.LOCK l 600000 TOKEN first
         r1: block SECKILL.LOCK l 600000 TOKEN r1 SHARED 0 BLOCK 0
         r2: block SECKILL.LOCK l 900000 TOKEN r2 SHARED 0 BLOCK 0 ENTRY e WATCHDOG 700000
         w: block SECKILL.LOCK l 600000 TOKEN w BLOCK 0
         r3: block SECKILL.LOCK l 600000 TOKEN r3 SHARED 0 BLOCK 0
         SECKILL.UNLOCK l first
         r1: read => [r1 $f1]
         r2: read => [r2 $f2]
         SECKILL.INFO l => {token r1 ttl 1..600000 watchdog nil mode shared holders 2 waiters 2}
         SECKILL.UNLOCK l r1
         SECKILL.INFO l => {token r2 ttl 800000..900000 watchdog 600000..700000 waiters 2}
         SECKILL.UNLOCK l r2 ENTRY e
         w: read => [w $f3]
         // A downgrade lets the next readers in.
         SECKILL.LOCK l 600000 TOKEN w ENTRY read SHARED 0 BLOCK 0 ; SECKILL.UNLOCK l w => [[w $f3] 1]
         r3: read => [r3 $f4]
         replica: SECKILL.INFO l => {token w mode shared holders 2}",
    );
    assert!(["f1", "f2", "f3", "f4"].map(|name| pair.number(name)).is_sorted_by(|a, b| a < b));
}

#[test]
fn a_semaphore_lets_one_in_for_each_that_leaves_and_nobody_passes_a_stricter_waiter() {
    play(
        "times 2 SECKILL.LOCK l 600000 TOKEN t# SHARED 2
         a: block SECKILL.LOCK l 600000 TOKEN a SHARED 2 BLOCK 0
         b: block SECKILL.LOCK l 600000 TOKEN b SHARED 2 BLOCK 0
         c: block SECKILL.LOCK l 600000 TOKEN c SHARED 9 BLOCK 0
         SECKILL.LOCK l 600000 SHARED 0 ~> nil
         SECKILL.UNLOCK l t2
         a: read => [a _]
         SECKILL.INFO l => {holders 2 waiters 2}
         SECKILL.UNLOCK l a
         b: read => [b _]
         c: read => [c _]
         SECKILL.INFO l => {token t1 holders 3 waiters 0}",
    );
}

#[test]
fn a_waiter_is_granted_when_the_share_in_its_way_runs_out() {
    let mut pair = Pair::start();
    pair.play(
        "DEBUG SET-ACTIVE-EXPIRE 0 ; SECKILL.LOCK l 600000 TOKEN a SHARED 2
         SECKILL.LOCK l 100 SHARED 2 ; SECKILL.LOCK l 100 TOKEN b SHARED 2 BLOCK 0 => [[_ $first] [b $second]]
         SECKILL.UNLOCK l a ; SECKILL.LOCK l 600000 TOKEN writer BLOCK 0 => [1 [writer $third]]",
    );
    let [first, second, third] = ["first", "second", "third"].map(|fence| pair.number(fence) / 1000);
    assert!(second >= first + 99 && third >= second + 99, "{first} {second} {third}");
}

#[test]
fn readers_behind_a_writer_that_leaves_join_those_who_hold() {
    let mut pair = Pair::start();
    pair.play("SECKILL.LOCK l 600000 TOKEN a SHARED 0");
    for (name, leaving) in [
        ("closed", "closed: close"),
        ("withdrawn", "SECKILL.UNLOCK l w"),
        ("unblocked", "CLIENT UNBLOCK $unblocked"),
        ("killed", "CLIENT KILL ID $killed"),
    ] {
        pair.play(&format!(
            "{name}: block SECKILL.LOCK l 600000 TOKEN w BLOCK 0
             r: block SECKILL.LOCK l 600000 TOKEN r SHARED 0 BLOCK 0
             {leaving}
             r: read => [r _]
             SECKILL.UNLOCK l r => 1"
        ));
    }
    pair.play(
        "impatient: send SET asked yes ; SECKILL.LOCK l 600000 BLOCK 200
         impatient: read => OK
         SECKILL.LOCK l 600000 TOKEN r SHARED 0 BLOCK 0 => [r _]
         impatient: read => nil",
    );
}

#[test]
fn readers_wait_for_a_plain_lock_and_follow_a_deleted_one() {
    let mut pair = Pair::start();
    for holding in ["SET l old PX 600000", "SECKILL.LOCK l 600000", "times 2 SECKILL.LOCK l 600000 SHARED 0"]
    {
        pair.play(&format!(
            "DEL l ; {holding}
             a: block SECKILL.LOCK l 600000 TOKEN a SHARED 2 BLOCK 0
             b: block SECKILL.LOCK l 600000 TOKEN b SHARED 2 BLOCK 0
             DEL l
             a: read => [a _]
             b: read => [b _]
             SECKILL.INFO l => {{token a holders 2}}"
        ));
    }
}

#[test]
fn waiters_with_one_token_share_a_place_only_in_one_mode() {
    play(
        "SECKILL.LOCK l 600000 TOKEN first
         t1: block SECKILL.LOCK l 600000 TOKEN t SHARED 0 BLOCK 0 ENTRY one
         w: block SECKILL.LOCK l 600000 TOKEN w BLOCK 0
         t2: block SECKILL.LOCK l 600000 TOKEN t SHARED 0 BLOCK 0 ENTRY two
         t3: block SECKILL.LOCK l 600000 TOKEN t BLOCK 0 ENTRY write
         SECKILL.UNLOCK l first
         t1: read => [t $fence]
         t2: read => [t $fence]
         SECKILL.INFO l => {token t entries 2 mode shared holders 1}
         SECKILL.UNLOCK l t ENTRY one ; SECKILL.UNLOCK l t ENTRY two => [1 1]
         w: read => [w _]",
    );
}
