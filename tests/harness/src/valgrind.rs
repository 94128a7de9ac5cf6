//! Running a server under valgrind, which then writes into the server's log.

use std::env;
use std::path::Path;
use std::process::Command;

/// The line before each of valgrind's reports.
pub const ERROR_MARKER: &str = "INVALID-MEMORY-ACCESS";

fn is_on() -> bool {
    env::var_os("VALGRIND").is_some_and(|value| value == "1")
}

/// The command that runs `binary`, under valgrind if `VALGRIND=1`.
pub fn command(binary: &Path) -> Command {
    if !is_on() {
        return Command::new(binary);
    }
    let mut valgrind = Command::new("valgrind");
    // Optimised code reads padding on purpose, so only addresses are checked.
    valgrind.args(["--quiet", "--undef-value-errors=no", "--leak-check=no", "--read-inline-info=no"]);
    valgrind.arg(format!("--error-markers={ERROR_MARKER}")).arg(binary);
    valgrind
}

/// Valgrind sees a free only if it has replaced the allocator. It can replace libc's, and a jemalloc that
/// is a shared library, which then has next to nothing allocated. With one that is built into the server,
/// every test would pass unchecked.
pub fn assert_sees_the_heap(info: &str) {
    let number = |field: &str| info.lines().find_map(|line| line.strip_prefix(field)?.parse::<u64>().ok());
    if is_on() && info.contains("mem_allocator:jemalloc") {
        assert!(
            number("allocator_allocated:") < number("used_memory:").map(|bytes| bytes / 2),
            "valgrind cannot see this server's frees: use Debian's build, or one made with MALLOC=libc"
        );
    }
}

#[track_caller]
pub fn assert_found_nothing(log: impl FnOnce() -> String) {
    if is_on()
        && let Some((_, report)) = log().split_once(ERROR_MARKER)
    {
        panic!("valgrind found an error:{}", report.lines().take(60).collect::<Vec<_>>().join("\n"));
    }
}
