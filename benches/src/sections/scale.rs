//! The cost of a purchase as one sale grows.

use super::Section;
use crate::run::{Run, processor_seconds, progress};
use crate::samples::{Record, Samples};
use crate::table::{Table, count, figure};
use crate::wire::Wire;
use crate::workload::{Way, Work, Workload};

pub const SECTION: Section = Section { name: "scale", measure, table, chart: None };

/// Each stage takes the sale to ten times its size.
const STAGES: [&str; 3] = ["small", "medium", "large"];
const ROUNDS: usize = 18;

fn measure(run: &Run) -> Samples {
    let mut orders = run.size(10_000, 20);
    let server = run.server().start();
    let (mut client, mut wire) = (server.client(), Wire::to(&server));
    let workload = Workload::new(&mut client, Work::Purchase, Way::Module).expect("every server can sell");
    workload.prepare(&mut client);
    workload.pipelined(0..orders).for_each(|batch| wire.exchange(&batch));
    let bar = progress("rounds", STAGES.len() * ROUNDS);
    let mut samples = Samples::default();
    for stage in STAGES {
        let step = 9 * orders / ROUNDS;
        for _ in 0..ROUNDS {
            let batches: Vec<_> = workload.pipelined(orders..orders + step).collect();
            let seconds =
                processor_seconds(&mut client, || batches.iter().for_each(|batch| wire.exchange(batch)));
            samples.add(&[stage, "ns"], seconds * 1e9 / step as f64);
            orders += step;
            bar.inc(1);
        }
        workload.verify(&mut client, orders);
        samples.add(&[stage, "orders"], orders as f64);
    }
    samples
}

fn table(records: &[Record]) -> Table {
    let mut table = Table::new(&["server", "orders", "server ns a purchase", "mean, ns"]);
    for Record { server, samples, .. } in records {
        for stage in STAGES {
            let orders = samples.median(&[stage, "orders"]) as usize;
            let costs = samples.values(&[stage, "ns"]);
            table.row(&[
                server,
                &format!("{} to {}", count(orders / 10), count(orders)),
                &samples.spread(&[stage, "ns"]),
                &figure(costs.iter().sum::<f64>() / costs.len() as f64),
            ]);
        }
    }
    table
}
