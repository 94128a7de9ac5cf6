//! Concurrent purchases share a `BATCH`, and nothing else.

use conformance::{Driver, Library, Request, Site, Topology, with};
use serde_json::{Value, json};

use crate::support::{
    LONG, SALE, assert_has, check, create_sale, let_requests_start, purchase, purchase_calls, sold,
};

/// Starts the purchases while the server is out of reach, so that they gather. The proxy is left frozen.
fn gather<'a>(
    site: &Site,
    driver: &Driver,
    library: &Library<'a>,
    purchases: impl Iterator<Item = Value>,
) -> Vec<Request<'a>> {
    library.call("info", json!({"key": SALE}));
    site.proxy().freeze();
    let requests = purchases.map(|purchase| library.start("buy", purchase)).collect();
    let_requests_start(site, driver);
    requests
}

fn numbered(count: usize) -> impl Iterator<Item = Value> {
    (0..count).map(|number| purchase(&format!("o{number}")))
}

pub fn each_caller_gets_its_own_outcome(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), create_sale(&site, "400 LIMIT 3"));
    let quantity = |number: usize| 1 + number as i64 % 4;
    let purchases = numbered(300).enumerate().map(|(number, mut purchase)| {
        (purchase["quantity"], purchase["data"]) = (quantity(number).into(), format!("d{number}").into());
        purchase
    });
    let requests = gather(&site, driver, &library, purchases);
    site.proxy().resume();

    let mut units = 0;
    for (number, request) in requests.iter().enumerate() {
        let (outcome, id) = (request.result(), format!("o{number}"));
        let order = raw.call(format!("SECKILL.ORDER {SALE} {id}"));
        let (status, taken) = match quantity(number) {
            4 => ("LIMIT", 0),
            _ if order.is_nil() => ("SOLDOUT", 0),
            quantity => ("OK", quantity),
        };
        assert_has(&outcome, &json!({"status": status, "taken": taken, "order": id}));
        assert!(
            order.is_nil() || (*order.field("buyer") == id && *order.field("data") == format!("d{number}"))
        );
        units += taken;
    }
    assert!(units >= 398 && sold(&mut raw) == units, "callers were given {units} units");
    let commands = purchase_calls(&mut raw);
    assert!(commands <= 100, "300 purchases took {commands} commands");
}

pub fn a_crowd_is_split_into_batches(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), create_sale(&site, "2000"));
    let requests = gather(&site, driver, &library, numbered(1100));
    site.proxy().resume();
    requests.iter().for_each(|request| assert_has(&request.result(), &json!({"status": "OK"})));
    assert_eq!(sold(&mut raw), 1100);
}

pub fn holds_and_queues_stay_apart(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), create_sale(&site, &format!("100 HOLD {LONG}")));
    let other = "{b}empty";
    check!(library, "create" {"key": other, "stock": 0, "settings": {}} => true);
    let kinds = [
        (json!({}), "OK", Some(LONG)),
        (json!({"hold": 0}), "OK", None),
        (json!({"hold": 2 * LONG}), "OK", Some(2 * LONG)),
        (json!({"key": other}), "SOLDOUT", None),
        (json!({"key": other, "queue": true}), "QUEUED", None),
    ];
    let purchases = numbered(50).zip(kinds.iter().cycle()).map(|(it, (options, ..))| with(it, options));
    let requests = gather(&site, driver, &library, purchases);
    site.proxy().resume();
    for (number, (request, (_, status, hold))) in requests.iter().zip(kinds.iter().cycle()).enumerate() {
        assert_eq!(request.result()["status"], *status);
        if *status == "OK" {
            let order = raw.call(format!("SECKILL.ORDER {SALE} o{number}"));
            let length = || (order.field("deadline").int() - order.field("created").int()) as u64;
            assert_eq!((order.field("state") == "held").then(length), *hold, "{order}");
        }
    }
}

pub fn a_mistake_fails_one_caller(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), create_sale(&site, "1000 LIMIT 1"));
    let purchases = numbered(500).enumerate().map(|(number, mut purchase)| {
        match number % 10 {
            // Only the server knows that this sale needs a buyer.
            1..=3 => drop(purchase.as_object_mut().and_then(|fields| fields.remove("buyer"))),
            5 => purchase["quantity"] = (-1).into(),
            6 => purchase["order"] = "o".repeat(257).into(),
            9 => purchase["data"] = "d".repeat(1025).into(),
            _ => {}
        }
        purchase
    });
    let requests = gather(&site, driver, &library, purchases);
    site.proxy().resume();
    for (number, request) in requests.iter().enumerate() {
        match number % 10 {
            1..=3 => assert!(request.failure("failed").message.contains("BUYER")),
            5 | 6 | 9 => drop(request.failure("failed")),
            _ => assert_has(&request.result(), &json!({"status": "OK", "taken": 1})),
        }
    }
    assert_eq!(sold(&mut raw), 200);
    let commands = purchase_calls(&mut raw);
    assert!(commands <= 40, "the mistakes cost {commands} commands");
}

pub fn a_cancellation_leaves_the_others(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), create_sale(&site, "100"));
    let requests = gather(&site, driver, &library, numbered(60));
    // The first callers are those whose commands are on their way.
    let is_cancelled = |number: usize| number < 8 || number.is_multiple_of(3);
    (0..60).filter(|&number| is_cancelled(number)).for_each(|number| requests[number].tell("cancel"));
    let_requests_start(&site, driver);
    site.proxy().resume();
    for (number, request) in requests.iter().enumerate() {
        match request.answer() {
            Ok(outcome) => {
                assert_has(&outcome, &json!({"status": "OK", "order": format!("o{number}")}));
                assert_eq!(raw.call(format!("SECKILL.ORDER {SALE} o{number}")).field("state"), "sold");
            }
            Err(failure) => assert!(
                is_cancelled(number) && ["cancelled", "unknown"].contains(&failure.kind.as_str()),
                "caller {number} got {failure:?}"
            ),
        }
    }
    assert_eq!(library.call("buy", purchase("later"))["status"], "OK");
}

pub fn load_is_counted_exactly(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) =
        (site.library(driver), create_sale(&site, &format!("1000000000 LIMIT 1 HOLD {LONG}")));
    let orders = library.call("load", json!({"keys": [SALE], "callers": 200, "ms": 500, "prefix": "o"}));
    assert_eq!(orders, sold(&mut raw));
}
