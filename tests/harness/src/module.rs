//! Finding the library under test, and the one that was released before it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

/// Version 0.1.0, which knows format 1 alone.
const RELEASED_COMMIT: &str = "5dd125a";

pub fn project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the harness is inside the project")
}

/// `SECKILL_MODULE`, or else a fresh release build, so that a bare `cargo test` never loads a stale one.
pub fn module_path() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
        env::var_os("SECKILL_MODULE").map_or_else(|| build_module("release", &["--release"]), PathBuf::from)
    });
    &PATH
}

/// `SECKILL_RELEASED_MODULE`, or else version 0.1.0, which is built from git's history the first time.
pub fn released_module() -> &'static Path {
    static PATH: LazyLock<PathBuf> =
        LazyLock::new(|| env::var_os("SECKILL_RELEASED_MODULE").map_or_else(build_released, PathBuf::from));
    &PATH
}

/// Runs `cargo build` with `flags`, which must leave the library in the target folder `profile`.
pub fn build_module(profile: &str, flags: &[&str]) -> PathBuf {
    run(cargo_build(project_root()).args(flags), "the module did not build");
    library_in(&target_dir().join(profile))
}

fn build_released() -> PathBuf {
    let source = target_dir().join(format!("released-{RELEASED_COMMIT}"));
    let library = library_in(&source.join("target/debug"));
    if !library.exists() {
        fs::create_dir_all(&source).expect("the target folder is writable");
        let archive = source.join("source.tar");
        run(
            Command::new("git")
                .args(["archive", RELEASED_COMMIT, "-o"])
                .arg(&archive)
                .current_dir(project_root()),
            "git lacks the released commit: fetch the whole history, or set SECKILL_RELEASED_MODULE",
        );
        run(Command::new("tar").arg("-xf").arg(archive).current_dir(&source), "the archive did not unpack");
        run(cargo_build(&source).args(["--locked", "--target-dir", "target"]), "the release did not build");
    }
    library
}

fn cargo_build(source: &Path) -> Command {
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--quiet", "--package", "seckill"]).current_dir(source);
    // Build scripts watch these, so inheriting them from `cargo test` would rebuild the dependencies.
    for (name, _) in
        env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        cargo.env_remove(name);
    }
    cargo
}

fn run(command: &mut Command, failure: &str) {
    let status = command.status().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{failure}");
}

fn target_dir() -> PathBuf {
    project_root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

fn library_in(folder: &Path) -> PathBuf {
    folder.join(format!("libseckill{}", env::consts::DLL_SUFFIX))
}
