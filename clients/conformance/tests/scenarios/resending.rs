//! A named write is resent until it has an answer, takes effect once, and is never reported as refused.

use std::time::{Duration, Instant};

use acceptance::Fault;
use conformance::{Driver, Site, Topology};
use harness::{Client, wait_until};
use serde_json::json;

use crate::support::{LONG, SALE, assert_has, calls, check, create_sale, purchase, purchase_calls, sold};

pub fn a_lost_reply_is_made_good(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), create_sale(&site, "100"));
    let keys = [SALE, "{b}other"];
    check!(library, "create" {"key": keys[1], "stock": 100, "settings": {}} => true);
    // Each with a text that marks its command, and the units of SALE that are available after it.
    let writes = [
        ("unnamed", "buy", json!({"key": SALE, "quantity": 1, "buyer": "unnamed"}), 99),
        ("first", "buy", json!({"key": SALE, "quantity": 3, "order": "first", "hold": LONG}), 96),
        ("EXTEND", "extend", json!({"key": SALE, "order": "first", "ms": LONG}), 96),
        ("CONFIRM", "confirm", json!({"key": SALE, "order": "first"}), 96),
        ("AMEND", "amend", json!({"key": SALE, "order": "first", "delta": -1, "id": "a1"}), 97),
        ("REFUND", "refund", json!({"key": SALE, "order": "first"}), 99),
        ("MDECR", "mbuy", json!({"keys": keys, "quantities": [2, 1]}), 97),
        ("MDECR", "mbuy", json!({"keys": keys, "quantities": [2, 1], "order": "cart", "hold": LONG}), 95),
        ("MAMEND", "mamend", json!({"keys": keys, "order": "cart", "deltas": [1, 1], "id": "a1"}), 94),
        ("MCANCEL", "mcancel", json!({"keys": keys, "order": "cart"}), 97),
        ("RESTOCK", "restock", json!({"key": SALE, "delta": 10, "id": "r1"}), 107),
        ("SETSTOCK", "setstock", json!({"key": SALE, "total": 50, "version": 1}), 47),
    ];
    for (mark, op, arguments, available) in writes {
        site.proxy().spoil(mark, Fault::LoseReply);
        assert_eq!(library.call(op, arguments)["status"], "OK", "{op}");
        assert!(site.proxy().has_struck(), "{op} sent no {mark}");
        assert_eq!(raw.call(format!("SECKILL.INFO {SALE}")).field("available").int(), available, "{op}");
    }
}

pub fn a_silent_server_leaves_it_unknown(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let mut raw = create_sale(&site, "100");
    let hasty = site.library_with(driver, json!({"deadline": 5000, "timeout": 3000}));
    hasty.call("info", json!({"key": SALE}));
    site.proxy().spoil("unnamed", Fault::DelayReply);
    let request = hasty.start("buy", json!({"key": SALE, "quantity": 2, "buyer": "unnamed"}));
    wait_until("the purchase is sent", || site.proxy().has_struck());
    site.proxy().freeze();
    let order = request.failure("unknown").id;
    site.proxy().resume();

    wait_until("the purchase is made", || sold(&mut raw) == 2);
    check!(site.library(driver), "buy" {"key": SALE, "quantity": 2, "buyer": "unnamed", "order": order} =>
        {"status": "OK", "available": 98, "taken": 0});
    // The late reply must not be taken for this one's.
    check!(hasty, "buy" {"key": SALE, "quantity": 5} => {"status": "OK", "available": 93});
}

pub fn an_error_after_a_lost_reply_is_no_refusal(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) =
        (site.library_with(driver, json!({"deadline": 8000})), create_sale(&site, "100"));
    site.proxy().spoil("first", Fault::DelayReply);
    let request = library.start("buy", purchase("first"));
    wait_until("the purchase is made", || sold(&mut raw) == 1);
    assert_eq!(raw.call("CONFIG SET maxmemory 1"), "OK");
    site.proxy().reconnect_to(site.primary().port());
    site.proxy().resume();
    match request.answer() {
        Ok(outcome) => assert_eq!(outcome["status"], "OK"),
        Err(failure) => assert_eq!((&*failure.kind, &*failure.id), ("unknown", "first"), "{failure:?}"),
    }
}

