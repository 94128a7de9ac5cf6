//! What a section is given: a server to start, the scale to work at, and progress bars.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use harness::{Client, Server, ServerBuilder, module_path, project_root};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub struct Run {
    /// As `scripts/server-path` knows the server.
    pub name: String,
    /// Its product and full version.
    pub title: String,
    pub binary: PathBuf,
    baseline: PathBuf,
    other_build: Option<PathBuf>,
    quick: bool,
}

impl Run {
    pub fn new(name: &str, baseline: &Path, other_build: Option<&Path>, quick: bool) -> Self {
        let binary = output_of(Command::new(project_root().join("scripts/server-path")).arg(name));
        let version = output_of(Command::new(&binary).arg("--version")).replace("server v=", "");
        Self {
            name: name.to_owned(),
            title: version.split(' ').take(2).collect::<Vec<_>>().join(" "),
            binary: binary.into(),
            baseline: baseline.canonicalize().expect("the baseline module is built"),
            other_build: other_build.map(|path| path.canonicalize().expect("the other build exists")),
            quick,
        }
    }

    pub fn server(&self) -> ServerBuilder {
        self.server_with(module_path())
    }

    pub fn other_server(&self) -> ServerBuilder {
        self.server_with(self.other_build.as_ref().expect("OTHER names another build of the module"))
    }

    fn server_with(&self, module: &Path) -> ServerBuilder {
        Server::builder().binary(&self.binary).module(module).module(&self.baseline)
    }

    pub fn size(&self, full: usize, quick: usize) -> usize {
        if self.quick { quick } else { full }
    }
}

fn output_of(command: &mut Command) -> String {
    let output = command.stderr(Stdio::inherit()).output().expect("the program runs");
    assert!(output.status.success(), "{command:?} failed");
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

pub fn progress(what: &str, steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("  {msg} {bar:40} {pos}/{len} {eta}").expect("a valid template");
    ProgressBar::new(steps as u64)
        .with_style(style)
        .with_message(what.to_owned())
        .with_finish(ProgressFinish::AndClear)
}

/// The items, starting one later in each round, so that none always follows the same neighbour's round.
pub fn in_turn<T>(items: &mut [T], round: usize) -> impl Iterator<Item = &mut T> {
    let (last, first) = items.split_at_mut(round % items.len());
    first.iter_mut().chain(last)
}

/// The seconds of processor time that the server spends, in all its threads, while `work` runs.
pub fn processor_seconds(client: &mut Client, work: impl FnOnce()) -> f64 {
    let before = used_seconds(&client.call("INFO cpu").text(), "");
    work();
    used_seconds(&client.call("INFO cpu").text(), "") - before
}

/// From `INFO cpu`. The kernel only estimates the split into user and system time, but their sum is exact.
pub fn used_seconds(info: &str, suffix: &str) -> f64 {
    let part = |kind: &str| -> f64 {
        let field = format!("used_cpu_{kind}{suffix}:");
        let value = info.lines().find_map(|line| line.strip_prefix(&field)?.parse().ok());
        value.unwrap_or_else(|| panic!("no {field} in {info}"))
    };
    part("user") + part("sys")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn processor_time_adds_the_two_fields_asked_for() {
        let info = "used_cpu_sys:1.5\r\nused_cpu_user:2.0\r\nused_cpu_sys_children:9\r\n\
                    used_cpu_sys_main_thread:0.25\r\nused_cpu_user_main_thread:0.5\r\n";
        assert_eq!(used_seconds(info, ""), 3.5);
        assert_eq!(used_seconds(info, "_main_thread"), 0.75);
    }
}
