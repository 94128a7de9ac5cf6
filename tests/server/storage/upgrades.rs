//! Data that uses nothing new passes between this library and version 0.1.0 in both directions, and 0.1.0
//! refuses the rest cleanly.

use std::fs;
use std::path::Path;

use harness::{Client, Server, ServerBuilder, module_path, released_module, wait_until};

use crate::support::steps::{digest, in_background, prepare, stat};

/// Every effect of format 1.
const RELEASED_COMMANDS: &str = "
    SET counter 10
    SECKILL.DECR counter 2
    SECKILL.LOCK lock 600000 TOKEN t WATCHDOG 900000
    SECKILL.LOCK lock 600000 TOKEN t ENTRY outer
    SECKILL.LOCK lock 600000 TOKEN t ENTRY inner
    SECKILL.UNLOCK lock t ENTRY outer
    SECKILL.RENEW lock t 900000
    SECKILL.CREATE brief 5 RETAIN 1
    SECKILL.DECR brief BUYER gone ORDER gone
    SECKILL.RESTOCK brief 1 gone
    SECKILL.CREATE a 100 LIMIT 50 START 2026-01-01T00:00:00Z END 9000-01-01T00:00:00Z HOLD 600000 STREAM events
    SECKILL.CREATE b 100 STREAM missing
    DEL missing
    SECKILL.MDECR 2 a b 1 2 BUYER ann ORDER held
    SECKILL.MDECR 2 a b 3 4 BUYER ann ORDER sold
    SECKILL.MDECR 2 a b 1 1 BUYER bob ORDER expired HOLD 1
    SECKILL.EXTEND b held 900000
    SECKILL.CONFIRM b sold
    SECKILL.CANCEL a sold
    SECKILL.CANCEL a unknown
    SECKILL.DECR b 5 BUYER bob ORDER refunded
    SECKILL.REFUND b refunded
    SECKILL.DECR b 7 BUYER cy
    SECKILL.RESTOCK b -11 recall
    SECKILL.ALTER a PAUSE";

/// New commands whose effects format 1 can hold.
const COMPATIBLE_COMMANDS: &str = "
    SECKILL.CREATE c 100 HOLD 600000
    SECKILL.BATCH b HOLD 600000 PURCHASES 3 1 di o1 '' 2 di o2 '' 3 '' o3 ''
    SECKILL.BATCH c PURCHASES 3 1 di o1 '' 2 di o2 '' 3 '' o3 ''
    SECKILL.BATCH b PURCHASES 2 1 '' '' '' 1000 '' '' ''
    SECKILL.MEXTEND 2 b c o1 900000
    SECKILL.MCONFIRM 2 b c o1
    SECKILL.MCANCEL 2 b c o2
    SECKILL.MREFUND 2 b c o3
    SECKILL.MLOCK 3 lock m1 m2 600000 TOKEN t ENTRY many
    SECKILL.MRENEW 2 m1 m2 t 900000
    SECKILL.MUNLOCK 1 m2 t ENTRY many
    SECKILL.LOCK m2 600000 TOKEN u
    SECKILL.UNLOCK m2 u KEEP 0";

/// Each of these leaves in the key `k` something that format 1 cannot hold.
const NEW_FEATURES: [&str; 10] = [
    "SECKILL.CREATE k 9\nSECKILL.DECR k ORDER o DATA note",
    "SECKILL.CREATE k 9\nSECKILL.DECR k 2 ORDER o\nSECKILL.AMEND k o -1 edit",
    "SECKILL.CREATE k 9\nSECKILL.DECR k ORDER o\nSECKILL.REFUND k o NORESTOCK",
    "SECKILL.CREATE k 9\nSECKILL.SETSTOCK k 5 1",
    "SECKILL.CREATE k 9 LATE 600000",
    "SECKILL.CREATE k 9 MAXQUEUE 5",
    "SECKILL.CREATE k 0\nSECKILL.DECR k ORDER o QUEUE",
    "SECKILL.CREATE k 9 LIMIT 1 START 4102444800000 DRAW",
    "SECKILL.LOCK k 600000 SHARED 2",
    "SECKILL.LOCK k 600000 TOKEN t\nSECKILL.UNLOCK k t KEEP 600000",
];

fn run(client: &mut Client, lines: &str) {
    for line in lines.trim().lines() {
        let reply = client
            .call_args(&line.split_whitespace().map(|word| word.trim_matches('\'')).collect::<Vec<_>>());
        assert!(!reply.is_error(), "{line}: {reply}");
    }
}

/// Fills `server` with all that its library can write in format 1, and lets the timers finish.
fn fill(server: &Server, library: &Path) {
    let mut client = server.client();
    run(&mut client, RELEASED_COMMANDS);
    if library == module_path() {
        run(&mut client, COMPATIBLE_COMMANDS);
    }
    wait_until("the holds expire and the order is forgotten", || {
        stat(&mut client, "expired_holds") == 2 && client.call("SECKILL.INFO brief").field("orders") == "0"
    });
    // The restock id goes a moment after the order, and nothing shows when.
    run(&mut client, "SECKILL.ALTER brief RETAIN 0");
}

fn with(library: &Path) -> ServerBuilder {
    Server::builder().module(library)
}

