//! The cost of a purchase in sales of three sizes, as they grow.

use harness::{Client, Server};

use super::Section;
use crate::run::{Run, in_turn, processor_seconds, progress};
use crate::samples::{Record, Samples};
use crate::table::{Table, count, figure};
use crate::wire::Wire;
use crate::workload::{Way, Work, Workload};

pub const SECTION: Section = Section { name: "scale", measure, table, chart: None };

/// Each is ten times the size of the one before, and grows tenfold.
const STAGES: [&str; 3] = ["small", "medium", "large"];
const ROUNDS: usize = 45;

struct GrowingSale {
    stage: &'static str,
    client: Client,
    wire: Wire,
    workload: Workload,
    orders: usize,
    step: usize,
    _server: Server,
}

impl GrowingSale {
    fn start(run: &Run, stage: &'static str, orders: usize) -> Self {
        let server = run.server().start();
        let (mut client, mut wire) = (server.client(), Wire::to(&server));
        let workload =
            Workload::new(&mut client, Work::Purchase, Way::Module, None).expect("every server can sell");
        workload.prepare(&mut client);
        workload.pipelined(0..orders).for_each(|batch| wire.exchange(&batch));
        Self { stage, client, wire, workload, orders, step: 9 * orders / ROUNDS, _server: server }
    }

    /// Gives the nanoseconds for each new order.
    fn grow(&mut self) -> f64 {
        let batches: Vec<_> = self.workload.pipelined(self.orders..self.orders + self.step).collect();
        self.orders += self.step;
        let buy = || batches.iter().for_each(|batch| self.wire.exchange(batch));
        processor_seconds(&mut self.client, buy) * 1e9 / self.step as f64
    }
}

fn measure(run: &Run) -> Samples {
    let sizes = [1, 10, 100].map(|times| times * run.size(10_000, 20));
    let mut sales: Vec<_> =
        STAGES.iter().zip(sizes).map(|(stage, orders)| GrowingSale::start(run, stage, orders)).collect();
    let mut samples = Samples::default();
    for round in progress("rounds", ROUNDS).wrap_iter(0..ROUNDS) {
        for sale in in_turn(&mut sales, round) {
            samples.add(&[sale.stage, "ns"], sale.grow());
        }
    }
    for mut sale in sales {
        sale.workload.verify(&mut sale.client, sale.orders);
        samples.add(&[sale.stage, "orders"], sale.orders as f64);
    }
    samples
}

fn table(records: &[Record]) -> Table {
    let mut table = Table::new(&["server", "orders", "server ns a purchase", "mean, ns", "× the smallest"]);
    for Record { server, samples, .. } in records {
        for stage in STAGES {
            let orders = samples.median(&[stage, "orders"]) as usize;
            let costs = samples.values(&[stage, "ns"]);
            table.row(&[
                server,
                &format!("{} to {}", count(orders / 10), count(orders)),
                &samples.spread(&[stage, "ns"]),
                &figure(costs.iter().sum::<f64>() / costs.len() as f64),
                &if stage == STAGES[0] {
                    String::new()
                } else {
                    samples.ratio(&[stage, "ns"], &[STAGES[0], "ns"]).to_string()
                },
            ]);
        }
    }
    table
}
