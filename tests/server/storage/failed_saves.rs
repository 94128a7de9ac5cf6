//! A save that panics must fail, and leave the last good file in its place.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use harness::{Server, build_module};

use crate::support::steps::{digest, in_background, prepare};

/// Every save of a module value panics on this server. Its RDB is from before the last write.
fn server_that_cannot_save(settings: &str, key: &str) -> Server {
    static LIBRARY: LazyLock<PathBuf> =
        LazyLock::new(|| build_module("debug", &["--features", "planted-panic"]));
    let server = Server::builder().module(&*LIBRARY).set(settings).start();
    let (make, change) = match key {
        "sale" => ("SECKILL.CREATE sale 9", "SECKILL.DECR sale ORDER o"),
        _ => ("SECKILL.LOCK lock 600000 TOKEN t", "SECKILL.LOCK lock 600000 TOKEN t ENTRY inner"),
    };
    prepare(&mut server.client(), [make, "SAVE", change]);
    server.client().call("SECKILL.PANIC SAVE");
    server
}

fn rdb(server: &Server) -> Vec<u8> {
    fs::read(server.dir().join("dump.rdb")).unwrap()
}

const KEYS: [&str; 2] = ["sale", "lock"];

#[test]
fn bgsave_fails_and_keeps_the_old_file() {
    for key in KEYS {
        let server = server_that_cannot_save("", key);
        let before = rdb(&server);
        assert_eq!(in_background(&mut server.client(), "BGSAVE"), "err");
        assert_eq!(rdb(&server), before);
        assert!(server.log().contains("planted"), "the log names the cause: {}", server.log());
    }
}

#[test]
fn a_rewrite_of_either_kind_fails_and_keeps_the_old_aof() {
    for (key, preamble) in KEYS.into_iter().flat_map(|key| [(key, "yes"), (key, "no")]) {
        let settings = format!("appendonly yes\nappendfsync always\naof-use-rdb-preamble {preamble}");
        let mut server = server_that_cannot_save(&settings, key);
        let look = |server: &Server| server.client().call(format!("SECKILL.INFO {key}"));
        assert_eq!(in_background(&mut server.client(), "BGREWRITEAOF"), "err");
        server.restart();
        let (field, value) = if key == "sale" { ("sold", "1") } else { ("entries", "2") };
        assert_eq!(look(&server).field(field), value);
    }
}

#[test]
fn save_never_reports_a_file_that_loads_with_a_part_missing() {
    for key in KEYS {
        let server = server_that_cannot_save("", key);
        let before = rdb(&server);
        if server.client().try_call("SAVE").is_ok_and(|reply| reply == "OK") {
            let loaded = Server::builder().file("dump.rdb", rdb(&server)).try_start();
            assert!(loaded.is_err(), "it loaded as {}", digest(&loaded.unwrap()));
        } else {
            assert_eq!(rdb(&server), before);
        }
    }
}

#[test]
fn dump_never_gives_a_payload_that_restores() {
    let other = Server::start();
    for key in KEYS {
        let dump = server_that_cannot_save("", key).client().try_call(format!("DUMP {key}"));
        if let Some(dump) = dump.ok().filter(|dump| !dump.is_error()) {
            assert!(
                other.client().call_args(&[b"RESTORE", key.as_bytes(), b"600000", dump.bytes()]).is_error()
            );
        }
    }
    assert_eq!(other.client().call("DBSIZE"), "0");
}