/// A site whose replies wait for the replica, for up to `timeout` milliseconds.
fn holding_replies(topology: Topology, timeout: u64) -> (Site, Client) {
    let site = Site::start(topology);
    let mut raw = create_sale(&site, "100");
    site.primary().wait_for_replica(site.replica());
    assert_eq!(raw.call(format!("CONFIG SET seckill.wait-replicas 1 seckill.wait-timeout {timeout}")), "OK");
    (site, raw)
}

pub fn unreplicated_writes_are_resent(driver: &Driver, topology: Topology) {
    let (site, mut raw) = holding_replies(topology, 100);
    let library = site.library(driver);
    library.call("info", json!({"key": SALE}));
    let requests = site.with_replica_stopped(|| {
        let mut requests: Vec<_> =
            (0..10).map(|_| library.start("buy", json!({"key": SALE, "quantity": 1}))).collect();
        requests.push(library.start("restock", json!({"key": SALE, "delta": 5, "id": "r1"})));
        wait_until("writes are resent", || calls(&mut raw, "seckill.restock") > 1);
        requests
    });
    requests.iter().for_each(|request| assert_eq!(request.result()["status"], "OK"));
    check!(library, "info" {"key": SALE} => {"sold": 10, "stock": 105});
}

pub fn unreplicated_writes_end_as_unknown(driver: &Driver, topology: Topology) {
    let (site, mut raw) = holding_replies(topology, 100);
    let library = site.library_with(driver, json!({"deadline": 4000}));
    library.call("info", json!({"key": SALE}));
    let [order, restock, refund] = site.with_replica_stopped(|| {
        [
            library.start("buy", json!({"key": SALE, "quantity": 1})),
            library.start("restock", json!({"key": SALE, "delta": 5, "id": "r1"})),
            library.start("cancel", json!({"key": SALE, "order": "o1"})),
        ]
        .map(|request| request.failure("unknown").id)
    });
    assert_eq!((&*restock, &*refund), ("r1", "o1"));
    assert_eq!(raw.call(format!("SECKILL.ORDER {SALE} {order}")).field("state"), "sold");
    assert_eq!(sold(&mut raw), 1);
}

pub fn a_dropped_held_reply_is_made_good(driver: &Driver, topology: Topology) {
    let (site, mut raw) = holding_replies(topology, LONG);
    let library = site.library(driver);
    library.call("info", json!({"key": SALE}));
    let request = site.with_replica_stopped(|| {
        let request = library.start("buy", json!({"key": SALE, "quantity": 1}));
        wait_until("the purchase is made", || sold(&mut raw) == 1);
        assert!(raw.call("CLIENT KILL TYPE normal").int() > 0);
        // The purchase had its reply, but not the SYNC behind it. A new SYNC alone would prove nothing.
        wait_until("the purchase is resent", || purchase_calls(&mut raw) > 1);
        assert_eq!(request.line_within(Duration::ZERO), None);
        request
    });
    assert_has(&request.result(), &json!({"status": "OK", "available": 99, "taken": 0}));
}

pub fn a_counter_is_never_taken_twice(driver: &Driver) {
    let (site, mut raw) = holding_replies(Topology::Pair, LONG);
    let (library, take) = (site.library(driver), json!({"key": "{b}counter", "quantity": 3}));
    assert_eq!(raw.call("SET {b}counter 10"), "OK");
    site.proxy().spoil("counter", Fault::LoseReply);
    library.start("take", take.clone()).failure("unknown");
    check!(library, "take" take => {"status": "OK", "available": 4, "taken": 3});

    assert_eq!(raw.call("CONFIG SET seckill.wait-timeout 100"), "OK");
    site.with_replica_stopped(|| library.start("take", take).failure("unknown"));
    assert_eq!(raw.call("GET {b}counter"), "1");
}

pub fn a_call_has_its_own_deadline(driver: &Driver) {
    let (site, mut raw) = holding_replies(Topology::Pair, LONG);
    let library = site.library(driver);
    library.call("info", json!({"key": SALE}));
    let patient = site.with_replica_stopped(|| {
        let start = Instant::now();
        let hasty = library.start("buy", json!({"key": SALE, "quantity": 1, "order": "o1", "within": 3000}));
        wait_until("the purchase is made", || sold(&mut raw) == 1);
        let patient = library.start("buy", purchase("o2"));
        assert_eq!(hasty.failure("unknown").id, "o1");
        assert!(start.elapsed() < Duration::from_secs(19), "it waited for the client's own time limit");
        patient
    });
    assert_eq!(patient.result()["status"], "OK");
}
