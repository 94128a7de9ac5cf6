//! Work goes on through a lost connection, a failover and a slot move.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use conformance::{DeadPort, Driver, Library, Move, Site, Topology};
use harness::{Client, PATIENCE, Protocol, SENTINEL_SERVICE, Server, wait_until};
use serde_json::{Value, json};

use crate::support::{
    LOCK, LONG, SALE, STREAM, check, create_sale, handle, hold, is_free, lock, pending, purchase, read,
    release, sell, sold, wait_for_waiters,
};

pub fn purchases_are_made_once(driver: &Driver, change: Move) {
    let mut site = Site::start_for(change);
    let library = site.library(driver);
    library.call("create", json!({"key": SALE, "stock": 1_000_000, "settings": {"stream": STREAM}}));
    let reader = read(&library, json!({"idle": 1000}));
    let mut seen = HashSet::new();
    let mut handle_event = || {
        seen.insert(reader.note("event")["order"].clone());
        reader.tell("done");
        seen.clone()
    };

    let (rounds, is_over) = (AtomicUsize::new(0), AtomicBool::new(false));
    let orders = thread::scope(|scope| {
        let buyers = scope.spawn(|| buy_until(&library, &is_over, &rounds));
        let two_more_rounds = || {
            let goal = rounds.load(SeqCst) + 2;
            wait_until("purchases go on", || rounds.load(SeqCst) >= goal || buyers.is_finished());
        };
        two_more_rounds();
        handle_event();
        site.make(change);
        two_more_rounds();
        is_over.store(true, SeqCst);
        buyers.join().expect("every purchase succeeds")
    });

    let mut raw = site.raw();
    assert_eq!(sold(&mut raw), orders.len() as i64);
    for order in &orders {
        let id = order.as_str().expect("an order id is text");
        assert!(!raw.call_args(&["SECKILL.ORDER", SALE, id]).is_nil(), "the order {id} was lost");
    }
    while !handle_event().is_superset(&orders) {}
}

/// Buys in rounds of concurrent purchases, and gives the orders' ids.
fn buy_until(library: &Library, is_over: &AtomicBool, rounds: &AtomicUsize) -> HashSet<Value> {
    let (mut orders, start) = (HashSet::new(), Instant::now());
    while !is_over.load(SeqCst) && start.elapsed() < 2 * PATIENCE {
        let buy = |order: &Value| library.start("buy", json!({"key": SALE, "quantity": 1, "order": order}));
        let round = [0, 1, 2, 3, 4].map(|caller| json!(format!("o{}", orders.len() + caller)));
        for (mut request, order) in round.each_ref().map(buy).into_iter().zip(round) {
            // A primary that has come back empty says so until it is demoted. The shop then sends the order again.
            wait_until("the order is taken", || match request.answer() {
                Ok(outcome) => {
                    assert_eq!(outcome["status"], "OK");
                    true
                }
                Err(failure) => {
                    assert!(
                        failure.kind == "lostwrites" || failure.message.contains("LOSTWRITES"),
                        "{failure:?}"
                    );
                    request = buy(&order);
                    false
                }
            });
            orders.insert(order);
        }
        rounds.fetch_add(1, SeqCst);
        sleep(Duration::from_millis(50));
    }
    orders
}

