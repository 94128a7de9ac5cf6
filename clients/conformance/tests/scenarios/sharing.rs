//! Writes on their way to one server share one wait for its replicas.

use std::time::Duration;

use conformance::{Driver, Request, Site, Topology};
use serde_json::json;

use crate::support::{LOCK, LONG, SALE, calls, let_requests_start, lock};

pub fn one_wait_serves_every_kind_of_write(driver: &Driver, topology: Topology) {
    let site = Site::start(topology);
    let (library, mut raw) = (site.library(driver), site.raw());
    let sales: Vec<_> = (0..100).map(|number| format!("{SALE}{number}")).collect();
    for sale in &sales {
        assert_eq!(raw.call(format!("SECKILL.CREATE {sale} 5 HOLD {LONG}")), "1");
        assert_eq!(raw.call(format!("SECKILL.DECR {sale} ORDER paid"))[0], "OK");
    }
    assert_eq!(raw.info_int("seckill", "seckill_replicas_in_step"), 1);
    library.call("info", json!({"key": SALE}));
    assert_eq!(raw.call("CONFIG RESETSTAT"), "OK");

    let (writes, holders) = site.with_replica_stopped(|| {
        let buy = |key| library.start("buy", json!({"key": key, "quantity": 1}));
        let confirm = |key| library.start("confirm", json!({"key": key, "order": "paid"}));
        let writes: Vec<_> = sales.iter().flat_map(|key| [buy(key), confirm(key)]).collect();
        let holders: Vec<_> =
            (0..200).map(|number| lock(&library, &format!("{LOCK}{number}"), LONG)).collect();
        let_requests_start(&site, driver);
        let is_silent = |request: &Request| request.line_within(Duration::ZERO).is_none();
        assert!(writes.iter().chain(&holders).all(is_silent), "a caller heard of a write that was not safe");
        (writes, holders)
    });
    writes.iter().for_each(|write| assert_eq!(write.result()["status"], "OK"));
    holders.iter().for_each(|holder| drop(holder.note("held")));
    let waits = calls(&mut raw, "seckill.sync");
    assert!((1..=40).contains(&waits), "400 writes took {waits} waits");

    site.with_replica_stopped(|| {
        holders.iter().for_each(|holder| holder.tell("release"));
        let_requests_start(&site, driver);
    });
    holders.iter().for_each(|holder| assert_eq!(holder.result(), true));
    let waits = calls(&mut raw, "seckill.sync") - waits;
    assert!(waits <= 20, "200 releases took {waits} waits");
    site.assert_no_redirects();
}