/// Who writes and who reads.
fn both_directions() -> [(&'static Path, &'static Path); 2] {
    [(module_path(), released_module()), (released_module(), module_path())]
}

#[track_caller]
fn assert_same_data(writer: &Server, reader: &Server) {
    assert_eq!(digest(reader), digest(writer), "{}", reader.log());
    assert_eq!(reader.client().call("PEXPIRETIME lock"), writer.client().call("PEXPIRETIME lock"));
    assert_eq!(reader.client().call("SECKILL.ORDER b held").field("buyer"), "ann");
    assert!(!reader.log().contains("Refused"), "{}", reader.log());
}

fn follower(primary: &Server, library: &Path) -> Server {
    let replica = with(library).set(format!("replicaof 127.0.0.1 {}", primary.port())).start();
    primary.wait_for_replica(&replica);
    replica
}

#[test]
fn either_library_follows_the_other_by_the_stream_and_by_a_snapshot() {
    for (writer, reader) in both_directions() {
        let primary = with(writer).start();
        let early = follower(&primary, reader);
        fill(&primary, writer);
        for replica in [early, follower(&primary, reader)] {
            primary.assert_replica_matches(&replica);
            assert_same_data(&primary, &replica);
        }
    }
}

#[test]
fn either_library_opens_the_others_rdb_and_dumps() {
    for (writer, reader) in both_directions() {
        let server = with(writer).start();
        fill(&server, writer);
        let mut client = server.client();
        prepare(&mut client, ["SAVE"]);
        let rdb = fs::read(server.dir().join("dump.rdb")).unwrap();
        assert_same_data(&server, &with(reader).file("dump.rdb", rdb).start());

        let other = with(reader).start();
        for key in client.call("KEYS *").items() {
            let expiry = client.call(format!("PEXPIRETIME {key}")).int().max(0).to_string();
            let dump = client.call(format!("DUMP {key}"));
            let restore = [b"RESTORE", key.bytes(), expiry.as_bytes(), dump.bytes(), b"ABSTTL"];
            assert_eq!(other.client().call_args(&restore), "OK", "{key}");
        }
        assert_same_data(&server, &other);
    }
}

const WITH_AOF: &str = "appendonly yes\nappendfsync always";

/// A server that starts from a copy of `server`'s AOF.
fn from_the_aof_of(server: &Server, library: &Path) -> ServerBuilder {
    let files = fs::read_dir(server.dir().join("appendonlydir")).unwrap().map(|entry| entry.unwrap());
    files.fold(with(library).set(WITH_AOF), |builder, file| {
        // A file that a rewrite has replaced may go at any moment.
        builder.file(
            Path::new("appendonlydir").join(file.file_name()),
            fs::read(file.path()).unwrap_or_default(),
        )
    })
}

#[test]
fn either_library_opens_the_others_aof_of_each_kind() {
    for (writer, reader) in both_directions() {
        let server = with(writer).set(WITH_AOF).start();
        fill(&server, writer);
        assert_same_data(&server, &from_the_aof_of(&server, reader).start());
        for preamble in ["no", "yes"] {
            let mut client = server.client();
            prepare(&mut client, [format!("CONFIG SET aof-use-rdb-preamble {preamble}")]);
            assert_eq!(in_background(&mut client, "BGREWRITEAOF"), "ok");
            assert_same_data(&server, &from_the_aof_of(&server, reader).start());
        }
    }
}

#[test]
fn the_released_library_refuses_a_dump_or_an_rdb_that_uses_something_new() {
    let (new, old) = (Server::start(), with(released_module()).start());
    let (mut client, mut there) = (new.client(), old.client());
    for feature in NEW_FEATURES {
        run(&mut client, &format!("FLUSHALL\n{feature}\nSAVE"));
        let dump = client.call("DUMP k");
        assert!(there.call_args(&[b"RESTORE", &b"k"[..], b"600000", dump.bytes()]).is_error(), "{feature}");

        let rdb = fs::read(new.dir().join("dump.rdb")).unwrap();
        let refusal = with(released_module()).file("dump.rdb", rdb).try_start();
        let log = refusal.err().unwrap_or_else(|| panic!("it opened: {feature}"));
        assert!(log.contains("newer seckill") && !log.contains("BUG REPORT"), "{feature}: {log}");
    }
    assert_eq!([there.call("DBSIZE").int(), stat(&mut there, "contained_panics")], [0, 0]);
}

#[test]
fn a_replica_on_the_released_library_logs_what_it_cannot_apply_and_goes_on() {
    let primary = Server::start();
    let replica = follower(&primary, released_module());
    let mut client = primary.client();
    for (refused, feature) in NEW_FEATURES.iter().enumerate() {
        run(&mut client, &feature.replace(" k ", &format!(" k{refused} ")));
        primary.wait_for_replica(&replica);
        let is_refusal = |line: &str| line.contains("newer seckill") && line.contains(&format!("k{refused}"));
        assert!(replica.log().lines().any(is_refusal), "{feature}: {}", replica.log());
    }
    run(&mut client, "SECKILL.CREATE plain 5\nSECKILL.DECR plain");
    primary.wait_for_replica(&replica);
    assert_eq!(replica.client().call("SECKILL.INFO plain").field("sold"), "1");
    assert_eq!(stat(&mut replica.client(), "contained_panics"), 0);
}
