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

/// The Java program's name for a way, its label, and whether the target is to be ahead of it.
const WAYS: [(&str, &str, bool); 4] = [
    ("module", "SECKILL.LOCK BLOCK", false),
    ("redisson", "Redisson lock", true),
    ("redisson-fair", "Redisson fair lock", true),
    ("set-nx", "SET NX polling", false),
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
        "target",
    ]);
    for Record { server, samples, .. } in records {
        for (way, label, has_target) in WAYS {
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
                &if has_target { standing(samples, way) } else { String::new() },
            ]);
        }
    }
    table
}

fn standing(samples: &Samples, rival: &str) -> String {
    let ratio = |metric| samples.ratio(&["module", metric], &[rival, metric]).median;
    let is_ahead = [
        ("rate", ratio("per_second") > 1.0),
        ("p99", ratio("p99_ms") < 1.0),
        ("commands", ratio("commands") < 1.0),
    ];
    let lost: Vec<_> = is_ahead.iter().filter(|(_, is_ahead)| !is_ahead).map(|(name, _)| *name).collect();
    if lost.is_empty() {
        "ahead: met".to_owned()
    } else {
        format!("ahead: **missed** on {}", lost.join(", "))
    }
}

fn bars(record: &Record) -> Vec<Bar> {
    Vec::from(WAYS.map(|(way, label, _)| Bar {
        label: label.to_owned(),
        value: record.samples.spread(&[way, "per_second"]),
        is_module: way == "module",
    }))
}
