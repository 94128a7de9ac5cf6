//! One lock that 50 Java threads all want. Contention.java does the locking.

use super::Section;
use crate::chart::{Bar, Chart};
use crate::java;
use crate::run::Run;
use crate::samples::{Record, Samples};
use crate::table::{Table, figure};

pub const SECTION: Section = Section {
    name: "contention",
    measure,
    table,
    chart: Some(Chart { title: "Hand-overs a second of one lock among 50 threads (more is better)", bars }),
};

/// The Java program's name for a way, and its label.
const WAYS: [(&str, &str); 4] = [
    ("module", "SECKILL.LOCK BLOCK"),
    ("redisson", "Redisson lock"),
    ("redisson-fair", "Redisson fair lock"),
    ("set-nx", "SET NX polling"),
];

fn measure(run: &Run) -> Samples {
    let (rounds, round_ms) = (run.size(5, 1), run.size(1000, 100));
    java::measure(run, SECTION.name, WAYS.len(), rounds, &[round_ms])
}

fn table(records: &[Record]) -> Table {
    let mut table = Table::new(&[
        "server",
        "way",
        "hand-overs a second",
        "to another thread, %",
        "p50 wait, ms",
        "p99, ms",
        "p99.9, ms",
        "commands each",
    ]);
    for Record { server, samples, .. } in records {
        for (way, label) in WAYS {
            let median = |metric| figure(samples.median(&[way, metric]));
            table.row(&[
                server,
                &label,
                &samples.spread(&[way, "per_second"]),
                &median("changed_percent"),
                &median("p50_ms"),
                &median("p99_ms"),
                &median("p999_ms"),
                &median("commands"),
            ]);
        }
    }
    table
}

fn bars(record: &Record) -> Vec<Bar> {
    Vec::from(WAYS.map(|(way, label)| Bar {
        label: label.to_owned(),
        value: record.samples.spread(&[way, "per_second"]),
        is_module: way == "module",
    }))
}
