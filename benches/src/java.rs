//! Running a section's Java program, in benches/java.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use harness::project_root;

use crate::run::{Run, progress};
use crate::samples::Samples;

/// Each of `ways` reports `per_second` once in each of `rounds`, which is what shows progress.
pub fn measure(run: &Run, section: &str, ways: usize, rounds: usize, sizes: &[usize]) -> Samples {
    let server = run.server().start();
    let built = project_root().join("benches/java/target");
    let libraries = fs::read_to_string(built.join("classpath")).expect("the Java rivals are built");
    let mut java = Command::new("java")
        .args(["-cp", &format!("{}/classes:{libraries}", built.display()), "seckill.bench.Main", section])
        .args([server.port().into(), rounds].iter().chain(sizes).map(usize::to_string))
        .stdout(Stdio::piped())
        .spawn()
        .expect("java runs");
    let bar = progress("rounds", ways * rounds);
    bar.tick();
    let mut samples = Samples::default();
    for line in BufReader::new(java.stdout.take().expect("the output is piped")).lines() {
        let line = line.expect("the output is text");
        let [way, metric, value] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("not a sample: {line}");
        };
        samples.add(&[way, metric], value.parse().expect("a sample is a number"));
        bar.inc((metric == "per_second").into());
    }
    assert!(java.wait().expect("the process is ours").success(), "the Java program failed");
    samples
}
