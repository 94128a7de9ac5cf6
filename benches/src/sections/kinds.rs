//! A read-write lock, a semaphore and several locks at once, among 50 Java threads. Kinds.java does the locking.

use super::Section;
use crate::chart::{Bar, Chart};
use crate::java;
use crate::run::Run;
use crate::samples::{Record, Samples};
use crate::table::{Table, figure};

pub const SECTION: Section = Section {
    name: "kinds",
    measure,
    table,
    chart: Some(Chart { title: "Grants a second among 50 threads (more is better)", bars }),
};

/// The Java program's name for a series, the kind of lock, and the way.
const ROWS: [(&str, &str, &str); 9] = [
    ("module-read-write", "read-write, everyone", MODULE),
    ("redisson-read-write", "read-write, everyone", "Redisson"),
    ("module-read-write-writers", "read-write, the writers", MODULE),
    ("redisson-read-write-writers", "read-write, the writers", "Redisson"),
    ("module-semaphore", "semaphore", MODULE),
    ("redisson-expirable", "semaphore", "Redisson, with leases"),
    ("redisson-semaphore", "semaphore", "Redisson, without"),
    ("module-multi", "two locks at once", MODULE),
    ("redisson-multi", "two locks at once", "Redisson"),
];
const MODULE: &str = "seckill";

fn measure(run: &Run) -> Samples {
    java::measure(run, SECTION.name, ROWS.len(), run.size(3, 1), &[run.size(1000, 50)])
}

fn table(records: &[Record]) -> Table {
    let mut table =
        Table::new(&["server", "kind", "way", "grants a second", "p50 wait, ms", "p99, ms", "longest, ms"]);
    for Record { server, samples, .. } in records {
        for (series, kind, way) in ROWS {
            let median = |metric| figure(samples.median(&[series, metric]));
            let rate = samples.spread(&[series, "per_second"]);
            table.row(&[server, &kind, &way, &rate, &median("p50_ms"), &median("p99_ms"), &median("max_ms")]);
        }
    }
    table
}

fn bars(record: &Record) -> Vec<Bar> {
    Vec::from(ROWS.map(|(series, kind, way)| Bar {
        label: format!("{kind}: {way}"),
        value: record.samples.spread(&[series, "per_second"]),
        is_module: way == MODULE,
    }))
}
