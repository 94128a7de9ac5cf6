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
use std::num::NonZero;
use std::panic::catch_unwind;
use std::process::ExitCode;
use std::sync::Mutex;
use std::{iter, thread};

use clap::Parser;
use fastrand::Rng;
use harness::{Server, allow_many_connections};

use crate::faults::Fault;
use crate::plan::Lane;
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
    /// How many topologies run at once [default: 10, and fewer with I/O threads]
    #[arg(long)]
    jobs: Option<NonZero<usize>>,
    /// Run this layout alone.
    #[arg(long)]
    only: Option<Layout>,
    /// Set `seckill.wait-replicas 1` where there are replicas [default: no module setting]
    #[arg(long)]
    wait_for_one: bool,
    /// Damage the data behind the clients' backs, and succeed only if the auditor notices.
    #[arg(long, conflicts_with_all = ["faults", "jobs", "only", "wait_for_one"])]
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
    /// How many topologies can share a few cores.
    jobs: usize,
    migrates_atomically: bool,
}

impl Product {
    fn introduce(seed: u64) -> Self {
        let server = Server::start();
        let (name, version @ (major, minor)) = server.version();
        let threads = server.client().call("CONFIG GET io-threads")[1].text();
        println!("{name} {major}.{minor}, io-threads {threads}, seed {seed}");
        Self {
            jobs: match (threads.as_str(), name, major) {
                ("1", ..) => 10,
                // The main thread spins whenever it has to pause an I/O thread.
                (_, "redis", 8..) => 3,
                // Idle I/O threads spin.
                _ => 1,
            },
            migrates_atomically: version >= if name == "valkey" { (9, 0) } else { (8, 4) },
        }
    }
}

/// A topology that could not go on has no outcome. Its panic has said why.
fn survive_faults(options: &Options, product: &Product, mut rng: Rng) -> Vec<Option<Outcome>> {
    let mut lanes = Vec::new();
    for (turn, layout) in (options.seed as usize..).zip(Layout::ALL) {
        // Forked before the filter, so that `--only` repeats its part of a whole run.
        let mut rng = rng.fork();
        if options.only.is_some_and(|only| only != layout) {
            continue;
        }
        let possible = Fault::possible_in(layout, product.migrates_atomically);
        let planned = match options.faults {
            Some(count) => plan::long(&possible, layout, count.div_ceil(Layout::ALL.len()), &mut rng),
            None => plan::short(&possible, layout, turn, &mut rng),
        };
        lanes.extend((1..).zip(planned).map(|(number, lane)| (number, lane, rng.fork())));
    }
    // The longest is taken first.
    lanes.sort_by_key(|(_, lane, _)| lane.seconds());
    let lanes = Mutex::new(lanes);
    let next = || lanes.lock().expect("taking a lane does not panic").pop();
    let work = || {
        let attempt = |(number, lane, rng): (usize, Lane, Rng)| {
            let title =
                format!("{:?} {number} {} AOF", lane.layout, if lane.has_aof { "with" } else { "without" });
            catch_unwind(|| suffer(options, &title, &lane, rng))
                .inspect_err(|_| println!("{title} COULD NOT GO ON"))
                .ok()
        };
        Vec::from_iter(iter::from_fn(next).map(attempt))
    };
    let jobs = options.jobs.map_or(product.jobs, NonZero::get);
    thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("panics are caught")).collect()
    })
}

fn suffer(options: &Options, title: &str, lane: &Lane, mut rng: Rng) -> Outcome {
    const FINDINGS_SHOWN: usize = 20;
    let Lane { layout, has_aof, ref faults } = *lane;
    let wait_replicas = (options.wait_for_one && layout != Layout::Single).then_some(1);
    let setup = Setup { layout, has_aof, wait_replicas, is_hurried: options.faults.is_none() };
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
fn report(outcomes: Vec<Option<Outcome>>) -> bool {
    let unfinished = outcomes.iter().filter(|outcome| outcome.is_none()).count();
    let outcomes = Vec::from_iter(outcomes.into_iter().flatten());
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
    println!("{unfinished:>8}  topologies that could not go on");
    findings + unfinished == 0 && totals.values().all(|&count| count > 0)
}
