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
use harness::Server;

use crate::faults::Fault;
use crate::run::Outcome;
use crate::topology::{Layout, Mode, Topology};

#[derive(Parser)]
#[command(about = "Audits a sale through faults. REDIS_SERVER picks the server's binary.")]
struct Options {
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// At least this many faults. Each kind happens once in any case.
    #[arg(long, default_value_t = 0)]
    faults: usize,
    /// Run this topology alone.
    #[arg(long)]
    only: Option<Layout>,
    /// Who waits for the replica [default: each in turn, and the other way round with the next seed]
    #[arg(long)]
    mode: Option<Mode>,
    /// Damage the data behind the clients' backs, and succeed only if the auditor notices.
    #[arg(long, conflicts_with_all = ["faults", "only", "mode"])]
    sabotage: bool,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let has_io_threads = introduce(options.seed);
    let rng = Rng::with_seed(options.seed);
    let passed = if options.sabotage {
        sabotage::is_noticed(rng)
    } else {
        survives_faults(&options, has_io_threads, rng)
    };
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Prints what is being tested, and tells whether it has I/O threads.
fn introduce(seed: u64) -> bool {
    let server = Server::start();
    let (product, (major, minor)) = server.version();
    let threads = server.client().call("CONFIG GET io-threads")[1].text();
    println!("{product} {major}.{minor}, io-threads {threads}, seed {seed}");
    threads != "1"
}

/// The topologies run side by side, since each spends most of its time waiting. I/O threads spin instead, and
/// starve each other on few cores, so with those the topologies take turns.
fn survives_faults(options: &Options, has_io_threads: bool, mut rng: Rng) -> bool {
    let mut runs = Vec::new();
    for (turn, layout) in (options.seed % 2..).zip(Layout::ALL) {
        // Forked before the filter, so that `--only` repeats its part of a whole run.
        let rng = rng.fork();
        let in_turn = if turn % 2 == 0 { Mode::Held } else { Mode::Wait };
        let mode = (layout != Layout::Single).then(|| options.mode.unwrap_or(in_turn));
        let faults = options.faults.div_ceil(Layout::ALL.len());
        if options.only.is_none_or(|only| only == layout) {
            runs.push(move || suffer(layout, mode, faults, rng));
        }
    }
    let outcomes: Vec<_> = if has_io_threads {
        runs.into_iter().map(|run| run()).collect()
    } else {
        // All are joined before any failure is raised, so that each stops its servers.
        let threads: Vec<_> = runs.into_iter().map(thread::spawn).collect();
        let results: Vec<_> = threads.into_iter().map(|thread| thread.join()).collect();
        results.into_iter().map(|result| result.expect("the topology ran to its end")).collect()
    };
    let findings: usize = outcomes.iter().map(|outcome| outcome.findings.len()).sum();
    let mut totals = BTreeMap::<String, usize>::new();
    for (what, count) in outcomes.into_iter().flat_map(|outcome| outcome.counts) {
        *totals.entry(what).or_default() += count;
    }
    println!();
    for (what, &count) in &totals {
        println!("{count:>8}  {what}{}", if count == 0 { ": NOT COVERED" } else { "" });
    }
    println!("{findings:>8}  findings");
    findings == 0 && totals.values().all(|&count| count > 0)
}

fn suffer(layout: Layout, mode: Option<Mode>, at_least: usize, mut rng: Rng) -> Outcome {
    const FINDINGS_SHOWN: usize = 20;
    let title = mode.map_or_else(|| format!("{layout:?}"), |mode| format!("{layout:?} ({mode:?})"));
    let mut topology = Topology::start(layout, mode);
    let plan = plan(&topology, at_least, &mut rng);
    let mut outcome = run::run(&mut topology, mode, rng.fork(), |topology, traffic| {
        for (index, &fault) in plan.iter().enumerate() {
            println!("{title} {}/{}: {}", index + 1, plan.len(), fault.name());
            faults::inject(fault, topology, traffic, &mut rng);
            traffic.wait_for_every_client();
        }
    });
    for finding in outcome.findings.iter().take(FINDINGS_SHOWN) {
        println!("{title} FOUND {:?}: {}", finding.check, finding.detail);
    }
    outcome.counts.extend(plan.iter().map(|fault| (format!("fault: {}", fault.name()), 1)));
    outcome.counts.push(("faults".into(), plan.len()));
    if mode == Some(Mode::Held) {
        outcome.counts.push(("faults with held replies".into(), plan.len()));
    }
    outcome
}

/// Shuffled rounds of every fault that the topology can suffer.
fn plan(topology: &Topology, at_least: usize, rng: &mut Rng) -> Vec<Fault> {
    let mut round = Fault::possible_in(topology);
    let length = at_least.max(round.len());
    let mut plan = Vec::new();
    while plan.len() < length {
        rng.shuffle(&mut round);
        plan.extend(&round);
    }
    plan.truncate(length);
    plan
}
