//! How a primary comes to go on without a missing replica.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use harness::{Client, Server};

use super::{assert_refuses, let_pass};
use crate::support::commands::error_code;
use crate::support::replicas::*;
use crate::support::steps::{prepare, wait_for_stat};

const GRACE_MS: u64 = 2000;
/// How long a Sentinel may be silent and still count, and some more.
const SILENCE_MS: u64 = 2500;

fn pair() -> (Server, Server, Client) {
    pair_in_step(patient().set(format!("seckill.replica-grace {GRACE_MS}")))
}

/// Waits for a purchase to succeed, which must take a whole grace from `start`.
#[track_caller]
fn assert_sells_a_grace_after(start: Instant, client: &mut Client) {
    assert_eq!(resend(client, "SECKILL.DECR s ORDER o")[0], "OK");
    // The module counts in ticks of its timer.
    assert!(start.elapsed().as_millis() >= u128::from(GRACE_MS) * 3 / 4, "{:?}", start.elapsed());
    assert_eq!(standing(client), [1, 0, 0]);
}

#[test]
fn a_dead_replica_costs_one_grace() {
    let (primary, replica, mut client) = pair();
    let start = Instant::now();
    drop(replica);
    assert_sells_a_grace_after(start, &mut client);
    assert_eq!(client.call("XLEN {s}:events"), "1");
    assert_at_rest(&primary);
}

#[test]
fn a_frozen_replica_costs_one_grace_and_counts_again_when_it_thaws() {
    let (primary, replica, mut client) = pair();
    prepare(&mut client, ["CONFIG SET seckill.wait-timeout 200"]);
    let start = Instant::now();
    replica.freeze();
    assert_sells_a_grace_after(start, &mut client);
    replica.thaw();
    bring_in_step(&primary, 1);
    primary.assert_replica_matches(&replica);
}

#[test]
fn the_grace_does_not_run_while_the_primary_is_frozen() {
    let (primary, replica, mut client) = pair();
    promote(&replica);
    wait_for_stat(&mut client, "replicas_missing", 1);
    primary.freeze();
    let_pass(GRACE_MS + 500);
    let start = Instant::now();
    primary.thaw();
    assert_refuses(&mut client);
    assert_eq!(resend(&mut client, "SECKILL.DECR s ORDER o")[0], "OK");
    assert!(start.elapsed().as_millis() >= u128::from(GRACE_MS) / 2, "{:?}", start.elapsed());
}

#[test]
fn recover_ends_the_wait_for_good() {
    let (mut primary, replica, mut client) =
        pair_in_step(patient().set("appendonly yes\nappendfsync always"));
    drop(replica);
    wait_for_stat(&mut client, "replicas_missing", 1);
    assert_eq!(client.pipeline(["SECKILL.RECOVER", "SECKILL.DECR s"]), ["OK", "[OK 9 1]"]);
    primary.restart();
    assert_eq!(primary.client().call("SECKILL.DECR s"), "[OK 8 1]");
}

/// What a primary sees of a Sentinel: a connection with such a name, which sends `PING` until this is dropped.
struct FakeSentinel(Arc<AtomicBool>);

impl FakeSentinel {
    fn watching(server: &Server, number: u8) -> Self {
        let (mut client, is_gone) = (server.client(), Arc::new(AtomicBool::new(false)));
        let (sentinel, (pinged, pings)) = (Self(is_gone.clone()), mpsc::channel());
        prepare(&mut client, [format!("CLIENT SETNAME sentinel-{number:08}-cmd")]);
        thread::spawn(move || {
            while !is_gone.load(Relaxed) && client.try_call("PING").is_ok() {
                // Only the first is waited for.
                let _ = pinged.send(());
                let_pass(100);
            }
        });
        pings.recv().unwrap();
        sentinel
    }
}

impl Drop for FakeSentinel {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn the_grace_runs_only_while_most_sentinels_are_in_touch() {
    let (primary, replica, mut client) = pair();
    let [_first, second, third] = [1, 2, 3].map(|number| FakeSentinel::watching(&primary, number));
    let_pass(SILENCE_MS);
    drop((second, third, replica));
    let_pass(SILENCE_MS + GRACE_MS);
    assert_refuses(&mut client);

    let start = Instant::now();
    let _second = FakeSentinel::watching(&primary, 2);
    assert_sells_a_grace_after(start, &mut client);
}

#[test]
fn a_primary_remembers_its_sentinels_through_a_restart_until_recover() {
    let builder =
        patient().set(format!("seckill.replica-grace {GRACE_MS}\nappendonly yes\nappendfsync always"));
    let (mut primary, replica, _) = pair_in_step(builder);
    let sentinels = [1, 2, 3].map(|number| FakeSentinel::watching(&primary, number));
    let_pass(SILENCE_MS);
    primary.kill();
    drop((sentinels, replica));
    primary.restart();
    let _alone = FakeSentinel::watching(&primary, 1);
    let_pass(GRACE_MS + 1000);
    let mut client = primary.client();
    assert_refuses(&mut client);

    prepare(&mut client, ["SECKILL.RECOVER"]);
    let replica = replica_of(&primary, patient());
    bring_in_step(&primary, 1);
    let start = Instant::now();
    drop(replica);
    assert_sells_a_grace_after(start, &mut client);
}

#[test]
fn a_primary_that_asks_for_a_promotion_grants_no_lock_however_late_that_comes() {
    let (mut primary, replica, _) = pair();
    primary.restart();
    let_pass(GRACE_MS + 1000);
    assert_eq!(error_code(&primary.client().call("SECKILL.LOCK l 600000")), "NOREPLICAS");
    promote(&replica);
    assert_eq!(replica.client().call("SECKILL.LOCK l 600000 TOKEN only")[0], "only");
}

/// Restarts the primary from a snapshot that has the whole sale, but lacks a lease.
fn forget_a_lease(primary: &mut Server, lease_ms: u64) -> Client {
    prepare(&mut primary.client(), ["SAVE".into(), format!("SECKILL.LOCK forgotten {lease_ms}")]);
    primary.restart();
    primary.client()
}

#[test]
fn a_forgotten_lease_delays_the_grace_while_sentinels_are_asked_for_a_failover() {
    let (mut primary, replica, _) = pair();
    let _before = FakeSentinel::watching(&primary, 1);
    let_pass(SILENCE_MS);
    let start = Instant::now();
    let mut client = forget_a_lease(&mut primary, 2 * GRACE_MS);
    let _after = FakeSentinel::watching(&primary, 1);
    promote(&replica);
    assert_sells_a_grace_after(start + Duration::from_millis(2 * GRACE_MS), &mut client);
}

#[test]
fn a_forgotten_lease_costs_other_names_one_grace_where_nobody_is_asked_for_a_failover() {
    let (mut primary, _replica, _) = pair();
    let start = Instant::now();
    assert_sells_a_grace_after(start, &mut forget_a_lease(&mut primary, 3_600_000));
}
