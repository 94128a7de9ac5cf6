//! What the scenarios share.

use std::thread::sleep;
use std::time::Duration;

use conformance::{Driver, Library, Request, Site, with};
use harness::{Client, wait_until};
use serde_json::{Value, json};

pub const SALE: &str = "{b}sale";
pub const STREAM: &str = "{b}events";
pub const LOCK: &str = "{b}lock";
/// Milliseconds that outlast any scenario, so that a lock that was left behind stays to be seen.
pub const LONG: u64 = 600_000;

/// Calls `op` and checks the result's fields: `check!(library, "op" {arguments} => {fields})`.
macro_rules! check {
    ($library:expr, $op:literal $arguments:tt => $expected:tt) => {{
        let result = $library.call($op, serde_json::json!($arguments));
        $crate::support::assert_has(&result, &serde_json::json!($expected));
        result
    }};
}
pub(crate) use check;

#[track_caller]
pub fn assert_has(actual: &Value, expected: &Value) {
    assert!(has(actual, expected), "expected {expected}, got {actual}");
}

/// Extra fields are ignored, and each language has its own way to say that a field is not set.
fn has(actual: &Value, expected: &Value) -> bool {
    let is_unset = |value: &Value| {
        value.is_null() || *value == 0 || *value == false || *value == "" || *value == json!([])
    };
    let is_set = |value: &Value| *value == 1 || *value == true;
    match (actual, expected) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(name, it)| has(&actual[name], it)),
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, e)| has(a, e))
        }
        (_, Value::Bool(true)) => is_set(actual),
        _ => actual == expected || (is_unset(actual) && is_unset(expected)),
    }
}

/// Makes `SALE`, and gives the connection.
#[track_caller]
pub fn create_sale(site: &Site, stock_and_settings: &str) -> Client {
    let mut raw = site.raw();
    assert_eq!(raw.call(format!("SECKILL.CREATE {SALE} {stock_and_settings}")), "1");
    raw
}

/// One unit of `SALE`, for a buyer who is named after the order.
pub fn purchase(order: &str) -> Value {
    json!({"key": SALE, "quantity": 1, "buyer": order, "order": order})
}

#[track_caller]
pub fn sold(raw: &mut Client) -> i64 {
    raw.call(format!("SECKILL.INFO {SALE}")).field("sold").int()
}

/// Waits for the lock for as long as it takes.
pub fn lock<'a>(library: &Library<'a>, key: &str, ttl: u64) -> Request<'a> {
    library.start("lock", json!({"keys": [key], "ttl": ttl, "wait": LONG}))
}

#[track_caller]
pub fn hold<'a>(library: &Library<'a>, key: &str, ttl: u64) -> Request<'a> {
    let holder = lock(library, key, ttl);
    holder.note("held");
    holder
}

#[track_caller]
pub fn release(holder: &Request) {
    holder.tell("release");
    assert_eq!(holder.result(), true);
}

/// Takes the lock for a rival, whose token is `rival`.
#[track_caller]
pub fn occupy(raw: &mut Client, key: &str) {
    assert_eq!(raw.call(format!("SECKILL.LOCK {key} {LONG} TOKEN rival"))[0], "rival");
}

#[track_caller]
pub fn vacate(raw: &mut Client, key: &str) {
    assert_eq!(raw.call(format!("SECKILL.UNLOCK {key} rival")), "1");
}

#[track_caller]
pub fn wait_for_waiters(raw: &mut Client, key: &str, count: i64) {
    wait_until(&format!("{key} has {count} waiters"), || {
        raw.call(format!("SECKILL.INFO {key}")).field("waiters").int() == count
    });
}

pub fn is_free(raw: &mut Client, key: &str) -> bool {
    raw.call(format!("EXISTS {key}")) == "0"
}

/// How often the server has run `command`.
pub fn calls(raw: &mut Client, command: &str) -> usize {
    count_after(&raw.call("INFO commandstats").text(), &format!("cmdstat_{command}:calls="))
}

/// How many commands have carried purchases.
pub fn purchase_calls(raw: &mut Client) -> usize {
    calls(raw, "seckill.batch") + calls(raw, "seckill.decr")
}

/// How often the server has answered with the error `code`.
pub fn errors(raw: &mut Client, code: &str) -> usize {
    count_after(&raw.call("INFO errorstats").text(), &format!("errorstat_{code}:count="))
}

fn count_after(info: &str, label: &str) -> usize {
    let count = info.split_once(label).and_then(|(_, rest)| rest.split([',', '\r']).next());
    count.map_or(0, |count| count.parse().expect("a count"))
}

/// Not counting `raw`, replicas and Sentinels.
pub fn connections(raw: &mut Client) -> usize {
    let list = raw.call("CLIENT LIST TYPE normal").text();
    list.lines().filter(|line| !line.contains("name=sentinel-")).count() - 1
}

/// Makes `SALE` with `STREAM`, and sells the orders `o0`, `o1` and so on.
pub fn sell(site: &Site, orders: usize) -> Client {
    let mut raw = create_sale(site, &format!("1000 STREAM {STREAM}"));
    for order in 0..orders {
        assert_eq!(raw.call(format!("SECKILL.DECR {SALE} ORDER o{order}"))[0], "OK");
    }
    raw
}

/// Reads `STREAM` as the consumer `c` of the group `g`, unless `changes` say otherwise.
pub fn read<'a>(library: &Library<'a>, changes: Value) -> Request<'a> {
    let usual = json!({"streams": [STREAM], "group": "g", "consumer": "c", "idle": LONG, "trim": false});
    library.start("read", with(usual, &changes))
}

#[track_caller]
pub fn handle(reader: &Request, expected: Value) -> Value {
    let event = reader.note("event");
    assert_has(&event, &expected);
    reader.tell("done");
    event
}

#[track_caller]
pub fn stop(reader: &Request) {
    reader.tell("cancel");
    let end = reader.answer();
    assert!(end.as_ref().map_or_else(|failure| failure.kind == "cancelled", Value::is_null), "{end:?}");
}

pub fn pending(raw: &mut Client) -> i64 {
    raw.call(format!("XPENDING {STREAM} g"))[0].int()
}

pub fn wait_for_group(raw: &mut Client) {
    wait_until("the group is made", || !raw.call(format!("XPENDING {STREAM} g")).is_error());
}

/// Waits until the driver has started every earlier request, and gives them a moment to reach the library.
pub fn let_requests_start(site: &Site, driver: &Driver) {
    drop(site.library_with(driver, json!({"topology": "single", "port": site.primary().port()})));
    sleep(Duration::from_millis(500));
}
