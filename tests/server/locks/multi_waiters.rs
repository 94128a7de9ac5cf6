//! `MLOCK ... BLOCK`.

use harness::wait_until;

use crate::support::{Pair, play};

#[test]
fn a_waiter_has_a_place_at_every_key_and_takes_nothing_until_it_can_have_all() {
    play(
        "SECKILL.LOCK a 600000 TOKEN x ; SECKILL.LOCK b 600000 TOKEN y ; SECKILL.LOCK own 600000 TOKEN w
         w: block SECKILL.MLOCK 4 a b c own 900000 TOKEN w BLOCK 0 ENTRY e WATCHDOG 700000
         SECKILL.INFO a ; SECKILL.INFO b ; SECKILL.INFO own => [{waiters 1} {waiters 1} {waiters 0 entries 1}]
         info seckill_waiters => 1
         SECKILL.UNLOCK a x => 1
         pass 20
         EXISTS a c => 0
         later: block SECKILL.LOCK b 600000 TOKEN later BLOCK 0
         SECKILL.UNLOCK b y => 1
         w: read => [w $fence]
         SECKILL.INFO a ; SECKILL.INFO c => [{fence $fence ttl 800000..900000} {fence $fence watchdog \
             1..700000}]
         replica: SECKILL.INFO b ; SECKILL.INFO own => [{token w fence $fence} {entries 2}]
         SECKILL.MUNLOCK 4 a b c own w ENTRY e => 4
         later: read => [later _]",
    );
}

#[test]
fn of_two_clients_with_opposite_orders_one_disconnects_and_the_other_gets_both() {
    let mut pair = Pair::start();
    for (leaving, staying) in [("ab", "ba"), ("ba", "ab")] {
        pair.play(&format!(
            "SECKILL.MLOCK 2 a b 600000 TOKEN holder => [holder _]
             ab: block SECKILL.MLOCK 2 a b 600000 TOKEN ab BLOCK 0
             ba: block SECKILL.MLOCK 2 b a 600000 TOKEN ba BLOCK 0
             SECKILL.UNLOCK a holder
             {leaving}: close
             SECKILL.UNLOCK b holder
             {staying}: read => [{staying} _]
             SECKILL.MUNLOCK 2 a b {staying} => 2
             DBSIZE => 0
             info seckill_waiters => 0"
        ));
    }
}

#[test]
fn a_waiter_that_leaves_one_queue_leaves_them_all() {
    let mut pair = Pair::start();
    pair.play("SECKILL.MLOCK 2 a b 600000 TOKEN holder");
    for (leaving, reply) in [
        ("SECKILL.UNLOCK a w ~> 0", "nil"),
        ("SECKILL.UNLOCK free w ~> 0", "nil"),
        ("lua SECKILL.MUNLOCK 2 unrelated b w ~> 0", "nil"),
        ("CLIENT UNBLOCK $w", "nil"),
        ("CLIENT UNBLOCK $w ERROR", "UNBLOCKED"),
    ] {
        pair.play(&format!(
            "w: block SECKILL.MLOCK 3 a b free 600000 TOKEN w BLOCK 0
             {leaving}
             SECKILL.INFO a ; SECKILL.INFO b ; SECKILL.LOCK free 600000 => [{{waiters 0}} {{waiters 0}} [_ _]]
             w: read => {reply}
             DEL free"
        ));
    }
    pair.play(
        "SECKILL.MLOCK 3 free a b 600000 BLOCK 20 ~> nil
         lua SECKILL.MLOCK 2 free a 600000 BLOCK 0 ~> nil
         MULTI ; SECKILL.MLOCK 2 free a 600000 BLOCK 0 ; EXEC ~> [_ _ [nil]]
         info seckill_waiters => 0
         info seckill_scheduled_tasks ..> 0",
    );
}

