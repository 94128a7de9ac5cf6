//! Renewals and timeouts keep their times, whatever else is due.

use std::time::Duration;

use harness::{Reply, Server, wait_until};

use crate::support::steps::{atomically, numbered, prepare, stat};

/// Long, so that only a fault loses it and a busy machine does not.
const LEASE: Duration = Duration::from_secs(4);

fn take_watched_lock() -> String {
    format!("SECKILL.LOCK watched {} TOKEN t WATCHDOG 600000", LEASE.as_millis())
}

const SALES: usize = 20_000;

/// Makes work fall due in many sales at once, and a renewal and some timeouts just after it. Those must not
/// wait for the work to end, which shows in the sale's `field`. The server itself looks, so no speed matters.
fn assert_a_wave_is_overtaken(settings: &str, field: &str) {
    let server = Server::start();
    let mut client = server.client();
    prepare(&mut client, numbered(SALES, &format!("SECKILL.CREATE s# 1 {settings}")));
    let renewal_falls_due = format!("DEBUG SLEEP {}", LEASE.as_secs_f32() * 0.4);
    let lock = [take_watched_lock(), "PEXPIRETIME watched".into(), renewal_falls_due];
    let wave = atomically(numbered(SALES, "SECKILL.DECR s# ORDER o").chain(lock));
    let timeouts = numbered(2, "SECKILL.LOCK watched 1000 TOKEN late# BLOCK 1");
    let samples = || (0..SALES).step_by(SALES / 10).map(|sale| format!("SECKILL.INFO s{sale}"));
    let look = atomically(["PEXPIRETIME watched".into()].into_iter().chain(samples()));

    // The last of the wave goes in one write with what follows, so that the server has it all at once.
    let (queued, exec) = wave.split_at(wave.len() - 1);
    prepare(&mut client, queued);
    let replies = client.pipeline(exec.iter().cloned().chain(timeouts).chain(look));
    assert_eq!(replies[1..3], ["nil"; 2]);
    let (seen, first_expiry) = (replies.last().unwrap().items(), replies[0][SALES + 1].int());
    let is_done = |sale: &Reply| sale.field(field) == "0";
    assert!(!seen[1..].iter().all(is_done), "the timeouts waited for the whole wave");
    assert!(seen[0].int() > first_expiry, "the renewal waits for the wave");

    wait_until("the wave is over", || client.pipeline(samples()).iter().all(is_done));
    assert_eq!(stat(&mut client, "watched_locks"), 1);
}

#[test]
fn a_renewal_and_a_timeout_overtake_holds_that_fall_due_together() {
    assert_a_wave_is_overtaken("HOLD 1", "held");
}

#[test]
fn a_renewal_and_a_timeout_overtake_orders_that_are_forgotten_together() {
    assert_a_wave_is_overtaken("RETAIN 1", "orders");
}
