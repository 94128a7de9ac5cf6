use std::collections::HashSet;

use conformance::{Driver, Library, Site, Topology};
use harness::{Client, wait_until};
use serde_json::{Value, json};

use crate::support::{LONG, STREAM, check};

/// 2100-01-01, and a day later.
const START: i64 = 4_102_444_800_000;
const END: i64 = START + 86_400_000;

pub fn sales(driver: &Driver, topology: Topology) {
    let site = Site::start(topology);
    let (library, mut raw) = (site.library(driver), site.raw());
    settings(&library);
    stock(&library);
    purchases(&library);
    counter(&library, &mut raw);
    settling(&library, &mut raw);
    late_payment(&library, &mut raw);
    carts(&library, &mut raw);
    queue_and_draw(&library);
    listing(&library, &mut raw);
    mistakes(&library, &mut raw);
    site.assert_no_redirects();
}

/// Checks a field that depends on the server's clock against the server's own reply.
#[track_caller]
fn assert_time(actual: &Value, raw: &mut Client, key_and_order: &str, field: &str) {
    assert_eq!(*actual, raw.call(format!("SECKILL.ORDER {key_and_order}")).field(field).int());
}

fn counter(library: &Library, raw: &mut Client) {
    let key = "{b}plain";
    check!(library, "take" {"key": key, "quantity": 1} => {"status": "NOTFOUND"});
    assert_eq!(raw.call(format!("SET {key} 5")), "OK");
    check!(library, "take" {"key": key, "quantity": 3} => {"status": "OK", "available": 2, "taken": 3});
    check!(library, "take" {"key": key, "quantity": 3} => {"status": "SOLDOUT", "available": 2, "taken": 0});
}

fn settings(library: &Library) {
    let key = "{b}settings";
    check!(library, "create" {"key": key, "stock": 9_007_199_254_740_991_u64, "settings": {
        "limit": 2, "start": START, "end": END, "hold": 60_000, "retain": 70_000, "late": 80_000, "maxqueue": 9,
        "stream": STREAM,
    }} => true);
    check!(library, "create" {"key": key, "stock": 1, "settings": {}} => false);
    let info = check!(library, "info" {"key": key} => {
        "state": "notstarted", "stock": 9_007_199_254_740_991_u64, "available": 9_007_199_254_740_991_u64,
        "limit": 2, "start": START, "end": END, "hold": 60_000, "retain": 70_000, "late": 80_000, "maxqueue": 9,
        "stream": STREAM, "paused": false, "backlog": 0, "commitment": null,
    });
    assert!(info["now"].as_i64().is_some_and(|now| (1_700_000_000_000..START).contains(&now)), "{info}");
    let buy = || library.call("buy", json!({"key": key, "quantity": 1, "buyer": "ann"}))["status"].clone();
    assert_eq!(buy(), "NOTSTARTED");

    check!(library, "alter" {"key": key, "settings": {"start": 0, "paused": true}} => null);
    check!(library, "info" {"key": key} => {"state": "paused", "paused": true, "start": null, "limit": 2});
    assert_eq!(buy(), "PAUSED");
    check!(library, "alter" {"key": key, "settings": {
        "limit": 0, "end": 0, "hold": 0, "retain": 0, "late": 0, "maxqueue": 0, "stream": "", "paused": false,
    }} => null);
    check!(library, "info" {"key": key} => {
        "state": "open", "limit": null, "end": null, "hold": null, "retain": null, "late": null,
        "maxqueue": null, "stream": null, "paused": false,
    });
    check!(library, "alter" {"key": key, "settings": {"end": 1_700_000_000_000_u64}} => null);
    assert_eq!(buy(), "ENDED");
    check!(library, "info" {"key": "{b}missing"} => null);
}

