//! Locks that 50 Java threads all want, by the module and by Redisson. Locks.java does the locking.

use std::process::Command;

use super::Section;
use crate::java;
use crate::run::Run;
use crate::samples::Samples;
use crate::table::Table;

pub const SECTION: Section = Section { name: "locks", measure, table };

/// The Java program's name for a kind of lock, and its label.
const KINDS: [(&str, &str); 5] = [
    ("lock", "one lock"),
    ("read-write", "45 readers and 5 writers"),
    ("read-write-writers", "those writers"),
    ("semaphore", "10 permits"),
    ("multi", "any 2 of 10 locks"),
];

fn measure(run: &Run) -> Samples {
    let (java, server) = (Command::new("java"), run.server().start());
    java::measure(java, &server, SECTION.name, 2 * KINDS.len(), run.size(3, 1), run.size(1000, 50))
}

fn table(samples: &Samples) -> Table {
    let mut table =
        Table::new(&["Threads want", "seckill, grants a second", "p99 wait, ms", "Redisson", "p99 wait, ms"]);
    for (kind, label) in KINDS {
        let ways = ["module", "redisson"].map(|way| format!("{way}-{kind}"));
        table.row([label.to_owned()].into_iter().chain(java::rates_and_waits(samples, &ways)));
    }
    table
}
