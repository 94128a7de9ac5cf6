//! The benchmarks. `make bench` builds what they load and runs them; docs/benchmarks.md has the method.
//!
//! A way that does not do its work, or any other failure, is a panic: no figure comes from such a run.

mod chart;
mod contrast;
mod crowd;
mod java;
mod page;
mod probe;
mod profile;
mod race;
mod run;
mod sale;
mod samples;
mod sections;
mod table;
mod wire;
mod workload;

use std::path::PathBuf;
use std::time::Instant;

use clap::builder::PossibleValuesParser;
use clap::{Parser, Subcommand};

use profile::Job;
use run::Run;
use samples::Record;
use sections::SECTIONS;
use workload::Way;

#[derive(Parser)]
#[command(about)]
struct Options {
    /// The folder for data and profiles
    #[arg(long)]
    data: PathBuf,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Measure, print the tables and save the data
    Run {
        /// The sections to run [default: all]
        #[arg(long, num_args = 0.., value_delimiter = ',')]
        #[arg(value_parser = PossibleValuesParser::new(SECTIONS.iter().map(|section| section.name)))]
        only: Vec<String>,
        /// Use tiny sizes, whose figures mean nothing, to check that every way does its work
        #[arg(long)]
        quick: bool,
        #[command(flatten)]
        setup: Setup,
    },
    /// Count a workload's instructions under callgrind, and keep the profile
    Profile {
        #[arg(long, num_args = 1.., value_delimiter = ',', required = true, value_parser = Job::parser())]
        work: Vec<Job>,
        #[arg(long, num_args = 1.., value_delimiter = ',', required = true)]
        way: Vec<Way>,
        #[command(flatten)]
        setup: Setup,
    },
    /// Rewrite the tables of a page, and the charts beside it, from the saved data
    Docs { page: PathBuf },
}

#[derive(clap::Args)]
struct Setup {
    /// Names that scripts/server-path knows
    #[arg(long, num_args = 1.., value_delimiter = ',', required = true)]
    servers: Vec<String>,
    /// The library built from baseline.c
    #[arg(long)]
    baseline: PathBuf,
}

fn main() {
    let Options { data, action } = Options::parse();
    match action {
        Action::Run { only, quick, setup } => {
            rlimit::increase_nofile_limit(16_384).expect("the limit on open files can be raised");
            let chosen = |name| only.is_empty() || only.iter().any(|wanted| wanted == name);
            for section in SECTIONS.iter().filter(|section| chosen(section.name)) {
                // Its lock rivals take minutes, mostly in the clients, so one server does unless it is named.
                let is_abridged = section.name == "sale" && only.is_empty() && !quick;
                let servers = &setup.servers[if is_abridged { setup.servers.len() - 1 } else { 0 }..];
                let records: Vec<_> =
                    servers.iter().map(|server| measure(section, server, &setup, quick)).collect();
                records.iter().for_each(|record| record.save(&data));
                println!("\n{}", (section.table)(&records));
            }
        }
        Action::Profile { work, way, setup } => {
            for server in &setup.servers {
                profile::count_instructions(&Run::new(server, &setup.baseline, false), &work, &way, &data);
            }
        }
        Action::Docs { page } => page::rewrite(&page, &data),
    }
}

fn measure(section: &sections::Section, server: &str, setup: &Setup, quick: bool) -> Record {
    let start = Instant::now();
    let run = Run::new(server, &setup.baseline, quick);
    eprintln!("Measuring {} on {}", section.name, run.title);
    let samples = (section.measure)(&run);
    eprintln!("  done in {:.0?}", start.elapsed());
    Record::new(section.name, &run, samples)
}
