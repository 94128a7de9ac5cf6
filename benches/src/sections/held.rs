//! What it costs to know that a replica has each purchase: by held replies, and by `WAIT`.

use super::Section;
use crate::chart::{Bar, Chart};
use crate::crowd::Crowd;
use crate::run::{Run, in_turn, progress};
use crate::samples::{Record, Samples};
use crate::table::{Table, figure};
use crate::wire::Batch;
use crate::workload::{Way, Work, Workload};

pub const SECTION: Section = Section {
    name: "held",
    measure,
    table,
    chart: Some(Chart { title: "Purchases a second with one replica (more is better)", bars }),
};

const HELD: &str = "seckill.wait-replicas 1";
const WAIT: &str = "clients send WAIT 1";
const NO_WAITING: &str = "no waiting";
const WAYS: [&str; 3] = [HELD, WAIT, NO_WAITING];
const CONNECTIONS: usize = 50;

fn measure(run: &Run) -> Samples {
    let (rounds, purchases) = (run.size(9, 1), run.size(20_000, 500));
    // The longest wait belongs in the percentiles, not in an error.
    let server = run.server().set("seckill.wait-timeout 60000").start();
    let replica = server.start_replica();
    let (mut client, mut crowd) = (server.client(), Crowd::connect(&server, CONNECTIONS));
    let workload =
        Workload::new(&mut client, Work::Purchase, Way::Module, None).expect("every server can sell");
    let mut ways = WAYS.map(|way| {
        let wait = (way == WAIT).then(|| ("WAIT 1 0".to_owned(), ":1"));
        let request = |index| [workload.request(index)].into_iter().chain(wait.clone()).collect();
        (way, (0..purchases).map(request).collect::<Vec<Batch>>())
    });
    let mut samples = Samples::default();
    for round in progress("rounds", rounds).wrap_iter(0..rounds) {
        for (way, requests) in in_turn(&mut ways, round) {
            workload.prepare(&mut client);
            // A replica that has only just synchronised is not yet among those that can acknowledge.
            assert_eq!(client.call("WAIT 1 0"), "1");
            assert_eq!(
                client.call(format!("CONFIG SET seckill.wait-replicas {}", u8::from(*way == HELD))),
                "OK"
            );
            crowd.measure(&mut client, requests, |metric, value| samples.add(&[way, metric], value));
            if *way == NO_WAITING {
                server.wait_for_replica(&replica);
            }
            workload.verify(&mut replica.client(), purchases);
        }
    }
    samples
}

fn table(records: &[Record]) -> Table {
    let mut table =
        Table::new(&["server", "way", "a second", "× WAIT", "p50, ms", "p99, ms", "server µs each"]);
    for Record { server, samples, .. } in records {
        for way in WAYS {
            let median = |metric| figure(samples.median(&[way, metric]));
            let gain = samples.ratio(&[way, "per_second"], &[WAIT, "per_second"]);
            table.row(&[
                server,
                &way,
                &median("per_second"),
                &if way == WAIT { String::new() } else { gain.to_string() },
                &median("p50_ms"),
                &median("p99_ms"),
                &median("processor_us"),
            ]);
        }
    }
    table
}

fn bars(record: &Record) -> Vec<Bar> {
    let rate = |way| record.samples.spread(&[way, "per_second"]);
    WAYS.map(|way| Bar { label: way.to_owned(), value: rate(way), is_module: way == HELD }).into()
}