/// A failover on a busy machine can outlast the brief lease, so that lock may be reported lost. The other may not.
pub fn locks_stay_held(driver: &Driver, change: Move) {
    const BRIEF_LOCK: &str = "{b}brief";
    const BRIEF_TTL: u64 = 3000;
    const TTL: u64 = 18_000;

    let mut site = Site::start_for(change);
    let library = site.library(driver);
    let (holder, brief) = (lock(&library, LOCK, TTL), hold(&library, BRIEF_LOCK, BRIEF_TTL));
    let token = holder.note("held")["token"].clone();
    let waiter = lock(&library, LOCK, LONG);
    wait_for_waiters(&mut site.raw(), LOCK, 1);
    site.make(change);

    let (mut raw, moved, mut brief_end) = (site.raw(), Instant::now(), None);
    while moved.elapsed() < Duration::from_millis(TTL + 2000) {
        assert_eq!(holder.line_within(Duration::from_millis(200)), None);
        if brief_end.is_none() && is_free(&mut raw, BRIEF_LOCK) {
            brief_end = brief.line_within(Duration::from_millis(BRIEF_TTL));
            assert!(brief_end.as_ref().is_some_and(|end| end["error"] == "lost"), "not told: {brief_end:?}");
        }
    }
    let info = raw.call(format!("SECKILL.INFO {LOCK}"));
    assert_eq!(token, info.field("token").text());
    assert!(info.field("watchdog").int() > 0, "{info}");
    assert_eq!(waiter.line_within(Duration::ZERO), None);
    release(&holder);
    release(&waiter);
    assert!(is_free(&mut raw, LOCK));
}

pub fn a_failover_is_followed_past_a_dead_sentinel(driver: &Driver) {
    // The old primary goes on selling, and the Sentinel may not demote it, so only the Sentinel's word can move a client.
    let site = Site::start_with(Topology::Sentinel, Server::builder().set("seckill.wait-replicas 0"));
    let (mut old, new) = (create_sale(&site, "1000000"), site.replica());
    let dead = DeadPort::beside(site.replica());
    let library = site.library_with(driver, json!({"sentinels": [dead.port(), site.sentinel_port()]}));
    let buy = || library.call("buy", json!({"key": SALE, "quantity": 1}))["order"].clone();
    buy();
    site.primary().wait_for_replica(site.replica());
    assert_eq!(old.call("ACL SETUSER default -replicaof -slaveof"), "OK");

    let mut sentinel = site.sentinel();
    wait_until("the failover starts", || {
        sentinel.call(format!("SENTINEL FAILOVER {SENTINEL_SERVICE}")) == "OK"
    });
    // The promotion closes the replica's connections, so each question has a new one.
    let ask = |line: String| Client::connect(new.port(), Protocol::Resp2).ok()?.try_call(line).ok();
    wait_until("the replica is promoted", || ask("ROLE".into()).is_some_and(|role| role[0] == "master"));
    wait_until("a purchase reaches the new primary", || {
        let order = buy();
        let order = order.as_str().expect("an order id is text");
        ask(format!("SECKILL.ORDER {SALE} {order}")).is_some_and(|order| !order.is_nil())
    });
}

/// The application keeps running while its only server comes back with nothing.
pub fn a_lone_primary_restarts_empty(driver: &Driver) {
    let mut site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), sell(&site, 1));
    let (reader, holder) = (read(&library, json!({})), hold(&library, LOCK, 9000));
    handle(&reader, json!({"order": "o0"}));
    wait_until("the event is acknowledged", || pending(&mut raw) == 0);
    let waiter = lock(&library, LOCK, LONG);
    wait_for_waiters(&mut raw, LOCK, 1);
    site.restart_primary();

    check!(library, "create" {"key": SALE, "stock": 1, "settings": {"stream": STREAM}} => true);
    // An attempt on a connection that the crash closed leaves the outcome unknown. The next one is sure.
    let first = library.start("buy", purchase("o1")).answer().expect_err("the sale is stopped");
    assert!(first.kind == "lostwrites" || first.message.contains("LOSTWRITES"), "{first:?}");
    library.start("buy", purchase("o1")).failure("lostwrites");

    // The waiter is served with no operator's help, but not before the forgotten holder has been told.
    waiter.note("held");
    assert!(holder.line_within(Duration::ZERO).is_some_and(|end| end["error"] == "lost"));
    release(&waiter);

    check!(library, "recover" {"key": SALE} => null);
    check!(library, "buy" (purchase("o1")) => {"status": "OK", "taken": 1});
    handle(&reader, json!({"order": "o1"}));
}