fn stock(library: &Library) {
    let key = "{b}stock";
    check!(library, "create" {"key": key, "stock": 10, "settings": {}} => true);
    check!(library, "restock" {"key": key, "delta": 5, "id": "r1"} => {"status": "OK", "available": 15, "added": 5});
    check!(library, "restock" {"key": key, "delta": 5, "id": "r1"} => {"status": "OK", "available": 15, "added": 0});
    check!(library, "restock" {"key": key, "delta": 6, "id": "r1"} => {"status": "CONFLICT"});
    check!(library, "restock" {"key": key, "delta": -99, "id": "r2"} => {"status": "SOLDOUT"});
    check!(library, "restock" {"key": key, "delta": -3, "id": "r3"} => {"status": "OK", "available": 12});
    check!(library, "buy" {"key": key, "quantity": 6} => {"status": "OK"});
    check!(library, "setstock" {"key": key, "total": 4, "version": 7} =>
        {"status": "OK", "available": 0, "shortfall": 2});
    check!(library, "info" {"key": key} => {"sold": 6, "shortfall": 2, "version": 7});
    check!(library, "setstock" {"key": key, "total": 50, "version": 6} => {"status": "STALE"});
    check!(library, "setstock" {"key": key, "total": 9, "version": 8} => {"status": "OK", "available": 3});

    // On a cluster, these keys are on three nodes.
    check!(library, "create" {"key": "{a}far", "stock": 1, "settings": {"paused": true}} => true);
    check!(library, "create" {"key": "{c}far", "stock": 2, "settings": {}} => true);
    check!(library, "stock" {"keys": ["{a}far", key, "missing", "{c}far", "{b}missing"]} => [
        {"state": "paused", "available": 1}, {"state": "open", "available": 3}, null,
        {"state": "open", "available": 2}, null,
    ]);
}

fn purchases(library: &Library) {
    let (key, buyer, order, data) = ("{b}手机 sale", "zoë 张", "订单\r\n1", "{\"price\": \"¥99\"}");
    check!(library, "create" {"key": key, "stock": 6, "settings": {"limit": 3}} => true);
    for taken in [2, 0] {
        check!(library, "buy" {"key": key, "quantity": 2, "buyer": buyer, "order": order, "data": data} =>
            {"status": "OK", "available": 4, "taken": taken, "order": order});
    }
    check!(library, "order" {"key": key, "order": order} => {
        "order": order, "state": "sold", "buyer": buyer, "quantity": 2, "ordered": 2, "data": data,
        "deadline": null, "late": null, "position": null,
    });
    check!(library, "buy" {"key": key, "quantity": 1, "buyer": buyer, "order": order} => {"status": "CONFLICT"});
    check!(library, "buy" {"key": key, "quantity": 2, "buyer": buyer} => {"status": "LIMIT", "taken": 0});

    let unnamed =
        || check!(library, "buy" {"key": key, "quantity": 1, "buyer": "bob"} => {"status": "OK", "taken": 1});
    let (first, second) = (unnamed()["order"].clone(), unnamed()["order"].clone());
    assert_ne!(first, second);
    check!(library, "buyer" {"key": key, "buyer": "bob"} =>
        {"held": 0, "sold": 2, "queued": 0, "orders": [{"order": second, "state": "sold"}, {"order": first}]});
    check!(library, "buy" {"key": key, "quantity": 3, "buyer": "cy"} => {"status": "SOLDOUT", "available": 2});
    check!(library, "info" {"key": key} => {"stock": 6, "available": 2, "sold": 4, "orders": 3, "buyers": 2});
    check!(library, "buy" {"key": "{b}missing", "quantity": 1} => {"status": "NOTFOUND"});
    check!(library, "order" {"key": key, "order": "missing"} => null);
    check!(library, "buyer" {"key": key, "buyer": "missing"} => null);
}

