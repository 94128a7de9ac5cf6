//! The server's processor time for each pipelined command, by the module and by its rivals.

use super::Section;
use crate::chart::{Bar, Chart};
use crate::race::race;
use crate::run::Run;
use crate::samples::{Record, Samples};
use crate::table::{Table, figure};
use crate::workload::{Way, Work};

pub const SECTION: Section = Section {
    name: "processor",
    measure,
    table,
    chart: Some(Chart { title: "Server processor time for each command, ns (less is better)", bars }),
};

const COMPARISONS: [(Work, Way); 9] = [
    (Work::Counter, Way::Lua),
    (Work::Counter, Way::Increx),
    (Work::Counter, Way::Decrby),
    (Work::Purchase, Way::Lua),
    (Work::SoldOut, Way::Lua),
    (Work::SoldOut, Way::Empty),
    (Work::Stream, Way::Lua),
    (Work::Lock, Way::Lua),
    (Work::Lock, Way::Delex),
];

/// Each piece of work, with the module and its rivals.
fn contests() -> impl Iterator<Item = (Work, Vec<Way>)> {
    COMPARISONS.chunk_by(|a, b| a.0 == b.0).map(|rivals| {
        (rivals[0].0, [Way::Module].into_iter().chain(rivals.iter().map(|rival| rival.1)).collect())
    })
}

fn measure(run: &Run) -> Samples {
    let contests = contests().map(|(work, ways)| ways.into_iter().map(|way| (work, way, None)).collect());
    race(run, run.size(41, 2), run.size(10_000, 1000), contests)
}

fn table(records: &[Record]) -> Table {
    let mut table = Table::new(&["server", "work", "seckill, ns", "rival", "rival, ns", "seckill has"]);
    for Record { server, samples, .. } in records {
        for (work, way) in COMPARISONS {
            let (ours, theirs) = (&[work.label(), Way::Module.label()], &[work.label(), way.label()]);
            if !samples.has(theirs) {
                continue;
            }
            let (ratio, of_what) = match way {
                Way::Lua => (samples.ratio(theirs, ours), "speed"),
                _ => (samples.ratio(ours, theirs), "cost"),
            };
            table.row(&[
                server,
                &work.label(),
                &figure(samples.median(ours)),
                &way.label(),
                &figure(samples.median(theirs)),
                &format!("{ratio} × its {of_what}"),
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
