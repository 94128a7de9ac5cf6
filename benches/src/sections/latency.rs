//! What an application sees without pipelining: many connections, each with one purchase in flight.

use super::Section;
use crate::chart::{Bar, Chart};
use crate::crowd::Crowd;
use crate::run::{Run, in_turn, progress};
use crate::samples::{Record, Samples};
use crate::table::{Table, figure};
use crate::wire::batches;
use crate::workload::{Way, Work, Workload};

pub const SECTION: Section = Section {
    name: "latency",
    measure,
    table,
    chart: Some(Chart { title: "Purchases a second without pipelining (more is better)", bars }),
};

/// A name, the number of connections, and whether there are a replica and an AOF.
const SETUPS: [(&str, usize, bool); 4] = [
    ("50 clients", 50, false),
    ("1,000 clients", 1000, false),
    ("50 clients, replica and AOF", 50, true),
    ("1,000 clients, replica and AOF", 1000, true),
];
const WORKLOADS: [(Work, Way); 3] =
    [(Work::Purchase, Way::Module), (Work::Purchase, Way::Lua), (Work::SoldOut, Way::Empty)];

fn measure(run: &Run) -> Samples {
    let (rounds, commands) = (run.size(7, 1), run.size(25_000, 2000));
    let bar = progress("rounds", SETUPS.len() * rounds);
    let mut samples = Samples::default();
    for (setup, connections, is_durable) in SETUPS {
        // A rewrite's fork would land in whichever round happened to cross the threshold.
        let aof = if is_durable { "appendonly yes\nauto-aof-rewrite-percentage 0" } else { "" };
        let server = run.server().set(aof).start();
        let replica = is_durable.then(|| server.start_replica());
        let (mut client, mut crowd) = (server.client(), Crowd::connect(&server, connections));
        let mut workloads = WORKLOADS.map(|(work, way)| {
            let workload = Workload::new(&mut client, work, way, None).expect("every server can sell");
            (Vec::from_iter(batches((0..commands).map(|index| workload.request(index)), 1)), workload)
        });
        for round in 0..rounds {
            for (requests, workload) in in_turn(&mut workloads, round) {
                workload.prepare(&mut client);
                replica.iter().for_each(|replica| server.wait_for_replica(replica));
                crowd.measure(&mut client, requests, |metric, value| {
                    samples.add(&[setup, workload.way.label(), metric], value)
                });
                workload.verify(&mut client, commands);
                if let Some(replica) = &replica {
                    server.wait_for_replica(replica);
                    workload.verify(&mut replica.client(), commands);
                }
            }
            bar.inc(1);
        }
    }
    samples
}

fn rows() -> impl Iterator<Item = (&'static str, Way)> {
    SETUPS.into_iter().flat_map(|(setup, ..)| WORKLOADS.map(|(_, way)| (setup, way)))
}

fn table(records: &[Record]) -> Table {
    let mut table = Table::new(&[
        "server",
        "setup",
        "way",
        "a second",
        "× Lua",
        "p50, ms",
        "p99, ms",
        "p99.9, ms",
        "server µs each",
    ]);
    for Record { server, samples, .. } in records {
        for (setup, way) in rows() {
            let median = |metric| figure(samples.median(&[setup, way.label(), metric]));
            let rate = |way: Way| [setup, way.label(), "per_second"];
            let gain = samples.ratio(&rate(way), &rate(Way::Lua));
            table.row(&[
                server,
                &setup,
                &way.label(),
                &median("per_second"),
                &if way == Way::Lua { String::new() } else { gain.to_string() },
                &median("p50_ms"),
                &median("p99_ms"),
                &median("p999_ms"),
                &median("processor_us"),
            ]);
        }
    }
    table
}

fn bars(record: &Record) -> Vec<Bar> {
    let bar = |(setup, way): (&str, Way)| Bar {
        label: format!("{setup}: {}", way.label()),
        value: record.samples.spread(&[setup, way.label(), "per_second"]),
        is_module: way == Way::Module,
    };
    rows().map(bar).collect()
}
