//! What an application sees without pipelining: many connections, each with one purchase in flight.

use super::Section;
use crate::crowd::Crowd;
use crate::run::{Run, in_turn, progress};
use crate::samples::Samples;
use crate::table::{Table, figure};
use crate::track::Track;
use crate::wire::Batch;
use crate::workload::{Way, Work};

pub const SECTION: Section = Section { name: "latency", measure, table };

const CONNECTIONS: usize = 50;
const ALONE: &str = "one server";
const REPLICATED: &str = "AOF and a replica";

/// A setup, a way, and whether its client sends `WAIT` behind each purchase. Each setup has the module first.
const ROWS: [(&str, &str, Way, bool); 5] = [
    (ALONE, "seckill", Way::Module, false),
    (ALONE, "Lua", Way::Lua, false),
    (REPLICATED, "seckill", Way::Module, false),
    (REPLICATED, "Lua and `WAIT`", Way::Lua, true),
    (REPLICATED, "Lua alone, which a failover can undo", Way::Lua, false),
];

fn measure(run: &Run) -> Samples {
    let (rounds, purchases) = (run.size(7, 1), run.size(20_000, 500));
    let mut samples = Samples::default();
    for setup in [ALONE, REPLICATED] {
        let mut track = if setup == ALONE { Track::alone } else { Track::replicated }(run.server());
        let mut crowd = Crowd::connect(&track.primary, CONNECTIONS);
        let encode = |(_, name, way, waits): (_, _, _, bool)| {
            let workload = track.workload(Work::Stream, way, purchases).expect("both ways can sell");
            let wait = waits.then(|| ("WAIT 1 0".to_owned(), ":1"));
            let requests = workload.pipelines.concat().into_iter();
            let requests = requests.map(|request| [request].into_iter().chain(wait.clone()).collect());
            (name, requests.collect::<Vec<Batch>>(), workload)
        };
        let mut ways: Vec<_> = ROWS.into_iter().filter(|row| row.0 == setup).map(encode).collect();
        for round in progress(setup, rounds).wrap_iter(0..rounds) {
            for (name, requests, workload) in in_turn(&mut ways, round) {
                track.prepare(workload);
                crowd.measure(requests, |metric, value| samples.add(&[setup, name, metric], value));
                track.verify(workload);
            }
        }
    }
    samples
}

fn table(samples: &Samples) -> Table {
    let mut table = Table::new(&["Servers", "Way", "Purchases a second", "p50, ms", "p99, ms"]);
    for (setup, way, ..) in ROWS {
        let median = |metric| figure(samples.median(&[setup, way, metric]));
        table.row([setup, way, &median("per_second"), &median("p50_ms"), &median("p99_ms")]);
    }
    table
}
