//! The longest stall in the life of a sale that grows to ten million orders and is then deleted.

use std::ops::Range;
use std::thread::sleep;
use std::time::{Duration, Instant};

use harness::{Client, wait_until};

use super::Section;
use crate::probe::{self, IDLE, Phase};
use crate::run::{Run, progress};
use crate::samples::Samples;
use crate::wire::{Wire, batches};
use crate::workload::{STOCK, TAKEN, purchase, sale_total};

pub const SECTION: Section = Section {
    name: "stalls",
    measure,
    table: |records| probe::table(records, &[IDLE, BUY, QUEUE, DRAIN, HOLD, EXPIRE, PAGE, SEARCH, UNLINK]),
    chart: None,
};

const BUY: Phase = Phase { name: "purchases", has_target: true };
const QUEUE: Phase = Phase { name: "purchases whose events queue", has_target: true };
const DRAIN: Phase = Phase { name: "the backlog's drain", has_target: true };
const HOLD: Phase = Phase { name: "holds, with a stream", has_target: true };
const EXPIRE: Phase = Phase { name: "those holds expiring at once", has_target: true };
const PAGE: Phase = Phase { name: "SCAN, 1,000 orders a page", has_target: true };
const SEARCH: Phase = Phase { name: "SCAN for a state that no order has", has_target: true };
const UNLINK: Phase = Phase { name: "UNLINK", has_target: true };

/// The server runs a pipeline without a break, so a deep one would be the longest stall.
const PIPELINE_DEPTH: usize = 100;

fn measure(run: &Run) -> Samples {
    let tenth = run.size(1_000_000, 2000);
    let server = run.server().start();
    let mut sale = Sale { client: server.client(), wire: Wire::to(&server) };
    let samples = &mut Samples::default();
    assert_eq!(sale.client.call(format!("SECKILL.CREATE sale {STOCK} LIMIT 1")), "1");
    IDLE.probe(&server, samples, || {
        sleep(Duration::from_millis(run.size(3000, 100) as u64));
        0
    });
    BUY.probe(&server, samples, || sale.buy(0..8 * tenth, purchase));

    assert_eq!(sale.client.pipeline(["SECKILL.ALTER sale STREAM events", "DEL events"]), ["OK", "1"]);
    QUEUE.probe(&server, samples, || sale.buy(8 * tenth..9 * tenth, purchase));
    DRAIN.probe(&server, samples, || sale.drain());
    assert_eq!(sale.client.call("XLEN events"), tenth.to_string());

    // A hold with its event is the work of both the last two phases, so this is ample time to place them.
    let seconds: f64 = [QUEUE, DRAIN].iter().map(|phase| samples.median(&[phase.name, "seconds"])).sum();
    let deadline = Instant::now() + Duration::from_secs_f64(1.0 + 1.5 * seconds);
    let hold = |index| {
        let left = deadline.saturating_duration_since(Instant::now());
        format!("{} HOLD {}", purchase(index), left.as_millis() + 1)
    };
    HOLD.probe(&server, samples, || sale.buy(9 * tenth..10 * tenth, hold));
    sleep(deadline.saturating_duration_since(Instant::now() + Duration::from_millis(100)));
    EXPIRE.probe(&server, samples, || sale.wait_until_none("held"));
    sale.wait_until_none("backlog");
    assert_eq!(["sold", "orders"].map(|field| sale_total(&mut sale.client, field)), [9 * tenth, 10 * tenth]);
    assert_eq!(sale.client.call("XLEN events"), (3 * tenth).to_string());

    PAGE.probe(&server, samples, || sale.page_through(tenth));
    SEARCH.probe(&server, samples, || sale.search());
    UNLINK.probe(&server, samples, || sale.unlink());
    std::mem::take(samples)
}

/// Each step gives the number of orders or events that it worked on.
struct Sale {
    client: Client,
    wire: Wire,
}

impl Sale {
    fn buy(&mut self, orders: Range<usize>, command: impl Fn(usize) -> String) -> usize {
        let bar = progress("orders", orders.len());
        for batch in batches(orders.clone().map(|index| (command(index), TAKEN)), PIPELINE_DEPTH) {
            self.wire.exchange(&batch);
            bar.inc(batch.expected.len() as u64);
        }
        orders.len()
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
