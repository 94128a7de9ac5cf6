//! The server's processor time for each pipelined command, by the module and by its rivals.

use super::Section;
use crate::chart::{Bar, Chart};
use crate::run::{Run, in_turn, processor_seconds, progress};
use crate::samples::{Record, Samples};
use crate::table::Bound::{self, AtLeast, AtMost};
use crate::table::{Table, figure, verdict};
use crate::wire::{Batch, Wire};
use crate::workload::{Way, Work, Workload};

pub const SECTION: Section = Section {
    name: "processor",
    measure,
    table,
    chart: Some(Chart { title: "Server processor time for each command, ns (less is better)", bars }),
};

/// Work, rival, target and goal. A lower bound is on the module's speed, and an upper bound on its cost.
const COMPARISONS: [(Work, Way, Option<Bound>, Option<Bound>); 9] = [
    (Work::Counter, Way::Lua, Some(AtLeast(3.0)), None),
    (Work::Counter, Way::Increx, Some(AtMost(1.0)), None),
    (Work::Counter, Way::Decrby, None, Some(AtMost(1.2))),
    (Work::Purchase, Way::Lua, Some(AtLeast(5.0)), Some(AtLeast(8.0))),
    (Work::SoldOut, Way::Lua, Some(AtLeast(4.0)), None),
    (Work::SoldOut, Way::Empty, None, Some(AtMost(1.2))),
    (Work::Stream, Way::Lua, Some(AtLeast(3.0)), Some(AtLeast(5.0))),
    (Work::Lock, Way::Lua, Some(AtLeast(2.5)), None),
    (Work::Lock, Way::Delex, None, Some(AtMost(1.0))),
];

/// Each piece of work, with the module and its rivals.
fn contests() -> impl Iterator<Item = (Work, Vec<Way>)> {
    COMPARISONS.chunk_by(|a, b| a.0 == b.0).map(|rivals| {
        (rivals[0].0, [Way::Module].into_iter().chain(rivals.iter().map(|rival| rival.1)).collect())
    })
}

fn measure(run: &Run) -> Samples {
    let (rounds, commands) = (run.size(81, 3), run.size(10_000, 1000));
    let server = run.server().start();
    let (mut client, mut wire) = (server.client(), Wire::to(&server));
    let encode = |workload: Workload| (workload.pipelined(0..commands).collect(), workload);
    let mut contests: Vec<Vec<(Vec<Batch>, Workload)>> = contests()
        .map(|(work, ways)| {
            ways.into_iter().filter_map(|way| Workload::new(&mut client, work, way)).map(encode).collect()
        })
        .collect();
    let mut samples = Samples::default();
    for round in progress("rounds", rounds).wrap_iter(0..rounds) {
        for (batches, workload) in contests.iter_mut().flat_map(|ways| in_turn(ways, round)) {
            workload.prepare(&mut client);
            let seconds =
                processor_seconds(&mut client, || batches.iter().for_each(|batch| wire.exchange(batch)));
            workload.verify(&mut client, commands);
            samples.add(&[workload.work.label(), workload.way.label()], seconds * 1e9 / commands as f64);
        }
    }
    samples
}

fn table(records: &[Record]) -> Table {
    let mut table =
        Table::new(&["server", "work", "seckill, ns", "rival", "rival, ns", "seckill has", "target", "goal"]);
    for Record { server, samples, .. } in records {
        for (work, way, target, goal) in COMPARISONS {
            let (ours, theirs) = (&[work.label(), Way::Module.label()], &[work.label(), way.label()]);
            if !samples.has(theirs) {
                continue;
            }
            let (ratio, of_what) = match target.or(goal) {
                Some(AtMost(_)) => (samples.ratio(ours, theirs), "cost"),
                _ => (samples.ratio(theirs, ours), "speed"),
            };
            table.row(&[
                server,
                &work.label(),
                &figure(samples.median(ours)),
                &way.label(),
                &figure(samples.median(theirs)),
                &format!("{ratio} × its {of_what}"),
                &verdict(target, ratio.median),
                &verdict(goal, ratio.median),
            ]);
        }
    }
    table
}

fn bars(record: &Record) -> Vec<Bar> {
    contests()
        .flat_map(|(work, ways)| ways.into_iter().map(move |way| ([work.label(), way.label()], way)))
        .filter(|(name, _)| record.samples.has(name))
        .map(|(name, way)| Bar {
            label: name.join(": "),
            value: record.samples.spread(&name),
            is_module: way == Way::Module,
        })
        .collect()
}
