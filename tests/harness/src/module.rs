//! Finding the library under test.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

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

/// Runs `cargo build` with `flags`, which must leave the library in the target folder `profile`.
pub fn build_module(profile: &str, flags: &[&str]) -> PathBuf {
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--quiet", "--package", "seckill"]).args(flags).current_dir(project_root());
    // Build scripts watch these, so inheriting them from `cargo test` would rebuild the dependencies.
    for (name, _) in
        env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        cargo.env_remove(name);
    }
    assert!(cargo.status().expect("cargo runs").success(), "the module did not build");
    let target = project_root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()));
    target.join(profile).join(format!("libseckill{}", env::consts::DLL_SUFFIX))
}