fn settling(library: &Library, raw: &mut Client) {
    let key = "{b}settling";
    check!(library, "create" {"key": key, "stock": 20, "settings": {"hold": LONG}} => true);
    check!(library, "buy" {"key": key, "quantity": 3, "buyer": "ann", "order": "o1"} => {"status": "OK"});
    check!(library, "buyer" {"key": key, "buyer": "ann"} => {"held": 3, "sold": 0});
    let extended = check!(library, "extend" {"key": key, "order": "o1", "ms": 2 * LONG} => {"status": "OK"});
    assert_time(&extended["deadline"], raw, "{b}settling o1", "deadline");
    let order = check!(library, "order" {"key": key, "order": "o1"} => {"state": "held", "deadline": extended["deadline"]});
    assert_time(&order["created"], raw, "{b}settling o1", "created");
    let length = order["deadline"].as_u64().zip(order["created"].as_u64()).map(|(end, start)| end - start);
    assert!(length.is_some_and(|length| (2 * LONG..3 * LONG).contains(&length)), "{order}");

    check!(library, "amend" {"key": key, "order": "o1", "delta": 2, "id": "a1"} =>
        {"status": "OK", "quantity": 5, "units": 2});
    check!(library, "amend" {"key": key, "order": "o1", "delta": -6, "id": "a2"} => {"status": "EXCEEDED"});
    check!(library, "info" {"key": key} => {"held": 5, "available": 15});
    check!(library, "confirm" {"key": key, "order": "o1"} => {"status": "OK", "units": 5});
    check!(library, "cancel" {"key": key, "order": "o1"} => {"status": "SOLD", "units": 0});
    check!(library, "extend" {"key": key, "order": "o1", "ms": 1} => {"status": "SOLD", "deadline": null});
    check!(library, "amend" {"key": key, "order": "o1", "delta": -1, "id": "a3", "norestock": true} =>
        {"status": "OK", "quantity": 4, "units": 1});
    check!(library, "order" {"key": key, "order": "o1"} => {"quantity": 4, "ordered": 3});
    check!(library, "refund" {"key": key, "order": "o1"} => {"status": "OK", "units": 4});
    check!(library, "confirm" {"key": key, "order": "o1"} => {"status": "REFUNDED"});

    check!(library, "buy" {"key": key, "quantity": 2, "order": "o2", "hold": 0} => {"status": "OK"});
    check!(library, "order" {"key": key, "order": "o2"} => {"state": "sold", "buyer": null});
    check!(library, "refund" {"key": key, "order": "o2", "norestock": true} => {"status": "OK", "units": 2});
    check!(library, "info" {"key": key} => {"lost": 3, "available": 17});

    check!(library, "buy" {"key": key, "quantity": 1, "order": "o3"} => {"status": "OK"});
    check!(library, "cancel" {"key": key, "order": "o3"} => {"status": "OK", "units": 1});
    check!(library, "buy" {"key": key, "quantity": 1, "order": "o3"} => {"status": "CANCELLED"});
    check!(library, "confirm" {"key": key, "order": "missing"} => {"status": "NOTFOUND"});
}

fn late_payment(library: &Library, raw: &mut Client) {
    let key = "{b}late";
    check!(library, "create" {"key": key, "stock": 2, "settings": {"late": LONG}} => true);
    check!(library, "buy" {"key": key, "quantity": 2, "order": "o1", "hold": 1} => {"status": "OK"});
    wait_until("the hold expires", || raw.call("SECKILL.ORDER {b}late o1").field("state") == "expired");
    let order = check!(library, "order" {"key": key, "order": "o1"} => {"state": "expired"});
    assert_time(&order["late"], raw, "{b}late o1", "late");
    check!(library, "extend" {"key": key, "order": "o1", "ms": 1} => {"status": "EXPIRED"});
    check!(library, "confirm" {"key": key, "order": "o1"} => {"status": "OK", "units": 2});
}

