//! One whole sale from Java, by the module and by what shops use instead. Sale.java does the buying.

use super::Section;
use crate::chart::{Bar, Chart};
use crate::java;
use crate::run::Run;
use crate::samples::{Record, Samples};
use crate::table::{Bound, Table, figure, verdict};

pub const SECTION: Section = Section {
    name: "sale",
    measure,
    table,
    chart: Some(Chart { title: "Buyers answered a second in a whole sale (more is better)", bars }),
};

/// The Java program's name for a way, its label, and the goal for the module's speed beside it.
const WAYS: [(&str, &str, Option<Bound>); 6] = [
    ("module", "SECKILL.DECR", None),
    ("lua", "Lua", None),
    ("watch", "WATCH and MULTI", None),
    ("set-nx", "SET NX lock", None),
    ("redisson", "Redisson RLock", Some(Bound::AtLeast(20.0))),
    ("redisson-look", "Redisson RLock after a GET", None),
];

fn measure(run: &Run) -> Samples {
    let (rounds, units, buyers) = (run.size(10, 2), run.size(1000, 50), run.size(500_000, 500));
    java::measure(run, SECTION.name, WAYS.len(), rounds, &[units, buyers])
}

fn table(records: &[Record]) -> Table {
    let mut table = Table::new(&[
        "server",
        "way",
        "seconds",
        "buyers a second, by tenths",
        "p50, ms",
        "p99, ms",
        "p99.9, ms",
        "seckill's speed, ×",
        "goal",
    ]);
    for Record { server, samples, .. } in records {
        let seconds = |way| samples.values(&[way, "seconds"]).iter().sum::<f64>();
        for (way, label, goal) in WAYS {
            let median = |metric| figure(samples.median(&[way, metric]));
            // Of the whole sale: a median would leave out the first round, in which the units are sold.
            let gain = seconds(way) / seconds("module");
            table.row(&[
                server,
                &label,
                &figure(seconds(way)),
                &samples.spread(&[way, "per_second"]),
                &median("p50_ms"),
                &median("p99_ms"),
                &median("p999_ms"),
                &if way == "module" { String::new() } else { figure(gain) },
                &verdict(goal, gain),
            ]);
        }
    }
    table
}

fn bars(record: &Record) -> Vec<Bar> {
    Vec::from(WAYS.map(|(way, label, _)| Bar {
        label: label.to_owned(),
        value: record.samples.spread(&[way, "per_second"]),
        is_module: way == "module",
    }))
}
