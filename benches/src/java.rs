//! Running a section's Java program, in benches/java.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use harness::{Server, project_root};

use crate::run::progress;
use crate::samples::Samples;
use crate::table::figure;

/// `java` runs Java. Each of `series` reports `per_second` once in each of `rounds`, which is what shows progress.
pub fn measure(
    mut java: Command,
    server: &Server,
    section: &str,
    series: usize,
    rounds: usize,
    round_ms: usize,
) -> Samples {
    let built = project_root().join("benches/java/target");
    let libraries = fs::read_to_string(built.join("classpath")).expect("the Java rivals are built");
    let mut java = java
        .args(["-cp", &format!("{}/classes:{libraries}", built.display()), "seckill.bench.Main", section])
        .args([server.port().into(), rounds, round_ms].map(|number| number.to_string()))
        .stdout(Stdio::piped())
        .spawn()
        .expect("java runs");
    let bar = progress("rounds", series * rounds);
    bar.tick();
    let mut samples = Samples::default();
    for line in BufReader::new(java.stdout.take().expect("the output is piped")).lines() {
        let line = line.expect("the output is text");
        let [way, metric, value] = line.split('\t').collect::<Vec<_>>()[..] else {
            eprintln!("  {line}");
            continue;
        };
        samples.add(&[way, metric], value.parse().expect("a sample is a number"));
        bar.inc((metric == "per_second").into());
    }
    assert!(java.wait().expect("the process is ours").success(), "the Java program failed");
    samples
}

/// The rate and the 99th percentile of each series.
pub fn rates_and_waits(samples: &Samples, series: &[String]) -> Vec<String> {
    let figures =
        |name: &String| ["per_second", "p99_ms"].map(|metric| figure(samples.median(&[name, metric])));
    series.iter().flat_map(figures).collect()
}
