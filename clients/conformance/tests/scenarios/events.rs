//! The event reader hands over every event at least once.

use std::thread::sleep;
use std::time::Duration;

use conformance::{Driver, Site, Topology};
use harness::{Client, wait_until};
use serde_json::json;

use crate::support::{LONG, SALE, STREAM, calls, check, create_sale, handle, pending, read, sell, stop};

pub fn are_typed(driver: &Driver, topology: Topology) {
    let site = Site::start(topology);
    let (library, mut raw) = (site.library(driver), create_sale(&site, &format!("3 STREAM {STREAM}")));
    raw.call(format!("SECKILL.DECR {SALE} 3 BUYER 张 ORDER o1 HOLD {LONG} DATA ¥99"));
    let order = raw.call(format!("SECKILL.ORDER {SALE} o1"));
    let reader = read(&library, json!({}));
    let held = json!({
        "entry": raw.call(format!("XRANGE {STREAM} - +"))[0][0].text(), "event": "held", "sale": SALE,
        "order": "o1", "buyer": "张", "quantity": 3, "data": "¥99", "at": order.field("created").int(),
        "deadline": order.field("deadline").int(), "delta": null, "id": null, "norestock": false, "from": null,
        "stream": STREAM, "deliveries": 1, "units": null,
    });
    handle(&reader, held);

    // The reader is waiting now, which must not hold up other calls.
    check!(library, "buy" {"key": SALE, "quantity": 1, "order": "o2", "queue": true} => {"status": "QUEUED"});
    handle(&reader, json!({"event": "queued", "order": "o2", "buyer": null, "data": null}));
    let steps = [
        (format!("EXTEND {SALE} o1 {}", 2 * LONG), json!({"event": "extended"})),
        (format!("CANCEL {SALE} o2"), json!({"event": "cancelled", "from": "queued"})),
        (format!("CONFIRM {SALE} o1"), json!({"event": "sold", "quantity": 3})),
        (
            format!("AMEND {SALE} o1 -1 a1 NORESTOCK"),
            json!({"event": "amended", "quantity": 2, "delta": -1, "id": "a1", "norestock": true, "from": "sold"}),
        ),
        (format!("REFUND {SALE} o1"), json!({"event": "refunded", "quantity": 2})),
        (format!("DECR {SALE}"), json!({"event": "sold", "order": null})),
        (format!("DECR {SALE} ORDER o3 HOLD 1"), json!({"event": "held"})),
    ];
    for (command, event) in steps {
        assert_eq!(raw.call(format!("SECKILL.{command}"))[0], "OK");
        handle(&reader, event);
    }
    handle(&reader, json!({"event": "expired", "order": "o3"}));
    wait_until("all is acknowledged", || pending(&mut raw) == 0);
    assert_eq!(raw.call(format!("XLEN {STREAM}")), "10");
    stop(&reader);
    site.assert_no_redirects();
}

pub fn are_acknowledged_after_the_handler(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), sell(&site, 1));
    let reader = read(&library, json!({"idle": 500}));
    for (deliveries, word) in [(1, "fail"), (2, "fail"), (3, "done")] {
        assert_eq!(reader.note("event")["deliveries"], deliveries);
        sleep(Duration::from_millis(200));
        assert_eq!(pending(&mut raw), 1);
        reader.tell(word);
    }
    wait_until("the event is acknowledged", || pending(&mut raw) == 0);
}

pub fn of_a_dead_worker_are_taken_over(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), sell(&site, 251));
    assert_eq!(raw.call(format!("XGROUP CREATE {STREAM} g 0")), "OK");
    // A live worker has the first entry, and a dead one has had all the rest for an hour.
    raw.call(format!("XREADGROUP GROUP g live COUNT 1 STREAMS {STREAM} >"));
    let abandoned = raw.call(format!("XREADGROUP GROUP g dead STREAMS {STREAM} >"));
    let ids: Vec<_> = abandoned[0][1].items().iter().map(|entry| entry[0].text()).collect();
    raw.call(format!("XCLAIM {STREAM} g dead 0 {} IDLE 3600000", ids.join(" ")));

    let reader = read(&library, json!({}));
    for order in 1..=250 {
        handle(&reader, json!({"order": format!("o{order}")}));
    }
    wait_until("only the live worker's entry is pending", || pending(&mut raw) == 1);
    assert_eq!(reader.line_within(Duration::from_millis(500)), None);
}

pub fn wait_for_replicas_with_no_setting(driver: &Driver) {
    let site = Site::start(Topology::Pair);
    let (library, mut raw) = (site.library(driver), sell(&site, 1));
    let reader = read(&library, json!({}));
    handle(&reader, json!({"order": "o0"}));
    site.with_replica_stopped(|| {
        assert_eq!(raw.call(format!("SECKILL.DECR {SALE} ORDER o1 NOWAIT"))[0], "OK");
        assert_eq!(reader.line_within(Duration::from_secs(1)), None);
    });
    handle(&reader, json!({"order": "o1"}));
}

pub fn are_trimmed_only_when_every_group_is_done(driver: &Driver, topology: Topology) {
    let site = Site::start_with(topology, Site::patient_server().set("stream-node-max-entries 1"));
    let (library, mut raw) = (site.library_with(driver, json!({"readonly": true})), sell(&site, 30));
    // Another group has read 20 entries, and acknowledged all of them but o12's.
    assert_eq!(raw.call(format!("XGROUP CREATE {STREAM} slow 0")), "OK");
    let taken = raw.call(format!("XREADGROUP GROUP slow worker COUNT 20 STREAMS {STREAM} >"));
    let mut ids: Vec<_> = taken[0][1].items().iter().map(|entry| entry[0].text()).collect();
    let unfinished = ids.remove(12);
    raw.call(format!("XACK {STREAM} slow {}", ids.join(" ")));
    let length = |raw: &mut Client| raw.call(format!("XLEN {STREAM}")).int();

    let reader = read(&library, json!({"trim": true}));
    for order in 0..30 {
        handle(&reader, json!({"order": format!("o{order}")}));
    }
    wait_until("the stream is trimmed", || length(&mut raw) <= 18);
    assert_eq!(length(&mut raw), 18, "an entry that is pending was trimmed");

    raw.call(format!("XACK {STREAM} slow {unfinished}"));
    raw.call(format!("SECKILL.DECR {SALE} ORDER o30"));
    handle(&reader, json!({"order": "o30"}));
    wait_until("the stream is trimmed again", || length(&mut raw) <= 12);
    let unread = raw.call(format!("XREADGROUP GROUP slow worker STREAMS {STREAM} >"));
    assert_eq!(unread[0][1].items().len(), 11, "an entry that was not read was trimmed");

    if topology == Topology::Cluster {
        let asked = ["xinfo|groups", "xpending"].map(|command| calls(&mut site.replica().client(), command));
        assert_eq!(asked, [0, 0], "a replica, which may be behind, was asked what to trim");
    }
}
