//! The cost of `AMEND` in a small sale and in a large one.

use super::Section;
use crate::contrast::{self, Subject};
use crate::run::Run;
use crate::sale::{in_batches, order, sale_total};
use crate::samples::Samples;
use crate::workload::{PIPELINE_DEPTH, STOCK, TAKEN};

pub const SECTION: Section = Section {
    name: "amend",
    measure,
    table: |records| contrast::table(records, "orders", &[ADD, GIVE_BACK]),
    chart: None,
};

const ADD: &str = "adding a unit to a hold, ns";
const GIVE_BACK: &str = "giving it back, ns";

fn measure(run: &Run) -> Samples {
    let small = run.size(10_000, 100);
    let fill = |sale: &mut Subject| {
        assert_eq!(sale.client.call(format!("SECKILL.CREATE sale {STOCK} LIMIT 2 HOLD 900000")), "1");
        sale.wire.exchange_all(in_batches("", 0..sale.size, PIPELINE_DEPTH, TAKEN), 1);
    };
    let play = |sale: &mut Subject, _: &mut (), round| {
        // As many orders in both sales, spread over the whole of each, so that they have the same past.
        let orders = (0..sale.size).step_by(sale.size / small);
        for (row, delta, added) in [(ADD, 1, small), (GIVE_BACK, -1, 0)] {
            let amend =
                |index| (format!("SECKILL.AMEND sale {} {delta} edit-{round}:{delta}", order(index)), TAKEN);
            sale.time(row, orders.clone().map(amend));
            assert_eq!(sale_total(&mut sale.client, "held"), sale.size + added);
        }
    };
    contrast::measure(run, [small, run.size(1_000_000, 1000)], run.size(9, 2), fill, play)
}
