//! This build of the module beside another, on lone servers that take turns: what a change has cost or gained.

use super::Section;
use crate::run::{Run, in_turn, progress};
use crate::samples::Samples;
use crate::table::{Table, figure};
use crate::track::{AOF, Track};
use crate::workload::Way;
use crate::workload::Work::{self, *};

pub const SECTION: Section = Section { name: "builds", measure, table };

const WORKS: [Work; 7] = [Counter, Lock, Purchase, Batch, Stream, SoldOut, SoldOutBatch];
const SETUPS: [(&str, &str); 2] = [("no", ""), ("yes", AOF)];
const BUILDS: [&str; 2] = ["this", "other"];

fn measure(run: &Run) -> Samples {
    // Each process lays out its memory and its hash tables differently, which changes its speed by a few percent.
    let (starts, rounds, steps) = (run.size(11, 1), run.size(6, 1), run.size(10_240, 1024));
    let mut samples = Samples::default();
    for (aof, settings) in progress("starts", 2 * starts).wrap_iter((0..starts).flat_map(|_| SETUPS)) {
        let tracks = [run.server(), run.other_server()].map(|builder| Track::alone(builder.set(settings)));
        let mut tracks = Vec::from_iter(BUILDS.into_iter().zip(tracks));
        for work in WORKS {
            let workload =
                tracks[0].1.workload(work, Way::Module, steps).expect("the module does every work");
            let pipelines = workload.encode();
            for round in 0..rounds {
                for (build, track) in in_turn(&mut tracks, round) {
                    samples.add(&[aof, work.label(), build, "ns"], track.time(&workload, &pipelines).0);
                }
            }
            for (build, track) in &mut tracks {
                let usage = track.client.call("MEMORY USAGE sale SAMPLES 0");
                let bytes = if usage.is_nil() { 0 } else { usage.int() };
                samples.add(&[aof, work.label(), build, "bytes"], bytes as f64);
            }
        }
    }
    samples
}

fn table(samples: &Samples) -> Table {
    let mut table =
        Table::new(&["AOF", "Work", "This, ns", "Other, ns", "Times its cost", "This sale, bytes", "Other"]);
    for (aof, work) in SETUPS.into_iter().flat_map(|(aof, _)| WORKS.map(|work| (aof, work.label()))) {
        let [this, other] = &BUILDS.map(|build| [aof, work, build, "ns"]);
        let bytes = BUILDS.map(|build| samples.median(&[aof, work, build, "bytes"]).to_string());
        let [this_ns, other_ns] = [this, other].map(|series| figure(samples.median(series)));
        table.row([
            aof,
            work,
            &this_ns,
            &other_ns,
            &samples.ratio(this, other).to_string(),
            &bytes[0],
            &bytes[1],
        ]);
    }
    table
}
