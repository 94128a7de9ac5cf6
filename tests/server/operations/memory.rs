//! Memory: what is reported, what is given back, and what works when there is none left.

use std::fmt::Debug;
use std::mem;
use std::ops::{Range, RangeBounds};

use harness::{Client, Reply, wait_until};

use crate::support::{Pair, play};

/// More than the server's own noise, and less than a leak of a few bytes for each name or order.
const SLACK_BYTES: i64 = 64 * 1024;

fn quiet_pair() -> Pair {
    Pair::with("repl-backlog-size 16kb\nslowlog-log-slower-than -1\nlatency-tracking no")
}

/// What the server has allocated, less its estimate of its buffers, which can take the result below zero.
fn used_bytes(client: &mut Client) -> i64 {
    client.call("MEMORY STATS").field("dataset.bytes").int()
}

/// The server trims its buffers and frees large values in the background.
fn wait_until_used(client: &mut Client, bytes: impl RangeBounds<i64> + Debug) {
    let mut last = 0;
    wait_until("the expected memory is in use", || {
        let used = used_bytes(client);
        if mem::replace(&mut last, used) != used {
            println!("{used} bytes are in use, and {bytes:?} should be");
        }
        bytes.contains(&used)
    });
}

/// Takes each of `names` with a watchdog, hands it to a waiter, and releases it.
fn use_locks(pair: &Pair, names: Range<usize>) {
    const AT_ONCE: usize = 50;
    let mut holder = pair.client();
    let mut waiters: Vec<_> = (0..AT_ONCE).map(|_| pair.client()).collect();
    for batch in names.step_by(AT_ONCE).map(|first| first..first + AT_ONCE) {
        holder.pipeline(
            batch.clone().map(|name| format!("SECKILL.LOCK l{name} 600000 TOKEN a WATCHDOG 600000")),
        );
        for (name, waiter) in batch.clone().zip(&mut waiters) {
            waiter.send(format!("SECKILL.LOCK l{name} 600000 TOKEN b BLOCK 600000 WATCHDOG 600000 ENTRY e"));
        }
        wait_until("all wait", || holder.info_int("seckill", "seckill_waiters") == AT_ONCE as i64);
        holder.pipeline(batch.clone().map(|name| format!("SECKILL.UNLOCK l{name} a")));
        assert!(waiters.iter_mut().all(|waiter| waiter.read()[0] == "b"));
        let release = |name| {
            if name % 2 == 0 { format!("DEL l{name}") } else { format!("SECKILL.UNLOCK l{name} b ENTRY e") }
        };
        assert!(holder.pipeline(batch.map(release)).iter().all(|reply| *reply == Reply::Int(1)));
    }
}

#[test]
fn released_locks_leave_no_key_timer_or_memory() {
    let mut pair = quiet_pair();
    let mut client = pair.client();
    let nothing_is_left = "
        DBSIZE => 0
        info seckill_waiters => 0
        info seckill_watched_locks ..> 0
        info seckill_scheduled_tasks ..> 0
        info connected_clients ..> 2
    ";
    use_locks(&pair, 0..500);
    pair.play(nothing_is_left);
    let before = used_bytes(&mut client);
    use_locks(&pair, 500..8000);
    pair.play(nothing_is_left);
    wait_until_used(&mut client, ..=before + SLACK_BYTES);
}