#[test]
fn a_waiter_stops_later_requests_and_lets_them_pass_in_turns_that_double() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.LOCK busy 600000 TOKEN holder
         clock 0 => $arrival
         w: block SECKILL.MLOCK 2 busy free 600000 TOKEN w BLOCK 0",
    );
    let mut client = pair.client();
    // A busy machine can begin a turn late, but never early.
    for (passes, earliest_ms) in [(true, 1000), (false, 2000), (true, 4000)] {
        wait_until("the next turn begins", || {
            let replies =
                client.pipeline(["SECKILL.LOCK free 600000 TOKEN later", "SECKILL.UNLOCK free later"]);
            replies[0].is_nil() != passes
        });
        let waited_ms = client.now_ms() - pair.number("arrival");
        assert!(waited_ms >= earliest_ms, "the turn of {earliest_ms} ms began at {waited_ms}");
    }
    // It has kept its place.
    pair.play(
        "later: block SECKILL.LOCK busy 600000 TOKEN later BLOCK 0
         SECKILL.UNLOCK busy holder
         w: read => [w _]
         SECKILL.INFO busy => {token w waiters 1}",
    );
}

#[test]
fn a_token_that_holds_one_of_a_waiters_keys_passes_it_and_those_behind_it() {
    let mut pair = Pair::start();
    for taking in
        ["SECKILL.LOCK a 600000 TOKEN nested", "SECKILL.LOCK a 600000 TOKEN nested SHARED 0", "SET a nested"]
    {
        pair.play(&format!(
            "DEL a b ; {taking} ; SECKILL.LOCK b 600000 TOKEN first
             w: block SECKILL.MLOCK 2 a b 600000 TOKEN w BLOCK 0
             v: block SECKILL.MLOCK 2 b a 600000 TOKEN v BLOCK 0
             SECKILL.UNLOCK b first ; SECKILL.LOCK b 600000 TOKEN nested => [1 [nested _]]
             SECKILL.MUNLOCK 2 a b nested => 2
             w: read => [w _]
             SECKILL.MUNLOCK 2 a b w => 2
             v: read => [v _]"
        ));
    }
}

#[test]
fn a_client_that_holds_one_key_and_waits_for_another_under_a_new_token_does_not_deadlock_with_waiters() {
    play(
        "SECKILL.LOCK a 600000 TOKEN outer
         w: block SECKILL.MLOCK 2 a b 600000 TOKEN w BLOCK 0
         v: block SECKILL.MLOCK 2 a b 600000 TOKEN v BLOCK 0
         SECKILL.LOCK b 600000 TOKEN inner BLOCK 0 => [inner _]
         SECKILL.UNLOCK b inner ; SECKILL.UNLOCK a outer => [1 1]
         w: read => [w _]",
    );
}

#[test]
fn waiters_that_keep_arriving_do_not_keep_a_free_key_reserved() {
    let mut pair = Pair::start();
    pair.play("SECKILL.LOCK a 600000 TOKEN holder");
    let (mut client, mut arrivals) = (pair.client(), 0);
    // Each try comes just after a new waiter, which would stop it if it had phases of its own.
    wait_until("the free key is granted", || {
        arrivals += 1;
        pair.play(&format!("w{arrivals}: block SECKILL.MLOCK 2 a b 600000 BLOCK 0"));
        !client.call("SECKILL.LOCK b 600000").is_nil()
    });
    pair.play(&format!("SECKILL.INFO b => {{holders 1 waiters {arrivals}}}"));
}

#[test]
fn clients_whose_locks_always_overlap_do_not_starve_a_waiter() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.LOCK a 600000 TOKEN a
         w: block SECKILL.MLOCK 2 a b 600000 TOKEN w BLOCK 0",
    );
    // Each key is taken again just before the other is let go, for as long as the server allows it.
    let (mut client, mut keys) = (pair.client(), ["b", "a"]);
    wait_until("a key is refused", || {
        let [next, held] = keys;
        let grant = client.call(format!("SECKILL.LOCK {next} 600000 TOKEN {next}"));
        assert_eq!(client.call(format!("SECKILL.UNLOCK {held} {held}")), "1");
        keys.reverse();
        grant.is_nil()
    });
    pair.play("w: read => [w _]");
}

#[test]
fn a_waiter_does_not_pass_an_earlier_one_on_any_of_its_keys() {
    play(
        "SECKILL.LOCK a 600000 TOKEN reader SHARED 0
         writer: block SECKILL.LOCK a 600000 TOKEN writer BLOCK 0
         m: block SECKILL.MLOCK 2 b a 600000 TOKEN m SHARED 0 BLOCK 0
         n: block SECKILL.MLOCK 2 a b 600000 TOKEN n SHARED 0 BLOCK 0
         SECKILL.UNLOCK a reader
         writer: read => [writer _]
         EXISTS b => 0
         SECKILL.UNLOCK a writer
         m: read => [m _]
         n: read => [n _]
         SECKILL.INFO a ; SECKILL.INFO b => [{token m holders 2} {token m holders 2}]",
    );
}

