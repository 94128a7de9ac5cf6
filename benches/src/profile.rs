//! Instructions for each pipelined command, under callgrind: repeatable even on a busy machine.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use crate::run::Run;
use crate::table::count;
use crate::wire::Wire;
use crate::workload::{Way, Work, Workload};

const COMMANDS: usize = 20_000;

pub fn count_instructions(run: &Run, works: &[Work], ways: &[Way], data: &Path) {
    let folder = data.join("profiles");
    fs::create_dir_all(&folder).expect("the data folder is writable");
    let server = run.server().binary(write_launcher(run, &folder)).start();
    let (mut client, mut wire) = (server.client(), Wire::to(&server));
    let mut dumps = 0;
    for (&work, &way) in works.iter().flat_map(|work| ways.iter().map(move |way| (work, way))) {
        let Some(workload) = Workload::new(&mut client, work, way) else { continue };
        workload.prepare(&mut client);
        client.call("BENCH.MARK");
        workload.pipelined(0..COMMANDS).for_each(|batch| wire.exchange(&batch));
        client.call("BENCH.MARK");
        workload.verify(&mut client, COMMANDS);

        dumps += 2;
        let profile = fs::read_to_string(server.dir().join(format!("dump.{dumps}"))).expect("a profile");
        let kept = folder.join(format!("{}-{}-{}.callgrind", run.name, name(work), name(way)));
        // A call that began before the mark is counted 0 times, which callgrind_annotate reads as no call.
        fs::write(&kept, profile.replace("\ncalls=0 ", "\ncalls=1 ")).expect("the data folder is writable");
        let total = profile.lines().find_map(|line| line.strip_prefix("totals: ")?.parse::<usize>().ok());
        let each = count(total.expect("a profile has a total") / COMMANDS);
        println!("{each:>7} instructions a command in {}", kept.display());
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
