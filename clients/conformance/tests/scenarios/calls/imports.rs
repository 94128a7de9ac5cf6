use conformance::{Driver, Library, Site, Topology};
use harness::Client;

use crate::support::{LONG, SALE, calls, check, create_sale};

pub fn imports_and_periods(driver: &Driver, topology: Topology) {
    let site = Site::start(topology);
    let (library, mut raw) = (site.library(driver), create_sale(&site, "5"));
    imports(&library, &mut raw);
    periods(&library, &mut raw);
    check!(library, "recover" {"key": SALE} => null);
    assert_eq!(calls(&mut raw, "seckill.recover"), 1);
    site.assert_no_redirects();
}

fn imports(library: &Library, raw: &mut Client) {
    let deadline = raw.now_ms() + LONG as i64;
    check!(library, "import" {
        "key": SALE, "order": "o1", "state": "held", "quantity": 2, "buyer": "ann", "deadline": deadline,
        "ordered": 3, "data": "¥99",
    } => {"status": "OK", "available": 3, "shortfall": 0});
    check!(library, "order" {"key": SALE, "order": "o1"} =>
        {"state": "held", "quantity": 2, "buyer": "ann", "deadline": deadline, "ordered": 3, "data": "¥99"});
    check!(library, "import" {"key": SALE, "order": "o2", "state": "sold", "quantity": 4} =>
        {"status": "OK", "available": 0, "shortfall": 1});
    check!(library, "import" {"key": SALE, "order": "o2", "state": "expired", "quantity": 4} => {"status": "STALE"});
}

fn periods(library: &Library, raw: &mut Client) {
    let (key, from) = ("{b}daily", raw.now_ms() - 1000);
    let period = serde_json::json!({"ms": LONG, "from": from});
    check!(library, "create" {"key": key, "stock": 5, "settings": {"limit": 1, "period": period}} => true);
    check!(library, "info" {"key": key} => {"period": LONG, "renews": from + LONG as i64, "kind": null});
}
