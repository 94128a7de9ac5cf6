//! One whole sale from Java, by the module and by what shops use instead. Sale.java does the buying.

use super::Section;
use crate::chart::{Bar, Chart};
use crate::java;
use crate::run::Run;
use crate::samples::{Record, Samples};
use crate::table::{Table, figure};

pub const SECTION: Section = Section {
    name: "sale",
    measure,
    table,
    chart: Some(Chart { title: "Buyers answered a second in a whole sale (more is better)", bars }),
};

/// The Java program's name for a way, and its label.
const WAYS: [(&str, &str); 6] = [
    ("module", "SECKILL.DECR"),
    ("lua", "Lua"),
    ("watch", "WATCH and MULTI"),
    ("set-nx", "SET NX lock"),
    ("redisson", "Redisson RLock"),
    ("redisson-look", "Redisson RLock after a GET"),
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
    ]);
    for Record { server, samples, .. } in records {
        let seconds = |way| samples.values(&[way, "seconds"]).iter().sum::<f64>();
        for (way, label) in WAYS {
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