#[test]
fn memory_usage_is_true_and_a_large_value_is_freed_lazily() {
    let mut pair = quiet_pair();
    let mut client = pair.client();
    let entry = format!("LOCK k 600000 TOKEN a ENTRY {}#", "e".repeat(250));
    let with_data = format!("DECR k ORDER order# DATA {}", "d".repeat(500));
    let amendment = format!("DECR k 2 ORDER o# ; AMEND k o# -1 {}", "a".repeat(250));
    for (preparation, count, write) in [
        ("SECKILL.CREATE k 99999", 60_000, "DECR k BUYER buyer# ORDER order#"),
        ("SECKILL.CREATE k 99999 STREAM out ; DEL out", 30_000, "DECR k ORDER order# HOLD 600000"),
        ("SECKILL.CREATE k 1", 40_000, "RESTOCK k 1 restock#"),
        ("PING", 1024, &entry),
        ("SECKILL.CREATE k 99999", 5000, &with_data),
        ("SECKILL.CREATE k 0", 20_000, "DECR k ORDER order# QUEUE"),
        ("SECKILL.CREATE k 99999", 5000, &amendment),
        ("PING", 10_000, "LOCK k 600000 TOKEN token# SHARED 0"),
    ] {
        pair.play(preparation);
        let before = used_bytes(&mut client);
        // Not in a script, since the server keeps the room that it takes to replicate one.
        let numbered =
            |n: i32| write.split(" ; ").map(move |it| format!("SECKILL.{}", it.replace('#', &n.to_string())));
        pair.client().pipeline((0..count).flat_map(numbered));
        let reported = client.call("MEMORY USAGE k").int();
        // The allocator rounds sizes up.
        let margin = reported / 5 + SLACK_BYTES;
        wait_until_used(&mut client, before + reported - margin..=before + reported + margin);
        pair.play("CONFIG RESETSTAT ; UNLINK k\ninfo lazyfreed_objects ..> 1..9");
        wait_until_used(&mut client, ..=before + 2 * SLACK_BYTES);
    }
}

#[test]
fn with_retain_memory_is_flat_under_endless_traffic() {
    let mut pair = quiet_pair();
    // The order that stays held must not pin all that come after it.
    pair.play("SECKILL.CREATE s 9999999 RETAIN 1 ; SECKILL.DECR s BUYER patient ORDER patient HOLD 600000");
    let sizes: Vec<_> = (0..8)
        .map(|round| {
            pair.play(&format!(
                "times 5000 SECKILL.DECR s BUYER b{round}-# ORDER o{round}-#
                 times 1000 SECKILL.RESTOCK s 1 r{round}-#
                 times 300 SECKILL.DECR s 2 ORDER d{round}-# HOLD 600000 DATA <200>
                 times 300 SECKILL.AMEND s d{round}-# -1 <200> ; times 300 SECKILL.CANCEL s d{round}-#
                 times 1000 SECKILL.DECR s BUYER regular ORDER h{round}-# HOLD 1 ; SECKILL.CANCEL s last{round}
                 SECKILL.INFO s ..> {{orders 1}}
                 MEMORY USAGE s => $size{round}"
            ));
            pair.number(&format!("size{round}"))
        })
        .collect();
    assert!(sizes[7] <= sizes[..3].iter().max().unwrap() + SLACK_BYTES, "{sizes:?}");
    pair.play("SECKILL.INFO s => {sold 40000 held 1}");
}

#[test]
fn at_maxmemory_nothing_more_is_taken_and_all_can_be_settled() {
    play(
        "SET counter 9 ; SECKILL.LOCK l 600000 TOKEN a ; SECKILL.CREATE s 9 STREAM out ; SECKILL.RESTOCK s 1 r
         times 4 SECKILL.DECR s ORDER o# HOLD 600000
         b: block SECKILL.LOCK l 600000 TOKEN b BLOCK 0
         // Redis 8 takes no subscriber at maxmemory.
         events
         SECKILL.DECR s ORDER brief HOLD 20 ; CONFIG SET maxmemory 1
         SECKILL.ORDER s brief ..> {state expired}
         SECKILL.LOCK other 600000 ~> OOM
         SECKILL.LOCK l 600000 TOKEN a ~> OOM
         SECKILL.DECR counter ~> OOM
         SECKILL.DECR s ORDER o1 ~> OOM
         SECKILL.MDECR 1 s 1 ~> OOM
         SECKILL.CREATE t 1 ~> OOM
         SECKILL.RESTOCK s 1 r ~> OOM
         SECKILL.RENEW l a 900000 => 1
         SECKILL.UNLOCK l a => 1
         b: read => [b _]
         SECKILL.ALTER s PAUSE => OK
         SECKILL.CONFIRM s o1 => [OK 1]
         SECKILL.CANCEL s o2 => [OK 1]
         SECKILL.REFUND s o3 => [OK 1]
         SECKILL.EXTEND s o4 900000 => [OK _]
         SECKILL.INFO s => {available 8 held 1 sold 1 backlog 0}
         XLEN out => 10",
    );
}
