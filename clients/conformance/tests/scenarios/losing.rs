//! A holder is told when its lock is lost, and only then.

use std::thread::sleep;
use std::time::{Duration, Instant};

use acceptance::Fault;
use conformance::{Driver, Site, Topology};
use harness::wait_until;
use serde_json::json;

use crate::support::{LOCK, LONG, hold, is_free, lock, occupy, release, vacate, wait_for_waiters};

/// Short enough to wait out, and long enough for a busy machine to renew in time.
const TTL: u64 = 6000;

pub fn a_deleted_lock_is_reported(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), site.raw());
    let one = hold(&library, LOCK, TTL);
    let several = library.start("lock", json!({"keys": ["{b}x", "{b}y"], "ttl": TTL, "wait": 0}));
    several.note("held");
    assert_eq!(raw.call(format!("DEL {LOCK} {{b}}y")), "2");
    occupy(&mut raw, LOCK);
    one.failure("lost");
    several.failure("lost");
    wait_until("the key that was left is free", || is_free(&mut raw, "{b}x"));
    vacate(&mut raw, LOCK);
}

pub fn a_silent_server_is_reported_before_the_lease_ends(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), site.raw());
    let holder = hold(&library, LOCK, TTL);
    site.proxy().freeze();
    // The server notices the partition a little later, and one last lease runs from then.
    sleep(Duration::from_secs(3));
    raw.call("CLIENT KILL TYPE normal");
    holder.failure("lost");
    assert!(!is_free(&mut raw, LOCK), "the holder was told after its lease had ended");
    site.proxy().resume();
    wait_until("the lock is free", || is_free(&mut raw, LOCK));
}

/// The lease is so long that no renewal notices first.
fn reports_the_loss_on(word: &str, driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), site.raw());
    let holder = hold(&library, LOCK, LONG);
    raw.call(format!("DEL {LOCK}"));
    occupy(&mut raw, LOCK);
    vacate(&mut raw, LOCK);
    holder.tell(word);
    holder.failure("lost");
    wait_until("the lock is free", || is_free(&mut raw, LOCK));
}

pub fn reentry_reports_a_lost_lock(driver: &Driver) {
    reports_the_loss_on("reenter", driver);
}

pub fn release_reports_a_lost_lock(driver: &Driver) {
    reports_the_loss_on("release", driver);
}

pub fn lost_replies_leave_nothing_held(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), site.raw());
    site.proxy().spoil(LOCK, Fault::LoseReply);
    release(&hold(&library, LOCK, LONG));
    assert!(site.proxy().has_struck() && is_free(&mut raw, LOCK));

    occupy(&mut raw, LOCK);
    site.proxy().spoil("BLOCK", Fault::LoseReply);
    let waiter = lock(&library, LOCK, LONG);
    wait_for_waiters(&mut raw, LOCK, 1);
    vacate(&mut raw, LOCK);
    waiter.note("held");

    site.proxy().spoil("UNLOCK", Fault::LoseReply);
    waiter.tell("release");
    // A client that resends by itself shows the library only the repeat's 0.
    let answer = waiter.answer();
    assert!(
        answer.as_ref().map_or_else(|failure| failure.kind == "lost", |done| *done == true),
        "{answer:?}"
    );
    assert!(site.proxy().has_struck() && is_free(&mut raw, LOCK));
}

pub fn closing_ends_the_renewals(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), site.raw());
    let _holder = hold(&library, LOCK, TTL);
    drop(library);
    wait_until("the lock is free", || is_free(&mut raw, LOCK));
}

pub fn renewals_stop_after_the_longest_time(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw, start) = (site.library(driver), site.raw(), Instant::now());
    let holder = library.start("lock", json!({"keys": [LOCK], "ttl": TTL, "wait": 0, "longest": TTL - 500}));
    holder.note("held");
    let watchdog = raw.call(format!("SECKILL.INFO {LOCK}")).field("watchdog").int();
    assert!(watchdog < TTL as i64 - 499, "the watchdog reaches past the longest time");
    holder.failure("lost");
    assert!(start.elapsed() > Duration::from_millis(TTL), "it was never renewed");
    wait_until("the lock is free", || is_free(&mut raw, LOCK));
}
