//! The benchmarks. `make bench` builds what they load and runs them; docs/benchmarks.md has the method.
//!
//! A way that does not do its work, or any other failure, is a panic: no figure comes from such a run.

mod crowd;
mod java;
mod page;
mod profile;
mod run;
mod sale;
mod samples;
mod sections;
mod table;
mod track;
mod wire;
mod workload;

use std::path::PathBuf;
use std::time::Instant;

use clap::builder::PossibleValuesParser;
use clap::{Parser, Subcommand};

use run::Run;
use samples::Record;
use sections::{BUILDS, PUBLISHED, Section};
use workload::{Way, Work};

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
        #[arg(value_parser = PossibleValuesParser::new(PUBLISHED.iter().chain([&BUILDS]).map(|section| section.name)))]
        only: Vec<String>,
        /// Use tiny sizes, whose figures mean nothing, to check that every way does its work
        #[arg(long)]
        quick: bool,
        /// Another build of the module, for the section `builds`
        #[arg(long)]
        other: Option<PathBuf>,
        #[command(flatten)]
        setup: Setup,
    },
    /// Count a workload's instructions under callgrind, and keep the profile
    Profile {
        #[arg(long, num_args = 1.., value_delimiter = ',', required = true)]
        work: Vec<Work>,
        #[arg(long, num_args = 1.., value_delimiter = ',', required = true)]
        way: Vec<Way>,
        #[command(flatten)]
        setup: Setup,
    },
    /// Rewrite the tables of a page from one server's saved data
    Docs { page: PathBuf, server: String },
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
        Action::Run { only, quick, other, setup } => {
            let is_chosen = |section: &&Section| match only[..] {
                [] => section.name != BUILDS.name || other.is_some(),
                _ => only.iter().any(|name| name == section.name),
            };
            for server in &setup.servers {
                let run = Run::new(server, &setup.baseline, other.as_deref(), quick);
                for section in PUBLISHED.into_iter().chain([BUILDS]).filter(is_chosen) {
                    measure(section, &run).save(&data.join(server), section.name);
                }
            }
        }
        Action::Profile { work, way, setup } => {
            for server in &setup.servers {
                profile::count_instructions(
                    &Run::new(server, &setup.baseline, None, false),
                    &work,
                    &way,
                    &data,
                );
            }
        }
        Action::Docs { page, server } => page::rewrite(&page, &data.join(server)),
    }
}

fn measure(section: &Section, run: &Run) -> Record {
    let start = Instant::now();
    eprintln!("Measuring {} on {}", section.name, run.title);
    let samples = (section.measure)(run);
    eprintln!("  done in {:.0?}", start.elapsed());
    println!("\n{}", (section.table)(&samples));
    Record::new(run, samples)
}
