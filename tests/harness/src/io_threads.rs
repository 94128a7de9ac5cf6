//! Making a server use I/O threads, which most leave idle until they are busy.

use std::env;
use std::path::Path;
use std::process::Command;

/// `IO_THREADS`, if it is set.
pub fn asked_for() -> Option<u32> {
    env::var("IO_THREADS").ok().map(|count| count.parse().expect("IO_THREADS is a number"))
}

/// Redis 8 always uses its threads, and Valkey can be told to. Redis 7 uses them only while at least twice
/// as many clients as threads have a reply due, and for reading only if it is asked.
pub fn settings(binary: &Path, count: u32) -> String {
    let version = Command::new(binary).arg("--version").output().expect("the server's binary runs").stdout;
    let eagerness =
        if version.starts_with(b"Valkey server v=8.") || version.starts_with(b"Valkey server v=9.0.") {
            "events-per-io-thread 0"
        } else if version.starts_with(b"Valkey") {
            "io-threads-always-active yes"
        } else {
            "io-threads-do-reads yes"
        };
    format!("io-threads {count}\n{eagerness}\n")
}
