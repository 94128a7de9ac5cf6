//! However many wait for locks, they use few connections and hold up nothing else.

use std::collections::HashSet;

use conformance::{Driver, Site, Topology};
use harness::{Client, wait_until};

use crate::support::{
    LOCK, LONG, connections, create_sale, hold, is_free, let_requests_start, lock, occupy, purchase, release,
    vacate,
};

const MOST_CONNECTIONS: usize = 48;

#[track_caller]
fn assert_few_connections(raw: &mut Client) {
    let count = connections(raw);
    assert!(count <= MOST_CONNECTIONS, "the library has {count} connections");
}

pub fn share_one_lock(driver: &Driver, topology: Topology) {
    let site = Site::start(topology);
    let (library, mut raw) = (site.library(driver), site.raw());
    // The first crowd is one more than the pool.
    for size in [9, 200] {
        let holder = hold(&library, LOCK, LONG);
        let crowd: Vec<_> = (1..size).map(|_| lock(&library, LOCK, LONG)).collect();
        crowd.iter().for_each(|waiter| waiter.tell("release"));
        let_requests_start(&site, driver);
        assert_few_connections(&mut raw);
        release(&holder);
        let fences: HashSet<_> = crowd.iter().map(|waiter| waiter.note("held")["fence"].clone()).collect();
        assert_eq!(fences.len(), crowd.len());
        crowd.iter().for_each(|waiter| assert_eq!(waiter.result(), true));
        assert!(is_free(&mut raw, LOCK));
    }
}

pub fn on_many_locks_hold_up_nothing(driver: &Driver, topology: Topology) {
    let site = Site::start(topology);
    let (library, mut raw) = (site.library(driver), create_sale(&site, "1"));
    let keys: Vec<_> = (0..200).map(|number| format!("{LOCK}{number}")).collect();
    keys.iter().for_each(|key| occupy(&mut raw, key));
    let crowd: Vec<_> = keys.iter().map(|key| lock(&library, key, LONG)).collect();
    crowd.iter().for_each(|waiter| waiter.tell("release"));
    let_requests_start(&site, driver);

    release(&hold(&library, LOCK, LONG));
    assert_eq!(library.call("buy", purchase("o1"))["status"], "OK");
    // The last to come is served while all before it still wait.
    vacate(&mut raw, &keys[199]);
    assert_eq!(crowd[199].result(), true);
    assert_few_connections(&mut raw);

    keys[..199].iter().for_each(|key| vacate(&mut raw, key));
    crowd[..199].iter().for_each(|waiter| assert_eq!(waiter.result(), true));
    assert!(keys.iter().all(|key| is_free(&mut raw, key)));
    assert_few_connections(&mut raw);
    drop(library);
    wait_until("every connection is closed", || connections(&mut raw) == 0);
}
