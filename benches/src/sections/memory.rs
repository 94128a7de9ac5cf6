//! Bytes for each order, with its buyer, in a sale of a million, and for each of a million sales with one order.

use harness::Client;

use super::Section;
use crate::run::Run;
use crate::sale::{sale_total, small_sale};
use crate::samples::{Record, Samples};
use crate::table::{Table, count, figure};
use crate::wire::Wire;
use crate::workload::{PIPELINE_DEPTH, TAKEN, Way, Work, Workload};

pub const SECTION: Section = Section { name: "memory", measure, table, chart: None };

/// Stores that many things on an empty server, and gives what `MEMORY USAGE` says of each.
type Fill = fn(&mut Client, &mut Wire, &Workload, usize) -> f64;

const CASES: [(Way, &str, Fill); 5] = [
    (Way::Module, "sold orders", sell),
    (Way::Module, "held orders", hold),
    (Way::Lua, "sold orders", sell),
    (Way::Module, "sales with one hold", open_small_sales),
    (Way::Lua, "sales with one order", open_small_sales),
];
const HOLD: &str = "HOLD 900000";

fn measure(run: &Run) -> Samples {
    let number = run.size(1_000_000, 2000);
    let mut samples = Samples::default();
    samples.add(&["number"], number as f64);
    for (way, things, fill) in CASES {
        let server = run.server().start();
        let mut client = server.client();
        let workload = Workload::new(&mut client, Work::Purchase, way, None).expect("every server can sell");
        workload.prepare(&mut client);
        let before = client.info_int("memory", "used_memory");
        let reported = fill(&mut client, &mut Wire::to(&server), &workload, number);
        let allocated = client.info_int("memory", "used_memory") - before;
        samples.add(&[way.label(), things, "allocated"], allocated as f64 / number as f64);
        samples.add(&[way.label(), things, "reported"], reported);
    }
    samples
}

fn sell(client: &mut Client, wire: &mut Wire, workload: &Workload, orders: usize) -> f64 {
    wire.exchange_all((0..orders).map(|index| workload.request(index)), PIPELINE_DEPTH);
    workload.verify(client, orders);
    usage(client, "sale") / orders as f64
}

fn hold(client: &mut Client, wire: &mut Wire, workload: &Workload, orders: usize) -> f64 {
    assert_eq!(client.call(format!("SECKILL.ALTER sale {HOLD}")), "OK");
    let reported = sell(client, wire, workload, orders);
    assert_eq!(sale_total(client, "held"), orders);
    reported
}

fn open_small_sales(client: &mut Client, wire: &mut Wire, workload: &Workload, sales: usize) -> f64 {
    let requests = (0..sales).flat_map(|index| {
        let sale = small_sale(index);
        let create = match workload.way {
            Way::Lua => (format!("HSET {sale} available 100 limit 1"), ":2"),
            _ => (format!("SECKILL.CREATE {sale} 100 LIMIT 1 {HOLD}"), ":1"),
        };
        [create, (workload.purchase(&sale, index), TAKEN)]
    });
    wire.exchange_all(requests, PIPELINE_DEPTH);
    usage(client, &small_sale(sales / 2))
}

fn usage(client: &mut Client, key: &str) -> f64 {
    client.call(format!("MEMORY USAGE {key} SAMPLES 0")).int() as f64
}

fn table(records: &[Record]) -> Table {
    let mut table = Table::new(&["server", "way", "what is stored", "bytes each", "by MEMORY USAGE"]);
    for Record { server, samples, .. } in records {
        for (way, things, _) in CASES {
            let bytes = |source| figure(samples.median(&[way.label(), things, source]));
            let stored = format!("{} {things}", count(samples.median(&["number"]) as usize));
            table.row(&[server, &way.label(), &stored, &bytes("allocated"), &bytes("reported")]);
        }
    }
    table
}
