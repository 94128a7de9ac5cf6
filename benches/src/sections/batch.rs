//! The server's processor time for each purchase of a batch, beside Lua's one by one and in batches.

use super::Section;
use crate::chart::{Bar, Chart};
use crate::race::{Entrant, label, race};
use crate::run::Run;
use crate::samples::{Record, Samples};
use crate::table::{Table, count, figure};
use crate::workload::{BATCH_SIZES, Way, Work};

pub const SECTION: Section = Section {
    name: "batch",
    measure,
    table,
    chart: Some(Chart { title: "Server processor time for each purchase, ns (less is better)", bars }),
};

const WORKS: [Work; 3] = [Work::Purchase, Work::Stream, Work::SoldOut];

fn entrants(work: Work) -> Vec<Entrant> {
    let batched =
        BATCH_SIZES.into_iter().flat_map(|size| [Way::Module, Way::Lua].map(|way| (work, way, Some(size))));
    [(work, Way::Lua, None)].into_iter().chain(batched).collect()
}

fn measure(run: &Run) -> Samples {
    race(run, run.size(17, 1), run.size(10_240, 1024), WORKS.into_iter().map(entrants))
}

fn table(records: &[Record]) -> Table {
    let mut table = Table::new(&[
        "server",
        "work",
        "batch",
        "seckill, ns",
        "Lua, ns",
        "× its speed",
        "Lua in batches, ns",
        "× its speed",
    ]);
    for Record { server, samples, .. } in records {
        for (work, size) in WORKS.into_iter().flat_map(|work| BATCH_SIZES.map(|size| (work.label(), size))) {
            let labels = [label(Way::Module, Some(size)), label(Way::Lua, None), label(Way::Lua, Some(size))];
            let [ours, alone, batched] = &labels.each_ref().map(|label| [work, label]);
            table.row(&[
                server,
                &work,
                &count(size),
                &figure(samples.median(ours)),
                &figure(samples.median(alone)),
                &samples.ratio(alone, ours),
                &figure(samples.median(batched)),
                &samples.ratio(batched, ours),
            ]);
        }
    }
    table
}

fn bars(record: &Record) -> Vec<Bar> {
    let bar = |(work, way, batch): Entrant| {
        let label = label(way, batch);
        Bar { value: record.samples.spread(&[work.label(), &label]), label, is_module: way == Way::Module }
    };
    entrants(Work::Purchase).into_iter().map(bar).collect()
}
