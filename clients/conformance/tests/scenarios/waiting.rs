//! A waiter can wait long, and one that gives up leaves nothing behind.

use std::thread::sleep;
use std::time::Duration;

use acceptance::Fault;
use conformance::{Driver, Request, Site, Topology};
use harness::{Client, wait_until};
use serde_json::json;

use crate::support::{
    LOCK, LONG, SALE, STREAM, calls, handle, is_free, let_requests_start, lock, occupy, read, release,
    vacate, wait_for_waiters,
};

pub fn outlasts_the_timeout_and_the_lease(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library_with(driver, json!({"timeout": 4000})), site.raw());
    occupy(&mut raw, LOCK);
    let waiter = lock(&library, LOCK, 6000);
    wait_for_waiters(&mut raw, LOCK, 1);
    assert_eq!(waiter.line_within(Duration::from_secs(7)), None);
    vacate(&mut raw, LOCK);
    waiter.note("held");
    assert_eq!(waiter.line_within(Duration::from_secs(1)), None);
    release(&waiter);
}

/// A library that cut its wait into rounds of 30 or 60 s would send the first waiter to the back.
pub fn keeps_its_place_for_a_minute(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), site.raw());
    occupy(&mut raw, LOCK);
    let first = lock(&library, LOCK, LONG);
    wait_for_waiters(&mut raw, LOCK, 1);
    let mut second = site.raw();
    second.send(format!("SECKILL.LOCK {LOCK} {LONG} TOKEN second BLOCK 0"));
    assert_eq!(first.line_within(Duration::from_secs(62)), None);
    vacate(&mut raw, LOCK);
    assert_ne!(raw.call(format!("SECKILL.INFO {LOCK}")).field("token"), "second");
    release(&first);
}

pub fn outlives_a_silent_connection(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), site.raw());
    occupy(&mut raw, LOCK);
    site.proxy().spoil("BLOCK", Fault::SwallowCommand);
    let waiter = lock(&library, LOCK, LONG);
    wait_until("the wait is swallowed", || site.proxy().has_struck());
    vacate(&mut raw, LOCK);
    release(&waiter);
}

pub fn uses_the_clients_database(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library_with(driver, json!({"database": 3})), site.raw());
    assert_eq!(raw.call("SELECT 3"), "OK");
    occupy(&mut raw, LOCK);
    let (waiter, reader) = (lock(&library, LOCK, LONG), read(&library, json!({})));
    wait_for_waiters(&mut raw, LOCK, 1);
    vacate(&mut raw, LOCK);
    release(&waiter);
    library.call("create", json!({"key": SALE, "stock": 1, "settings": {"stream": STREAM}}));
    assert_eq!(raw.call(format!("SECKILL.DECR {SALE} ORDER o1"))[0], "OK");
    handle(&reader, json!({"order": "o1"}));
    assert_eq!(site.raw().call("DBSIZE"), "0");
}

pub fn a_cancelled_waiter_leaves_the_queue(driver: &Driver, topology: Topology) {
    let site = Site::start(topology);
    let (library, mut raw) = (site.library(driver), site.raw());
    occupy(&mut raw, LOCK);
    for keys in [json!([LOCK]), json!(["{b}other", LOCK])] {
        let waiter = library.start("lock", json!({"keys": keys, "ttl": LONG, "wait": LONG}));
        wait_for_waiters(&mut raw, LOCK, 1);
        waiter.tell("cancel");
        waiter.failure("cancelled");
        wait_for_waiters(&mut raw, LOCK, 0);
    }
    let next = lock(&library, LOCK, LONG);
    vacate(&mut raw, LOCK);
    release(&next);
    assert!(is_free(&mut raw, LOCK) && is_free(&mut raw, "{b}other"));
}

#[track_caller]
fn assert_leaves_nothing(waiter: &Request, raw: &mut Client) {
    waiter.failure("cancelled");
    wait_until("the lock is free", || is_free(raw, LOCK));
}

pub fn a_cancellation_races_the_grant(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), site.raw());
    for round in 0..30 {
        occupy(&mut raw, LOCK);
        let waiter = lock(&library, LOCK, LONG);
        wait_for_waiters(&mut raw, LOCK, 1);
        let gap = Duration::from_micros(round * 30);
        if round % 2 == 0 {
            waiter.tell("cancel");
            sleep(gap);
            vacate(&mut raw, LOCK);
        } else {
            vacate(&mut raw, LOCK);
            sleep(gap);
            waiter.tell("cancel");
        }
        assert_leaves_nothing(&waiter, &mut raw);
    }
}

pub fn a_cancellation_meets_a_delayed_grant(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), site.raw());
    site.proxy().spoil(LOCK, Fault::DelayReply);
    let waiter = lock(&library, LOCK, LONG);
    wait_until("the lock is granted", || !is_free(&mut raw, LOCK));
    waiter.tell("cancel");
    let_requests_start(&site, driver);
    site.proxy().resume();
    assert_leaves_nothing(&waiter, &mut raw);
}

/// An `UNLOCK` on another connection can reach the server before the `LOCK` that it should undo.
pub fn a_cancellation_overtakes_its_request(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), site.raw());
    site.proxy().spoil(LOCK, Fault::DelayCommand);
    let waiter = lock(&library, LOCK, LONG);
    wait_until("the request is on its way", || site.proxy().has_struck());
    waiter.tell("cancel");
    let_requests_start(&site, driver);
    site.proxy().resume();
    wait_until("the request arrives", || {
        calls(&mut raw, "seckill.lock") + calls(&mut raw, "seckill.mlock") > 0
    });
    assert_leaves_nothing(&waiter, &mut raw);
}
