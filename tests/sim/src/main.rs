//! `make sim`.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use sim::{SCENARIOS, Scenario};

#[derive(Parser)]
struct Options {
    /// The first seed.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many seeds of the mixed scenario to run. Each of the others runs with the first seed alone.
    #[arg(long, default_value_t = 1)]
    seeds: u64,
    /// Starts no seed after this many minutes.
    #[arg(long, default_value_t = 30)]
    minutes: u64,
    /// Runs this scenario alone, with every seed.
    #[arg(long, value_parser = |name: &str| Scenario::named(name).ok_or("no such scenario"))]
    only: Option<Scenario>,
}

fn main() -> ExitCode {
    let Options { seed: first, seeds, minutes, only } = Options::parse();
    let scripted = SCENARIOS[1..].iter().filter(|_| only.is_none()).map(|&scenario| (scenario, first));
    let runs = scripted.chain((first..first + seeds).map(|seed| (only.unwrap_or(SCENARIOS[0]), seed)));
    let (start, mut steps, mut passed, mut failed) = (Instant::now(), 0, 0, 0);
    for (scenario, seed) in runs.take_while(|_| start.elapsed() < Duration::from_secs(60 * minutes)) {
        let report = scenario.run(seed);
        steps += report.steps;
        match report.finding {
            None => passed += 1,
            Some(finding) => {
                failed += 1;
                println!("{finding}\nReplay it with: make sim ONLY={} SEED={seed} SEEDS=1\n", scenario.name);
            }
        }
    }
    println!("{steps} steps\nsim: {passed} passed, {failed} failed");
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
