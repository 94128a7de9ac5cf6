//! Bytes for each order, with its buyer, in a sale of a million.

use super::Section;
use crate::run::{Run, progress};
use crate::samples::{Record, Samples};
use crate::table::{Bound, Table, count, figure, verdict};
use crate::wire::Wire;
use crate::workload::{Way, Work, Workload, sale_total};

pub const SECTION: Section = Section { name: "memory", measure, table, chart: None };

const CASES: [(Way, &str); 3] = [(Way::Module, "sold"), (Way::Module, "held"), (Way::Lua, "sold")];

fn measure(run: &Run) -> Samples {
    let orders = run.size(1_000_000, 5000);
    let mut samples = Samples::default();
    for (way, state) in progress("sales", CASES.len()).wrap_iter(CASES.into_iter()) {
        let server = run.server().start();
        let mut client = server.client();
        let workload = Workload::new(&mut client, Work::Purchase, way).expect("every server can sell");
        workload.prepare(&mut client);
        if state == "held" {
            assert_eq!(client.call("SECKILL.ALTER sale HOLD 900000"), "OK");
        }
        let before = client.info_int("memory", "used_memory");
        let mut wire = Wire::to(&server);
        workload.pipelined(0..orders).for_each(|batch| wire.exchange(&batch));
        workload.verify(&mut client, orders);
        assert!(way == Way::Lua || sale_total(&mut client, state) == orders);

        let allocated = client.info_int("memory", "used_memory") - before;
        let reported = client.call("MEMORY USAGE sale SAMPLES 0").int();
        samples.add(&["orders"], orders as f64);
        samples.add(&[way.label(), state, "allocated"], allocated as f64 / orders as f64);
        samples.add(&[way.label(), state, "reported"], reported as f64 / orders as f64);
    }
    samples
}

fn table(records: &[Record]) -> Table {
    let mut table =
        Table::new(&["server", "way", "orders", "bytes an order", "by MEMORY USAGE", "target", "goal"]);
    for Record { server, samples, .. } in records {
        for (way, state) in CASES {
            let bytes = |source| samples.median(&[way.label(), state, source]);
            let within =
                |limit| verdict((way == Way::Module).then_some(Bound::AtMost(limit)), bytes("allocated"));
            table.row(&[
                server,
                &way.label(),
                &format!("{} {state}", count(samples.median(&["orders"]) as usize)),
                &figure(bytes("allocated")),
                &figure(bytes("reported")),
                &within(100.0),
                &within(64.0),
            ]);
        }
    }
    table
}
