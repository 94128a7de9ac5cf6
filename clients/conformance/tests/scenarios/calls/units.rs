use conformance::{Driver, Library, Site, Topology};
use serde_json::json;

use crate::support::{LONG, SALE, STREAM, check, create_sale, handle, read};

pub fn named_units(driver: &Driver, topology: Topology) {
    let site = Site::start(topology);
    let library = site.library(driver);
    create_sale(&site, "5");
    seats(&library);
    codes(&library);
    many_units(&library);
    site.assert_no_redirects();
}

fn seats(library: &Library) {
    let key = "{b}hall";
    check!(library, "create" {"key": key, "stock": 0, "settings": {"kind": "seats", "stream": STREAM}} => true);
    check!(library, "addunits" {"key": key, "id": "A", "names": ["A1", "A2", "甲3"]} =>
        {"status": "OK", "available": 3, "added": 3});
    check!(library, "addunits" {"key": key, "id": "B", "names": ["B1", "B2", "B3", "B4", "B5", "B6"]} => {"added": 6});
    check!(library, "addunits" {"key": key, "id": "C", "names": ["A1"]} => {"status": "CONFLICT"});
    check!(library, "info" {"key": key} => {"kind": "seats", "available": 9});

    check!(library, "buy" {"key": key, "quantity": 2, "order": "o1", "pick": ["A2", "甲3"]} =>
        {"status": "OK", "taken": 2, "names": ["A2", "甲3"]});
    check!(library, "buy" {"key": key, "quantity": 1, "pick": ["A2"]} => {"status": "TAKEN", "names": []});
    check!(library, "buy" {"key": key, "quantity": 2, "order": "o2", "together": true, "hold": LONG} =>
        {"names": ["B1", "B2"]});
    check!(library, "buy" {"key": key, "quantity": 1, "order": "o3"} => {"names": ["A1"]});
    check!(library, "mbuy" {"keys": [key, SALE], "quantities": [1, 1], "order": "o4", "pick": ["B6"]} =>
        {"status": "OK", "units": 2, "names": ["B6"]});
    check!(library, "amend" {"key": key, "order": "o1", "delta": 0, "id": "a1", "drop": ["A2"], "pick": ["B3"]} =>
        {"status": "OK", "quantity": 2});
    check!(library, "order" {"key": key, "order": "o1"} => {"units": ["甲3", "B3"]});
    check!(library, "import" {"key": key, "order": "o5", "state": "sold", "quantity": 1, "pick": ["B4"]} =>
        {"status": "OK", "available": 2});

    check!(library, "seatmap" {"key": key} => "4100");
    check!(library, "seatmap" {"key": "{b}missing"} => null);
    check!(library, "units" {"key": key} => [
        {"name": "A1", "state": "sold", "order": "o3"}, {"name": "A2", "state": "free", "order": null},
        {"name": "甲3"}, {"state": "held", "order": "o2"}, {}, {}, {"order": "o5"}, {}, {"name": "B6"},
    ]);
    handle(&read(library, json!({})), json!({"order": "o1", "units": ["A2", "甲3"]}));
}

fn codes(library: &Library) {
    let key = "{b}vouchers";
    check!(library, "create" {"key": key, "stock": 0, "settings": {"kind": "codes", "hold": LONG}} => true);
    check!(library, "addunits" {"key": key, "id": "file-1", "names": ["X-1", "X-2"]} => {"added": 2});
    check!(library, "buy" {"key": key, "quantity": 1, "order": "o1"} => {"status": "OK", "names": []});
    check!(library, "confirm" {"key": key, "order": "o1"} => {"status": "OK"});
    check!(library, "order" {"key": key, "order": "o1"} => {"units": ["X-1"]});
    check!(library, "units" {"key": key} => [{"name": "X-1", "state": "sold"}, {"name": null, "state": "free"}]);
}

/// More than one page of the iterator.
fn many_units(library: &Library) {
    let (key, names) = ("{b}arena", (0..2500).map(|seat| format!("s{seat}")).collect::<Vec<_>>());
    check!(library, "create" {"key": key, "stock": 0, "settings": {"kind": "seats"}} => true);
    check!(library, "addunits" {"key": key, "id": "all", "names": names} => {"added": 2500});
    let listed: Vec<_> = names.iter().map(|name| json!({"name": name})).collect();
    check!(library, "units" {"key": key} => listed);
    // A bitmap is not text.
    check!(library, "seatmap" {"key": key} => (format!("{}f0", "ff".repeat(312))));
}