#[test]
fn waiters_with_one_token_share_a_place_only_for_the_same_keys() {
    play(
        "SECKILL.MLOCK 2 a c 600000 TOKEN holder
         t1: block SECKILL.MLOCK 2 a b 600000 TOKEN t BLOCK 0
         other: block SECKILL.LOCK a 600000 TOKEN other BLOCK 0
         t2: block SECKILL.MLOCK 2 b a 600000 TOKEN t BLOCK 0
         t3: block SECKILL.MLOCK 2 a c 600000 TOKEN t BLOCK 0
         t1: close
         SECKILL.UNLOCK a holder
         t2: read => [t _]
         SECKILL.INFO a ; SECKILL.INFO c => [{token t} {token holder waiters 1}]
         SECKILL.UNLOCK c holder
         SECKILL.INFO c ..> {token t}
         t3: read => [t _]",
    );
}

#[test]
fn a_waiter_follows_each_key_however_it_is_freed() {
    let mut pair = Pair::start();
    pair.play("DEBUG SET-ACTIVE-EXPIRE 0");
    for release in [
        "DEL a b",
        "FLUSHALL",
        "PEXPIRE a 10 ; PEXPIRE b 30",
        "DEL b ; RENAME a elsewhere",
        "SECKILL.MUNLOCK 2 a b x",
    ] {
        pair.play(&format!(
            "DEL a b ; SECKILL.LOCK a 600000 TOKEN x SHARED 0 ; SET b x PX 600000
             w: block SECKILL.MLOCK 2 a b 600000 TOKEN w BLOCK 0
             {release}
             w: read => [w _]
             replica: SECKILL.INFO a ; SECKILL.INFO b => [{{token w mode exclusive}} {{token w}}]"
        ));
    }
}

#[test]
fn a_waiter_takes_nothing_if_one_key_turns_into_another_type() {
    play(
        "SECKILL.LOCK a 600000 TOKEN x
         w: block SECKILL.MLOCK 2 a b 600000 TOKEN w BLOCK 0
         next: block SECKILL.LOCK a 600000 TOKEN next BLOCK 0
         RPUSH b item ; SECKILL.UNLOCK a x
         w: read => WRONGTYPE
         next: read => [next _]",
    );
}

#[test]
fn a_waiter_that_loses_a_key_that_it_held_waits_for_that_one_too() {
    play(
        "SECKILL.LOCK own 600000 TOKEN w ; SECKILL.LOCK busy 600000 TOKEN x
         w: block SECKILL.MLOCK 2 own busy 600000 TOKEN w BLOCK 0
         MULTI ; DEL own ; SET own thief PX 600000 ; EXEC
         SECKILL.UNLOCK busy x
         pass 30
         GET own ; EXISTS busy => [thief 0]
         DEL own
         w: read => [w $fence]
         SECKILL.INFO own ; SECKILL.INFO busy => [{fence $fence} {fence $fence}]",
    );
}

#[test]
fn a_pause_defers_the_grant_and_a_demotion_ends_the_wait() {
    let mut pair = Pair::start();
    pair.play(&format!(
        "SECKILL.MLOCK 2 a b 600000 TOKEN x
         w: block SECKILL.MLOCK 2 a b 600000 TOKEN w BLOCK 0
         r: block SECKILL.MLOCK 2 b c 600000 TOKEN r SHARED 0 BLOCK 0 ; PING
         SECKILL.MUNLOCK 2 a b x ; CLIENT PAUSE 600000 WRITE
         pass 50 ~> _
         CLIENT UNPAUSE
         w: read => [w _]
         SECKILL.MUNLOCK 2 a b w ; REPLICAOF 127.0.0.1 {} => [2 OK]
         r: read => UNBLOCKED
         info seckill_waiters ..> 0
         DBSIZE => 0
         REPLICAOF NO ONE
         SECKILL.MLOCK 3 a b c 600000 => [_ _]",
        pair.replica.port()
    ));
}
