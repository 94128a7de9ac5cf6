//! Each way to get the module sells a unit outside the checkout. `make test-dist` builds the packages first.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use acceptance::run;
use harness::{Server, project_root};
use tempfile::TempDir;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[track_caller]
fn assert_sells_a_unit(library: &Path) {
    let server = Server::builder().module(library).start();
    let mut client = server.client();
    assert_eq!(client.call("SECKILL.CREATE sale 1"), "1");
    assert_eq!(client.call("SECKILL.DECR sale ORDER o1"), "[OK 0 1]");
    assert_eq!(client.call("SECKILL.DECR sale ORDER o2"), "[SOLDOUT 0 0]");
}

/// Copies a package and its checksum into a new folder, as a download would, and checks them there.
fn download(name: &str) -> TempDir {
    let dist = PathBuf::from(env::var_os("SECKILL_DIST").expect("`make test-dist` runs this test"));
    let (dir, checksum) = (TempDir::new().unwrap(), format!("{name}.sha256"));
    run(Command::new("cp").args([dist.join(name), dist.join(&checksum), dir.path().into()]));
    assert_eq!(run_in(&dir, &["sha256sum", "--check", &checksum]), format!("{name}: OK\n"));
    dir
}

/// Without the variables by which an outer make would steer an inner one.
#[track_caller]
fn run_in(dir: impl AsRef<Path>, words: &[&str]) -> String {
    run(Command::new(words[0])
        .args(&words[1..])
        .current_dir(dir)
        .env_remove("MAKEFLAGS")
        .env_remove("PREFIX"))
}

#[test]
fn an_install_sells_a_unit_and_uninstalls() {
    let stage = TempDir::with_prefix("with space").unwrap();
    let destdir = format!("DESTDIR={}", stage.path().display());
    let output = run_in(project_root(), &["make", "install", "PREFIX=/opt/shop", &destdir]);
    assert!(output.contains("loadmodule /opt/shop/lib/redis/modules/libseckill.so\n"), "{output}");
    assert_sells_a_unit(&stage.path().join("opt/shop/lib/redis/modules/libseckill.so"));
    run_in(project_root(), &["make", "uninstall", "PREFIX=/opt/shop", &destdir]);
    assert_eq!(run_in(&stage, &["find", "-type", "f"]), "");
}

#[test]
fn the_tarball_sells_a_unit() {
    let name = format!("seckill-{VERSION}-linux-{}", run_in("/", &["uname", "-m"]).trim());
    let dir = download(&format!("{name}.tar.gz"));
    run_in(&dir, &["tar", "-xzf", &format!("{name}.tar.gz")]);
    let unpacked = dir.path().join(name);
    assert!(unpacked.join("LICENSE").is_file() && unpacked.join("docs/clients.md").is_file());
    for line in run_in(&unpacked, &["grep", "-roE", "--include=*.md", r"\]\([^):#]+[#)]", "."]).lines() {
        let (page, link) = line.split_once(":](").unwrap();
        let target = unpacked.join(page).with_file_name(link.trim_end_matches(['#', ')']));
        assert!(target.exists(), "a dead link: {line}");
    }
    assert_sells_a_unit(&unpacked.join("libseckill.so"));
}

#[test]
fn the_deb_sells_a_unit() {
    let deb =
        format!("redis-seckill_{VERSION}_{}.deb", run_in("/", &["dpkg", "--print-architecture"]).trim());
    let dir = download(&deb);
    let depends = run_in(&dir, &["dpkg-deb", "--field", &deb, "Depends"]);
    assert!(depends.contains("libc6 (>= "), "{depends}");
    run_in(&dir, &["dpkg-checkbuilddeps", "-I", "-d", depends.trim(), "/dev/null"]);
    run_in(&dir, &["dpkg-deb", "--extract", &deb, "root"]);
    assert_sells_a_unit(&dir.path().join("root/usr/lib/redis/modules/libseckill.so"));
}

/// Builds the last commit from nothing, so it also finds a file that was never committed.
#[test]
fn an_archive_sells_a_unit() {
    let dir = TempDir::new().unwrap();
    let archive = dir.path().join("source.tar").display().to_string();
    run_in(project_root(), &["git", "archive", "--prefix=source/", "--output", &archive, "HEAD"]);
    run_in(&dir, &["tar", "-xf", &archive]);
    let destdir = format!("DESTDIR={}", dir.path().display());
    // Optimising takes most of a build's time, and finds no missing file.
    let (no_lto, no_optimising) = ("CARGO_PROFILE_RELEASE_LTO=off", "CARGO_PROFILE_RELEASE_OPT_LEVEL=0");
    let install = ["make", "install", "CARGO_TARGET_DIR=target", no_lto, no_optimising, &destdir];
    run_in(dir.path().join("source"), &install);
    run_in(&dir, &["rm", "-rf", "source"]);
    assert_sells_a_unit(&dir.path().join("usr/local/lib/redis/modules/libseckill.so"));
}
