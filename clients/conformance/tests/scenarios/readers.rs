//! Readers among failing handlers, restarts and many streams.

use std::collections::HashSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use conformance::{Driver, Site, Topology};
use harness::wait_until;
use serde_json::json;

use crate::support::{
    SALE, STREAM, assert_has, check, connections, handle, pending, read, sell, stop, wait_for_group,
};

pub fn reach_new_events_past_slow_failures(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), sell(&site, 5));
    let reader = read(&library, json!({"idle": 100}));
    let (mut failures, mut handled) = (0, HashSet::new());
    while handled.len() < 50 {
        let event = reader.note("event");
        if event["data"] == "good" {
            handled.insert(event["order"].clone());
            reader.tell("done");
            continue;
        }
        failures += 1;
        assert!(failures <= 30, "only {} good events were handled", handled.len());
        if failures == 6 {
            assert_has(&event, &json!({"order": "o0", "deliveries": 2}));
            raw.pipeline((0..50).map(|order| format!("SECKILL.DECR {SALE} ORDER g{order} DATA good")));
        }
        sleep(Duration::from_millis(300));
        reader.tell("fail");
    }
}

pub fn take_batches_and_move_a_bad_event(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), sell(&site, 7));
    let reader = read(&library, json!({"idle": 100, "batch": 4, "tries": 3, "dead": "{b}dead"}));
    let batches: [(&[usize], u32, &str); 7] = [
        (&[0, 1, 2, 3], 1, "done"),
        (&[4, 5, 6], 1, "fail"),
        (&[4], 2, "done"),
        (&[5], 2, "fail"),
        (&[6], 2, "done"),
        (&[5], 3, "fail"),
        (&[7], 1, "done"),
    ];
    for (orders, deliveries, word) in batches {
        if orders == [7] {
            wait_until("the bad event is acknowledged", || pending(&mut raw) == 0);
            raw.call(format!("SECKILL.DECR {SALE} ORDER o7"));
        }
        let event = |order| json!({"stream": STREAM, "order": format!("o{order}"), "deliveries": deliveries});
        assert_has(&reader.note("events")["events"], &orders.iter().map(event).collect());
        // So that the next sweep finds all that failed equally overdue.
        sleep(Duration::from_millis(100));
        reader.tell(word);
    }
    let (dead, original) = (raw.call("XRANGE {b}dead - +"), raw.call(format!("XRANGE {STREAM} - +")));
    assert_eq!(dead.items().len(), 1);
    let entry = original[5][0].text();
    let fields =
        [("order", "o5"), ("event", "sold"), ("stream", STREAM), ("entry", &entry), ("deliveries", "3")];
    fields.iter().for_each(|(name, value)| assert_eq!(dead[0][1].field(name), value));
}

pub fn hand_back_their_events_when_stopped(driver: &Driver) {
    let site = Site::start(Topology::Single);
    let (library, mut raw) = (site.library(driver), sell(&site, 16));
    let first = read(&library, json!({}));
    handle(&first, json!({"order": "o0"}));
    assert_eq!(first.note("event")["order"], "o1");
    stop(&first);

    raw.call(format!("SECKILL.DECR {SALE} ORDER o16"));
    let second = read(&library, json!({"consumer": "another"}));
    for order in 1..=16 {
        handle(&second, json!({"order": format!("o{order}"), "deliveries": 1}));
    }
}

pub fn resume_their_own_events_after_a_crash(driver: &Driver, topology: Topology) {
    let site = Site::start(topology);
    let (library, mut raw) = (site.library(driver), sell(&site, 160));
    assert_eq!(raw.call(format!("XGROUP CREATE {STREAM} g 0")), "OK");
    let fetched = raw.call(format!("XREADGROUP GROUP g c COUNT 150 STREAMS {STREAM} >"));
    // An entry that was deleted meanwhile is still pending, but has no fields.
    assert_eq!(raw.call(format!("XDEL {STREAM} {}", fetched[0][1][0][0])), "1");
    let reader = read(&library, json!({}));
    for order in 1..160 {
        handle(&reader, json!({"order": format!("o{order}"), "deliveries": if order < 150 { 2 } else { 1 }}));
    }
    wait_until("all is acknowledged", || pending(&mut raw) == 0);
}

pub fn serve_many_streams_cheaply(driver: &Driver, topology: Topology) {
    let site = Site::start(topology);
    let (library, mut raw) = (site.library(driver), site.raw());
    let mut streams: Vec<_> = (0..202).map(|number| format!("{{s{number}}}events")).collect();
    streams.push(STREAM.into());
    let reader = read(&library, json!({"streams": streams, "trim": true}));
    wait_for_group(&mut raw);
    for number in (0..202).step_by(20) {
        let key = format!("{{s{number}}}");
        check!(library, "create" {"key": key, "stock": 1, "settings": {"stream": streams[number]}} => true);
        check!(library, "buy" {"key": key, "quantity": 1} => {"status": "OK"});
    }
    let seen: HashSet<_> =
        (0..11).map(|_| handle(&reader, json!({"event": "sold"}))["stream"].clone()).collect();
    assert_eq!(seen, streams.iter().step_by(20).map(|stream| json!(stream)).collect());

    let (start, before) = (Instant::now(), raw.info_int("stats", "total_commands_processed"));
    sleep(Duration::from_secs(3));
    let commands = raw.info_int("stats", "total_commands_processed") - before;
    assert!(
        commands as f64 <= 200.0 * start.elapsed().as_secs_f64(),
        "an idle reader sent {commands} commands"
    );
    assert!(connections(&mut raw) <= 16);
    site.assert_no_redirects();
}
