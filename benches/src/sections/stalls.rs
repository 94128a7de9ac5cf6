//! The longest stall in the life of a sale that grows to ten million orders and is then deleted, and
//! in that of a million small ones.

use std::ops::Range;
use std::thread::sleep;
use std::time::{Duration, Instant};

use harness::{Client, wait_until};

use super::Section;
use crate::probe::{self, IDLE, Phase, SHALLOW_PIPELINE};
use crate::run::Run;
use crate::sale::{in_batches, purchase, purchase_from, sale_total, small_sale};
use crate::samples::Samples;
use crate::wire::Wire;
use crate::workload::{STOCK, TAKEN};

pub const SECTION: Section = Section {
    name: "stalls",
    measure,
    table: |records| {
        probe::table(
            records,
            &[
                IDLE,
                BATCH,
                BUY,
                QUEUE,
                DRAIN,
                HOLD,
                EXPIRE,
                PAGE,
                SEARCH,
                UNLINK,
                OPEN,
                HOLD_EACH,
                EXPIRE_EACH,
            ],
        )
    },
    chart: None,
};

const BATCH: Phase = Phase("purchases in batches");
const BUY: Phase = Phase("purchases");
const QUEUE: Phase = Phase("purchases whose events queue");
const DRAIN: Phase = Phase("the backlog's drain");
const HOLD: Phase = Phase("holds, with a stream");
const EXPIRE: Phase = Phase("those holds expiring at once");
const PAGE: Phase = Phase("SCAN, 1,000 orders a page");
const SEARCH: Phase = Phase("SCAN for a state that no order has");
const UNLINK: Phase = Phase("UNLINK");
const OPEN: Phase = Phase("small sales being created");
const HOLD_EACH: Phase = Phase("a hold in each small sale");
const EXPIRE_EACH: Phase = Phase("the small sales' holds expiring at once");

fn measure(run: &Run) -> Samples {
    let mut samples = Samples::default();
    large_sale(run, &mut samples);
    small_sales(run, &mut samples);
    samples
}

fn large_sale(run: &Run, samples: &mut Samples) {
    let tenth = run.size(1_000_000, 2000);
    let server = run.server().start();
    let mut sale = Sale { client: server.client(), wire: Wire::to(&server) };
    assert_eq!(sale.client.call(format!("SECKILL.CREATE sale {STOCK} LIMIT 1")), "1");
    probe::idle(run, &server, samples);
    BATCH.probe(&server, samples, || {
        sale.wire.exchange_all(in_batches("", 0..7 * tenth, SHALLOW_PIPELINE, TAKEN), 1);
        7 * tenth
    });
    BUY.probe(&server, samples, || sale.buy(7 * tenth..8 * tenth, purchase));

    assert_eq!(sale.client.pipeline(["SECKILL.ALTER sale STREAM events", "DEL events"]), ["OK", "1"]);
    QUEUE.probe(&server, samples, || sale.buy(8 * tenth..9 * tenth, purchase));
    DRAIN.probe(&server, samples, || sale.drain());
    assert_eq!(sale.client.call("XLEN events"), tenth.to_string());

    // A hold with its event is the work of both the last two phases, so this is ample time to place them.
    let seconds: f64 = [QUEUE, DRAIN].iter().map(|phase| samples.median(&[phase.0, "seconds"])).sum();
    let deadline = Deadline::after(1.5 * seconds);
    HOLD.probe(&server, samples, || sale.buy(9 * tenth..10 * tenth, |index| deadline.hold(purchase(index))));
    deadline.sleep_until_near();
    EXPIRE.probe(&server, samples, || sale.wait_until_none("held"));
    sale.wait_until_none("backlog");
    assert_eq!(["sold", "orders"].map(|field| sale_total(&mut sale.client, field)), [9 * tenth, 10 * tenth]);
    assert_eq!(sale.client.call("XLEN events"), (3 * tenth).to_string());

    PAGE.probe(&server, samples, || sale.page_through(tenth));
    SEARCH.probe(&server, samples, || sale.search());
    UNLINK.probe(&server, samples, || sale.unlink());
}

fn small_sales(run: &Run, samples: &mut Samples) {
    let sales = run.size(1_000_000, 1000);
    let server = run.server().start();
    let (mut client, mut wire) = (server.client(), Wire::to(&server));
    OPEN.probe(&server, samples, || {
        let create =
            |index| (format!("SECKILL.CREATE {} 100 LIMIT 1 STREAM events", small_sale(index)), ":1");
        wire.exchange_all((0..sales).map(create), SHALLOW_PIPELINE)
    });
    let deadline = Deadline::after(2.5 * samples.median(&[OPEN.0, "seconds"]));
    HOLD_EACH.probe(&server, samples, || {
        let hold = |index| (deadline.hold(purchase_from(&small_sale(index), index)), TAKEN);
        wire.exchange_all((0..sales).map(hold), SHALLOW_PIPELINE)
    });
    deadline.sleep_until_near();
    EXPIRE_EACH.probe(&server, samples, || {
        wait_until("every hold has expired", || client.call("XLEN events") == (2 * sales).to_string());
        sales
    });
}

/// A moment at which many holds end together.
struct Deadline(Instant);

impl Deadline {
    fn after(seconds: f64) -> Self {
        Self(Instant::now() + Duration::from_secs_f64(0.2 + seconds))
    }

    fn hold(&self, purchase: String) -> String {
        format!("{purchase} HOLD {}", self.0.saturating_duration_since(Instant::now()).as_millis() + 1)
    }

    fn sleep_until_near(&self) {
        sleep(self.0.saturating_duration_since(Instant::now() + Duration::from_millis(100)));
    }
}

/// Each step gives the number of orders or events that it worked on.
struct Sale {
    client: Client,
    wire: Wire,
}

impl Sale {
    fn buy(&mut self, orders: Range<usize>, command: impl Fn(usize) -> String) -> usize {
        self.wire.exchange_all(orders.map(|index| (command(index), TAKEN)), SHALLOW_PIPELINE)
    }

    fn drain(&mut self) -> usize {
        let events = sale_total(&mut self.client, "backlog");
        assert_eq!(self.client.call("XGROUP CREATE events workers $ MKSTREAM"), "OK");
        self.wait_until_none("backlog");
        events
    }

    fn wait_until_none(&mut self, field: &str) -> usize {
        let at_first = sale_total(&mut self.client, field);
        wait_until(&format!("{field} is 0"), || sale_total(&mut self.client, field) == 0);
        at_first
    }

    fn page_through(&mut self, wanted: usize) -> usize {
        let (mut cursor, mut seen) = ("0".to_owned(), 0);
        while seen < wanted {
            let page = self.client.call(format!("SECKILL.SCAN sale {cursor} COUNT 1000"));
            cursor = page[0].to_string();
            seen += page[1].items().len();
            assert_ne!(cursor, "0", "the scan ended early");
        }
        seen
    }

    fn search(&mut self) -> usize {
        let mut cursor = "0".to_owned();
        loop {
            let page = self.client.call(format!("SECKILL.SCAN sale {cursor} COUNT 1000 STATE refunded"));
            assert_eq!(page[1], "[]");
            cursor = page[0].to_string();
            if cursor == "0" {
                return sale_total(&mut self.client, "orders");
            }
        }
    }

    fn unlink(&mut self) -> usize {
        let orders = sale_total(&mut self.client, "orders");
        assert_eq!(self.client.call("UNLINK sale"), "1");
        wait_until("the sale is freed", || self.client.info_int("memory", "lazyfree_pending_objects") == 0);
        orders
    }
}
