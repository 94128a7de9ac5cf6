//! Instructions for each pipelined command, under callgrind: repeatable even on a busy machine.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::run::Run;
use crate::table::count;
use crate::wire::Wire;
use crate::workload::{BATCH_SIZES, Way, Work, Workload};

/// Commands, or purchases in batches. It is a whole number of the largest batch.
const COMMANDS: usize = 20_480;

/// A piece of work, alone or in batches.
#[derive(Clone)]
pub struct Job {
    name: String,
    work: Work,
    batch: Option<usize>,
}

impl Job {
    pub fn parser() -> impl TypedValueParser<Value = Self> {
        let find = |name| Self::all().find(|job| job.name == name).expect("the name is a job's");
        PossibleValuesParser::new(Self::all().map(|job| job.name)).map(find)
    }

    fn all() -> impl Iterator<Item = Self> {
        let alone = Work::value_variants().iter().map(|&work| Self { name: name(work), work, batch: None });
        let batched = BATCH_SIZES.into_iter().flat_map(|size| {
            [(Work::Purchase, ""), (Work::Stream, "-stream"), (Work::SoldOut, "-sold-out")]
                .map(|(work, suffix)| Self { name: format!("batch-{size}{suffix}"), work, batch: Some(size) })
        });
        alone.chain(batched)
    }
}

pub fn count_instructions(run: &Run, jobs: &[Job], ways: &[Way], data: &Path) {
    let folder = data.join("profiles");
    fs::create_dir_all(&folder).expect("the data folder is writable");
    let server = run.server().binary(write_launcher(run, &folder)).start();
    let (mut client, mut wire) = (server.client(), Wire::to(&server));
    let mut dumps = 0;
    for (job, &way) in jobs.iter().flat_map(|job| ways.iter().map(move |way| (job, way))) {
        let Some(workload) = Workload::new(&mut client, job.work, way, job.batch) else { continue };
        workload.prepare(&mut client);
        client.call("BENCH.MARK");
        workload.pipelined(0..COMMANDS).for_each(|batch| wire.exchange(&batch));
        client.call("BENCH.MARK");
        workload.verify(&mut client, COMMANDS);

        dumps += 2;
        let profile = fs::read_to_string(server.dir().join(format!("dump.{dumps}"))).expect("a profile");
        let kept = folder.join(format!("{}-{}-{}.callgrind", run.name, job.name, name(way)));
        // A call that began before the mark is counted 0 times, which callgrind_annotate reads as no call.
        fs::write(&kept, profile.replace("\ncalls=0 ", "\ncalls=1 ")).expect("the data folder is writable");
        let total = profile.lines().find_map(|line| line.strip_prefix("totals: ")?.parse::<usize>().ok());
        let each = count(total.expect("a profile has a total") / COMMANDS);
        let step = if job.batch.is_some() { "purchase" } else { "command" };
        println!("{each:>7} instructions a {step} in {}", kept.display());
    }
}

/// A program that stands in for the server's binary.
fn write_launcher(run: &Run, folder: &Path) -> PathBuf {
    let launcher = folder.join("launcher");
    let script = format!(
        "#!/bin/sh\nexec valgrind --tool=callgrind --dump-before=bench_mark --callgrind-out-file=dump {:?} \"$@\"\n",
        run.binary
    );
    fs::write(&launcher, script)
        .and_then(|()| fs::set_permissions(&launcher, Permissions::from_mode(0o755)))
        .and_then(|()| launcher.canonicalize())
        .expect("the data folder is writable")
}

fn name(choice: impl ValueEnum) -> String {
    choice.to_possible_value().expect("no choice is hidden").get_name().to_owned()
}
