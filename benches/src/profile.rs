//! Instructions for each step of a workload, under callgrind: repeatable even on a busy machine.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use harness::Server;

use crate::run::Run;
use crate::table::count;
use crate::track::Track;
use crate::workload::{Way, Work};

const STEPS: usize = 10_240;

pub fn count_instructions(run: &Run, works: &[Work], ways: &[Way], data: &Path) {
    let folder = data.join("profiles");
    fs::create_dir_all(&folder).expect("the data folder is writable");
    let builder = run.server().binary(write_launcher(run, &folder));
    for (&work, &way) in works.iter().flat_map(|work| ways.iter().map(move |way| (work, way))) {
        let mut track = if work.is_replicated() { Track::replicated } else { Track::alone }(builder.clone());
        let Some(workload) = track.workload(work, way, STEPS) else { continue };
        let pipelines = workload.encode();
        track.prepare(&workload);
        mark(&track);
        track.send(&pipelines);
        mark(&track);
        track.verify(&workload);

        for (server, suffix) in servers(&track).zip(["", "-replica"]) {
            let profile = fs::read_to_string(server.dir().join("dump.2")).expect("a profile");
            let kept = folder.join(format!("{}-{}-{}{suffix}.callgrind", run.name, name(work), name(way)));
            // A call that began before the mark is counted 0 times, which callgrind_annotate reads as no call.
            fs::write(&kept, profile.replace("\ncalls=0 ", "\ncalls=1 "))
                .expect("the data folder is writable");
            let total = profile.lines().find_map(|line| line.strip_prefix("totals: ")?.parse::<usize>().ok());
            let each = count(total.expect("a profile has a total") / workload.steps);
            println!("{each:>7} instructions a step in {}", kept.display());
        }
    }
}

fn servers(track: &Track) -> impl Iterator<Item = &Server> {
    [&track.primary].into_iter().chain(&track.replica)
}

/// Makes each server write out its profile and begin a new one.
fn mark(track: &Track) {
    for server in servers(track) {
        assert_eq!(server.client().call("BENCH.MARK"), "1");
        track.wait_for_replica();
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
