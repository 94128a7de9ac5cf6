//! A refusal that passes is waited out, without a storm of resends. Lost writes are reported.

use std::thread::sleep;
use std::time::{Duration, Instant};

use acceptance::Fault;
use conformance::{Driver, Site, Topology, Trouble};
use harness::wait_until;
use serde_json::json;

use crate::support::{
    LOCK, LONG, SALE, STREAM, check, create_sale, errors, handle, is_free, let_requests_start, lock, occupy,
    purchase, read, release, sold,
};

pub fn pass_for_buyers_and_readers(driver: &Driver, trouble: Trouble) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), create_sale(&site, &format!("5 STREAM {STREAM}")));
    assert_eq!(raw.call(format!("SECKILL.DECR {SALE} ORDER before"))[0], "OK");
    // One reader meets the trouble while it runs, and the other at its start.
    let running = read(&library, json!({"group": "running"}));
    handle(&running, json!({"order": "before"}));
    wait_until("it is acknowledged", || raw.call(format!("XPENDING {STREAM} running"))[0] == "0");
    let (reader, buyer) = trouble.during(site.primary(), || {
        let (reader, buyer) = (read(&library, json!({"report": true})), library.start("buy", purchase("o1")));
        reader.note("trouble");
        if trouble == Trouble::Oom {
            assert!(buyer.failure("failed").message.contains("OOM"));
            return (reader, None);
        }
        assert_eq!(buyer.line_within(Duration::from_secs(2)), None);
        (reader, Some(buyer))
    });
    assert_eq!(buyer.unwrap_or_else(|| library.start("buy", purchase("o1"))).result()["status"], "OK");
    for order in ["before", "o1"] {
        assert_eq!(reader.note_after("trouble", "event")["order"], order);
        reader.tell("done");
    }
    handle(&running, json!({"order": "o1"}));
}

pub fn make_a_crowd_back_off_as_a_whole(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), create_sale(&site, "200"));
    assert_eq!(raw.call("CONFIG SET seckill.wait-replicas 1 seckill.wait-timeout 1"), "OK");
    let crowd: Vec<_> =
        (0..200).map(|number| library.start("buy", purchase(&format!("o{number}")))).collect();
    let_requests_start(&site, driver);
    wait_until("a purchase is refused", || errors(&mut raw, "NOREPLICAS") > 0);
    let (start, before) = (Instant::now(), errors(&mut raw, "NOREPLICAS"));
    sleep(Duration::from_secs(2));
    let batches = errors(&mut raw, "NOREPLICAS") - before;
    assert!(batches as f64 <= 30.0 * start.elapsed().as_secs_f64(), "{batches} batches were refused");

    assert_eq!(raw.call("CONFIG SET seckill.wait-timeout 1000"), "OK");
    let _replica = site.primary().start_replica();
    crowd.iter().for_each(|request| assert_eq!(request.result()["status"], "OK"));
    assert_eq!(sold(&mut raw), 200);
}

pub fn for_lost_writes_last_until_recovery(driver: &Driver) {
    let mut site = Site::start(Topology::Single);
    let mut raw = create_sale(&site, "2");
    assert_eq!(raw.call(format!("SECKILL.DECR {SALE} BUYER o1 ORDER o1"))[0], "OK");
    occupy(&mut raw, LOCK);
    site.restart_primary();

    let (library, mut raw) = (site.library(driver), site.raw());
    check!(library, "create" {"key": SALE, "stock": 2, "settings": {}} => true);
    library.start("buy", purchase("o2")).failure("lostwrites");
    library.start("confirm", json!({"key": SALE, "order": "o1"})).failure("lostwrites");
    assert_eq!(errors(&mut raw, "LOSTWRITES"), 2, "a refused write was resent");
    for wait in [0, 2000] {
        library.start("lock", json!({"keys": [LOCK], "ttl": LONG, "wait": wait})).failure("lostwrites");
    }
    let (refused, waiter) = (errors(&mut raw, "LOSTWRITES"), lock(&library, LOCK, LONG));
    wait_until("the waiter asks again", || errors(&mut raw, "LOSTWRITES") > refused + 2);

    check!(library, "import" {"key": SALE, "order": "o1", "state": "sold", "quantity": 1, "buyer": "o1"} =>
        {"status": "OK"});
    check!(library, "recover" {"key": SALE} => null);
    release(&waiter);
    check!(library, "buy" (purchase("o1")) => {"status": "OK", "available": 1, "taken": 0});
}

/// The request may have been granted, but the server that knew is gone. So there is nothing to report, only to wait for.
pub fn for_lost_writes_keep_a_waiter_whose_reply_was_lost(driver: &Driver) {
    let mut site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), site.raw());
    site.proxy().spoil(LOCK, Fault::DelayReply);
    let waiter = lock(&library, LOCK, LONG);
    wait_until("the lock is granted", || !is_free(&mut raw, LOCK));
    site.restart_primary();
    site.proxy().reconnect_to(site.primary().port());
    site.proxy().resume();

    let mut raw = site.raw();
    wait_until("the waiter asks again", || errors(&mut raw, "LOSTWRITES") > 2);
    assert_eq!(raw.call("SECKILL.RECOVER"), "OK");
    release(&waiter);
}
