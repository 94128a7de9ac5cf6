//! The fault run. Clients buy, pay, cancel and lock while their servers suffer one fault after another,
//! and an auditor then compares the clients' own records with what the servers hold.
//!
//! The seed fixes the faults and the clients' choices. How they interleave is up to the machine.

mod audit;
mod books;
mod clients;
mod coverage;
mod faults;
mod history;
mod plan;
mod run;
mod sabotage;
mod session;
mod shop;
mod topology;
mod traffic;

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::thread;

use clap::Parser;
use fastrand::Rng;
use harness::{Server, allow_many_connections};

use crate::faults::Fault;
use crate::run::Outcome;
use crate::topology::{Layout, Setup, Topology};

#[derive(Parser)]
#[command(about = "Audits a sale through faults. REDIS_SERVER picks the server's binary.")]
struct Options {
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// At least this many faults [default: each kind once, with Sentinels that hurry]
    #[arg(long)]
    faults: Option<usize>,
    /// Run this layout alone.
    #[arg(long)]
    only: Option<Layout>,
    /// Set `seckill.wait-replicas 1` where there are replicas [default: no module setting]
    #[arg(long)]
    wait_for_one: bool,
    /// Damage the data behind the clients' backs, and succeed only if the auditor notices.
    #[arg(long, conflicts_with_all = ["faults", "only", "wait_for_one"])]
    sabotage: bool,
}

fn main() -> ExitCode {
    let options = Options::parse();
    allow_many_connections();
    let product = Product::introduce(options.seed);
    let rng = Rng::with_seed(options.seed);
    let passed = if options.sabotage {
        sabotage::is_noticed(rng)
    } else {
        report(survive_faults(&options, &product, rng))
    };
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

struct Product {
    /// Idle I/O threads spin, but for Redis 8's.
    has_spinning_threads: bool,
    migrates_atomically: bool,
}

impl Product {
    fn introduce(seed: u64) -> Self {
        let server = Server::start();
        let (name, version @ (major, minor)) = server.version();
        let threads = server.client().call("CONFIG GET io-threads")[1].text();
        println!("{name} {major}.{minor}, io-threads {threads}, seed {seed}");
        Self {
            has_spinning_threads: threads != "1" && (name == "valkey" || major < 8),
            migrates_atomically: version >= if name == "valkey" { (9, 0) } else { (8, 4) },
        }
    }
}

fn survive_faults(options: &Options, product: &Product, mut rng: Rng) -> Vec<Outcome> {
    let mut runs = Vec::new();
    for (turn, layout) in (options.seed as usize..).zip(Layout::ALL) {
        // Forked before the filter, so that `--only` repeats its part of a whole run.
        let mut rng = rng.fork();
        if options.only.is_some_and(|only| only != layout) {
            continue;
        }
        let possible = Fault::possible_in(layout, product.migrates_atomically);
        let count = options.faults.map(|faults| faults.div_ceil(Layout::ALL.len()));
        for (lane, faults) in plan::lanes(&possible, layout, count, turn, &mut rng).into_iter().enumerate() {
            let is_single = layout == Layout::Single;
            let setup = Setup {
                layout,
                has_aof: is_single || (turn + lane) % 2 == 1,
                wait_replicas: (options.wait_for_one && !is_single).then_some(1),
                is_hurried: count.is_none(),
            };
            let rng = rng.fork();
            runs.push(move || suffer(setup, &faults, rng));
        }
    }
    if product.has_spinning_threads {
        // Side by side, they would starve each other on few cores.
        return runs.into_iter().map(|run| run()).collect();
    }
    // All are joined before any failure is raised, so that each stops its servers.
    let threads: Vec<_> = runs.into_iter().map(thread::spawn).collect();
    let results: Vec<_> = threads.into_iter().map(|thread| thread.join()).collect();
    results.into_iter().map(|result| result.expect("the topology ran to its end")).collect()
}

fn suffer(setup: Setup, faults: &[Fault], mut rng: Rng) -> Outcome {
    const FINDINGS_SHOWN: usize = 20;
    let title = format!("{:?} {} AOF", setup.layout, if setup.has_aof { "with" } else { "without" });
    let mut outcome = run::run(&mut Topology::start(setup), rng.fork(), |topology, traffic| {
        let inject = |(index, &fault): (usize, &Fault)| {
            let seconds = traffic.now() / 1_000_000;
            println!("{seconds:>4} s  {title} {}/{}: {}", index + 1, faults.len(), fault.name());
            faults::inject(fault, topology, traffic, &mut rng)
        };
        faults.iter().enumerate().map(inject).collect()
    });
    for finding in outcome.findings.iter().take(FINDINGS_SHOWN) {
        println!("{title} FOUND {:?}: {}", finding.check, finding.detail);
    }
    outcome.counts.push(("faults".into(), faults.len()));
    outcome
}

/// Prints the totals, and tells whether the run has passed.
fn report(outcomes: Vec<Outcome>) -> bool {
    let findings: usize = outcomes.iter().map(|outcome| outcome.findings.len()).sum();
    let (mut totals, mut pauses) = (BTreeMap::<_, usize>::new(), BTreeMap::<_, Vec<_>>::new());
    for outcome in outcomes {
        outcome.counts.into_iter().for_each(|(what, count)| *totals.entry(what).or_default() += count);
        for (fault, pause) in outcome.pauses {
            pauses.entry((fault, outcome.layout)).or_default().push(pause);
        }
    }
    println!("\n   times  longest pause in selling");
    for ((fault, layout), pauses) in pauses {
        let longest = pauses.iter().max().map_or(0.0, |&micros| micros as f64 / 1e6);
        println!("{:>8}  {longest:>5.1} s  {fault} ({layout:?})", pauses.len());
    }
    println!();
    for (what, &count) in &totals {
        println!("{count:>8}  {what}{}", if count == 0 { ": NOT COVERED" } else { "" });
    }
    println!("{findings:>8}  findings");
    findings == 0 && totals.values().all(|&count| count > 0)
}