fn carts(library: &Library, raw: &mut Client) {
    let keys = ["{b}case", "{b}cable"];
    check!(library, "create" {"key": keys[0], "stock": 20, "settings": {}} => true);
    check!(library, "create" {"key": keys[1], "stock": 10, "settings": {}} => true);
    check!(library, "mbuy" {"keys": keys, "quantities": [1, 11]} => {"status": "SOLDOUT", "key": keys[1], "units": 0});
    check!(library, "mbuy" {"keys": keys, "quantities": [3, 2], "buyer": "ann", "order": "c1", "hold": LONG, "data": "d"}
        => {"status": "OK", "key": null, "units": 5, "order": "c1"});
    check!(library, "order" {"key": keys[1], "order": "c1"} =>
        {"state": "held", "quantity": 2, "buyer": "ann", "data": "d"});
    let extended = check!(library, "mextend" {"keys": keys, "order": "c1", "ms": 2 * LONG} => {"status": "OK", "key": null});
    assert_time(&extended["deadline"], raw, "{b}case c1", "deadline");
    check!(library, "mamend" {"keys": keys, "order": "c1", "deltas": [1, -3], "id": "a1"} =>
        {"status": "EXCEEDED", "key": keys[1]});
    check!(library, "mamend" {"keys": keys, "order": "c1", "deltas": [1, 2], "id": "a2"} => {"status": "OK", "units": 3});
    check!(library, "mconfirm" {"keys": keys, "order": "c1"} => {"status": "OK", "key": null, "units": 8});
    check!(library, "mcancel" {"keys": keys, "order": "c1"} => {"status": "SOLD", "key": keys[0], "units": 0});
    check!(library, "mextend" {"keys": keys, "order": "c1", "ms": 1} =>
        {"status": "SOLD", "key": keys[0], "deadline": null});
    check!(library, "mamend" {"keys": keys, "order": "c1", "deltas": [-1, -1], "id": "a3", "norestock": true} =>
        {"status": "OK", "units": 2});
    check!(library, "mrefund" {"keys": keys, "order": "c1"} => {"status": "OK", "units": 6});

    let order =
        check!(library, "mbuy" {"keys": keys, "quantities": [1, 2]} => {"status": "OK"})["order"].clone();
    check!(library, "mrefund" {"keys": keys, "order": order, "norestock": true} => {"status": "OK", "units": 3});
    check!(library, "mbuy" {"keys": keys, "quantities": [1, 1], "order": "c2", "hold": LONG} => {"status": "OK"});
    check!(library, "mcancel" {"keys": keys, "order": "c2"} => {"status": "OK", "units": 2});
    check!(library, "info" {"key": keys[1]} => {"lost": 3, "available": 7});
}

fn queue_and_draw(library: &Library) {
    let key = "{b}queue";
    check!(library, "create" {"key": key, "stock": 0, "settings": {"maxqueue": 1}} => true);
    check!(library, "buy" {"key": key, "quantity": 2, "buyer": "ann", "order": "q1", "queue": true} =>
        {"status": "QUEUED", "taken": 0, "order": "q1"});
    check!(library, "buy" {"key": key, "quantity": 1, "queue": true} => {"status": "FULL"});
    check!(library, "order" {"key": key, "order": "q1"} => {"state": "queued", "position": 1});
    check!(library, "buyer" {"key": key, "buyer": "ann"} => {"queued": 2});
    check!(library, "info" {"key": key} => {"queue": 1, "queued": 2});
    check!(library, "orders" {"key": key, "state": "queued"} => [{"order": "q1"}]);
    check!(library, "confirm" {"key": key, "order": "q1"} => {"status": "QUEUED"});

    let key = "{b}draw";
    check!(library, "create" {"key": key, "stock": 1, "settings": {"limit": 1, "start": START, "draw": true}} => true);
    let is_hash = |value: &Value| value.as_str().is_some_and(|hex| hex.len() == 64);
    assert!(is_hash(&check!(library, "info" {"key": key} => {"seed": null})["commitment"]));
    check!(library, "alter" {"key": key, "settings": {"start": 0}} => null);
    wait_until("the seed is shown", || is_hash(&library.call("info", json!({"key": key}))["seed"]));
}

fn listing(library: &Library, raw: &mut Client) {
    let key = "{b}listing";
    check!(library, "create" {"key": key, "stock": 5000, "settings": {}} => true);
    raw.pipeline((0..2100).map(|order| format!("SECKILL.DECR {key} ORDER o{order}")));
    // The pages before this order are empty when only holds are asked for.
    raw.call(format!("SECKILL.DECR {key} ORDER last HOLD {LONG}"));
    let all = library.call("orders", json!({"key": key}));
    let all = all.as_array().expect("a list");
    assert_eq!(
        (all.len(), all.iter().map(|order| &order["order"]).collect::<HashSet<_>>().len()),
        (2101, 2101)
    );
    check!(library, "orders" {"key": key, "state": "held"} => [{"order": "last", "state": "held"}]);
}

fn mistakes(library: &Library, raw: &mut Client) {
    raw.call("HSET {b}hash field value");
    let message = |op, arguments| library.start(op, arguments).failure("failed").message;
    assert!(message("buy", json!({"key": "{b}hash", "quantity": 1})).contains("WRONGTYPE"));
    assert!(message("confirm", json!({"key": "{b}hash", "order": "o1"})).contains("WRONGTYPE"));
    message("alter", json!({"key": "{b}missing", "settings": {"limit": 1}}));
    message("mbuy", json!({"keys": ["{b}case", "{b}case"], "quantities": [1, 1]}));
}
