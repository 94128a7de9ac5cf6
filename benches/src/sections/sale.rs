//! A sale from Java, by the module and by what shops use instead. Sale.java does the buying.

use std::process::Command;

use harness::free_port;

use super::Section;
use crate::java;
use crate::run::Run;
use crate::samples::Samples;
use crate::table::Table;
use crate::track::AOF;

pub const SECTION: Section = Section { name: "sale", measure, table };

/// The Java program's name for a way, and its label.
const WAYS: [(&str, &str); 4] = [
    ("module", "`SECKILL.DECR`"),
    ("lua", "Lua"),
    ("postgresql", "PostgreSQL"),
    ("redisson", "a Redisson lock around `GET` and `SET`"),
];

fn measure(run: &Run) -> Samples {
    let server = run.server().set(AOF).set("appendfsync always").start();
    // Debian's tool runs a command beside a throwaway PostgreSQL, which its environment names.
    let mut java = Command::new("pg_virtualenv");
    java.env("PGPORT", free_port().to_string()).args(["-t", "-o", "fsync=on", "java"]);
    java::measure(java, &server, SECTION.name, 2 * WAYS.len(), run.size(5, 1), run.size(700, 50))
}

fn table(samples: &Samples) -> Table {
    let mut table = Table::new(&["Way", "Orders a second", "p99, ms", "Refusals a second", "p99, ms"]);
    for (way, label) in WAYS {
        let phases = ["selling", "sold-out"].map(|phase| format!("{way}-{phase}"));
        table.row([label.to_owned()].into_iter().chain(java::rates_and_waits(samples, &phases)));
    }
    table
}
