//! The life of one very large sale, and of very many small ones.

use std::ops::Range;

use harness::{Client, wait_until};

use super::{Deadline, Probe, SHALLOW_PIPELINE};
use crate::run::Run;
use crate::sale::{in_batches, purchase, purchase_from, sale_total, small_sale};
use crate::wire::Wire;
use crate::workload::{STOCK, TAKEN};

pub fn large(run: &Run, probe: &mut Probe) {
    let tenth = run.size(1_000_000, 2000);
    let (client, wire) = probe.connect();
    let mut sale = Sale { client, wire };
    assert_eq!(sale.client.call(format!("SECKILL.CREATE sale {STOCK} LIMIT 1")), "1");
    probe.during("purchases in batches", || {
        sale.wire.exchange_all(in_batches("", 0..7 * tenth, SHALLOW_PIPELINE, TAKEN), 1);
    });
    probe.during("purchases", || sale.buy(7 * tenth..8 * tenth, purchase));

    assert_eq!(sale.client.pipeline(["SECKILL.ALTER sale STREAM events", "DEL events"]), ["OK", "1"]);
    let seconds = probe.during("purchases whose events queue", || sale.buy(8 * tenth..9 * tenth, purchase))
        + probe.during("the backlog's drain", || sale.drain(tenth));

    // A hold with its event is the work of both the last two phases, so this is ample time to place them.
    let deadline = Deadline::after(1.5 * seconds);
    probe.during("holds", || sale.buy(9 * tenth..10 * tenth, |index| deadline.hold(purchase(index))));
    deadline.sleep_until_near();
    probe.during("those holds expiring at once", || sale.wait_for_events(3 * tenth));
    assert_eq!(["sold", "orders"].map(|field| sale_total(&mut sale.client, field)), [9 * tenth, 10 * tenth]);

    probe.during("SCAN, 1,000 orders a page", || sale.page_through(tenth / 2));
    probe.during("SCAN for a state that no order has", || sale.search());
    probe.during("UNLINK", || sale.unlink());
}

pub fn small(run: &Run, probe: &mut Probe) {
    let sales = run.size(1_000_000, 1000);
    let (mut client, mut wire) = probe.connect();
    let seconds = probe.during("small sales being created", || {
        let create =
            |index| (format!("SECKILL.CREATE {} 100 LIMIT 1 STREAM events", small_sale(index)), ":1");
        wire.exchange_all((0..sales).map(create), SHALLOW_PIPELINE);
    });
    let deadline = Deadline::after(2.5 * seconds);
    probe.during("a hold in each small sale", || {
        let hold = |index| (deadline.hold(purchase_from(&small_sale(index), index)), TAKEN);
        wire.exchange_all((0..sales).map(hold), SHALLOW_PIPELINE);
    });
    deadline.sleep_until_near();
    probe.during("those holds expiring at once", || {
        wait_until("every hold has expired", || client.call("XLEN events") == (2 * sales).to_string());
    });
}

struct Sale {
    client: Client,
    wire: Wire,
}

impl Sale {
    fn buy(&mut self, orders: Range<usize>, command: impl Fn(usize) -> String) {
        self.wire.exchange_all(orders.map(|index| (command(index), TAKEN)), SHALLOW_PIPELINE);
    }

    fn drain(&mut self, events: usize) {
        assert_eq!(self.client.call("XGROUP CREATE events workers $ MKSTREAM"), "OK");
        self.wait_for_events(events);
    }

    fn wait_for_events(&mut self, events: usize) {
        wait_until("the stream has every event", || self.client.call("XLEN events") == events.to_string());
    }

    fn page_through(&mut self, wanted: usize) {
        let (mut cursor, mut seen) = ("0".to_owned(), 0);
        while seen < wanted {
            let page = self.client.call(format!("SECKILL.SCAN sale {cursor} COUNT 1000"));
            cursor = page[0].to_string();
            seen += page[1].items().len();
            assert_ne!(cursor, "0", "the scan ended early");
        }
    }

    fn search(&mut self) {
        let mut cursor = "0".to_owned();
        loop {
            let page = self.client.call(format!("SECKILL.SCAN sale {cursor} COUNT 1000 STATE refunded"));
            assert_eq!(page[1], "[]");
            cursor = page[0].to_string();
            if cursor == "0" {
                return;
            }
        }
    }

    fn unlink(&mut self) {
        assert_eq!(self.client.call("UNLINK sale"), "1");
        wait_until("the sale is freed", || self.client.info_int("memory", "lazyfree_pending_objects") == 0);
    }
}
