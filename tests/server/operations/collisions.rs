//! Where two things meet: deadlines beside a flood, and keys that expire in the middle of a command.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crate::support::Pair;

/// Ends the flood even if the test fails.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Plays `transcript` while other clients fill a queue with brief holds, and hand locks over, without pause.
fn play_in_a_flood(transcript: &str) {
    let mut pair = Pair::start();
    pair.play("SECKILL.CREATE flood 50 HOLD 1 RETAIN 1 LATE 1 MAXQUEUE 2000");
    let floods: [fn(usize) -> Vec<String>; 3] = [
        |round| {
            let purchases: String = (0..64).map(|n| format!("1 b{n} o{round}-{n} data ")).collect();
            vec![format!("SECKILL.BATCH flood QUEUE PURCHASES 64 {purchases}")]
        },
        |_| (0..50).map(|n| format!("SECKILL.LOCK flood{} 1 SHARED 0", n % 5)).collect(),
        |_| ["SECKILL.MLOCK 2 flood0 flood1 1 BLOCK 50"; 5].map(String::from).into(),
    ];
    let is_over = &AtomicBool::new(false);
    thread::scope(|scope| {
        let _stop = StopOnDrop(is_over);
        for flood in floods {
            let mut client = pair.client();
            scope.spawn(move || {
                for round in (0..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
                    assert!(!client.pipeline(flood(round)).iter().any(|reply| reply.is_error()));
                }
            });
        }
        pair.play("info seckill_purchases_queued ..> 100..999999999");
        pair.play(transcript);
    });
    pair.play("DEL flood");
}

#[test]
fn every_kind_of_lock_keeps_its_deadlines_in_a_flood() {
    play_in_a_flood(
        "SECKILL.LOCK l 600000 TOKEN a SHARED 2 ; SECKILL.LOCK l 30 SHARED 2
         SECKILL.LOCK l 600000 TOKEN b SHARED 2 BLOCK 0 => [b _]
         SECKILL.LOCK l 600000 SHARED 2 BLOCK 20 => nil
         SECKILL.MLOCK 2 l m 600000 BLOCK 20 => nil
         SECKILL.LOCK m 600000 TOKEN job ; SECKILL.UNLOCK m job KEEP 30
         w: block SECKILL.MLOCK 2 m l 6000 TOKEN w BLOCK 0 WATCHDOG 600000
         SECKILL.UNLOCK l a ; SECKILL.UNLOCK l b => [1 1]
         w: read => [w _]
         // Both keys get a renewal.
         SECKILL.INFO l ; SECKILL.INFO m ..> [{ttl 1..4900} {ttl 1..4900}]
         SECKILL.INFO l ; SECKILL.INFO m ..> [{token w ttl 4901..6000} {token w ttl 4901..6000}]",
    );
}

#[test]
fn another_sales_draw_queue_and_end_keep_their_times_in_a_flood() {
    play_in_a_flood(
        "SECKILL.CREATE s 300 LIMIT 1 START 4102444800000 DRAW
         times 1000 SECKILL.DECR s BUYER b# ORDER o# QUEUE
         clock 30 => $start
         SECKILL.ALTER s START $start
         SECKILL.INFO s ..> {sold 300 queue 700}
         clock 30 => $end
         SECKILL.ALTER s END $end
         SECKILL.INFO s ..> {sold 300 queue 0}",
    );
}

const ROUNDS: usize = 60;

/// `count key1 key2 ...`
fn keys(count: usize) -> String {
    (1..=count).fold(count.to_string(), |keys, n| format!("{keys} k{n}"))
}

/// Sends `command` when one of 128 keys is about to expire, a little later in each round. Gives its reply.
fn run_as_a_key_expires(pair: &Pair, round: usize, command: &str) -> harness::Reply {
    let expire = format!("PEXPIRE k{} 1", [1, 64, 128][round % 3]);
    let sleep = format!("DEBUG SLEEP 0.{:06}", round * 35);
    let reply = pair.client().pipeline([&expire, &sleep, command]).remove(2);
    assert!(!reply.is_error(), "{reply}");
    reply
}

/// The replies to `question` for the keys that are left, with `KEY` standing for each.
fn ask_each_key(pair: &Pair, question: &str) -> Vec<harness::Reply> {
    let replies = pair.client().pipeline((1..=128).map(|n| question.replace("KEY", &format!("k{n}"))));
    replies.into_iter().filter(|reply| !reply.is_nil()).collect()
}

#[test]
fn a_lock_that_expires_in_mid_command_leaves_all_or_none() {
    let mut pair = Pair::start();
    let keys = keys(128);
    for round in 0..ROUNDS {
        let mode = ["", "SHARED 0"][round / 3 % 2];
        pair.play(&format!("FLUSHALL ; SECKILL.MLOCK {keys} 600000 TOKEN t {mode}"));
        let is_lock = round / 6 % 2 == 0;
        let command = if is_lock {
            format!("MLOCK {keys} 900000 TOKEN t {mode}")
        } else {
            format!("MRENEW {keys} t 900000")
        };
        let is_done = run_as_a_key_expires(&pair, round, &format!("SECKILL.{command}")) != "0";
        let renewed = ask_each_key(&pair, "PTTL KEY").iter().filter(|ttl| ttl.int() > 600_000).count();
        assert_eq!(renewed, if is_done { 128 } else { 0 }, "round {round}");
        pair.primary.assert_replica_matches(&pair.replica);
    }
}

#[test]
fn a_sale_that_expires_in_mid_command_leaves_all_or_none() {
    let mut pair = Pair::start();
    let keys = keys(128);
    for round in 0..ROUNDS {
        pair.play(&format!(
            "FLUSHALL ; times 128 SECKILL.CREATE k# 9 ; SECKILL.MDECR {keys} {} ORDER o HOLD 600000",
            "1 ".repeat(128)
        ));
        let (command, state) = [("MCONFIRM", "sold"), ("MCANCEL", "cancelled")][round / 3 % 2];
        let is_done = run_as_a_key_expires(&pair, round, &format!("SECKILL.{command} {keys} o"))[0] == "OK";
        let lines = ask_each_key(&pair, "SECKILL.ORDER KEY o");
        assert!(lines.len() >= 127);
        assert!(
            lines.iter().all(|line| line.field("state") == if is_done { state } else { "held" }),
            "round {round}"
        );
        pair.primary.assert_replica_matches(&pair.replica);
    }
}
