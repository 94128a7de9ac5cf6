//! `make samples FORMAT=3` runs a folder's `commands.txt`, and adds the sample files that the folder lacks.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::{env, fs};

use harness::{Client, Server, project_root, wait_until};

use crate::support::steps::{in_background, prepare};

/// The value of the last write in a recorded replication stream.
pub const LAST: &str = "end-of-recording";

/// Only the replication stream has these. They send a backlog out, events that had none, and two sales' together.
const EVENTS: &str = "SECKILL.ALTER sale STREAM events
    SECKILL.CREATE live 9 STREAM live-events
    SECKILL.DECR live 2 ORDER paid HOLD 600000
    SECKILL.CONFIRM live paid
    SECKILL.DECR live ORDER unpaid HOLD 1
    SECKILL.CREATE other 9 STREAM events
    MULTI
    SECKILL.DECR other ORDER one-round NOWAIT
    SECKILL.DECR sale ORDER one-round NOWAIT
    EXEC
    BLPOP nothing 1.5";

fn run<'a>(client: &mut Client, lines: impl IntoIterator<Item = &'a str>) {
    lines.into_iter().for_each(|line| prepare(client, [line]));
}

#[test]
#[ignore = "writes into tests/fixtures"]
fn record_the_samples_of_a_format() {
    let folder = project_root().join(format!("tests/fixtures/format-{}", env::var("FORMAT").unwrap()));
    let commands = fs::read_to_string(folder.join("commands.txt")).unwrap();
    let commands: Vec<_> = commands.lines().collect();
    for (marker, record) in [("dump.rdb", files as Recorder), ("replication.stream", stream)] {
        if !folder.join(marker).exists() {
            for (name, content) in record(&commands) {
                fs::write(folder.join(name), content).unwrap();
            }
        }
    }
}

type Samples = Vec<(String, Vec<u8>)>;
type Recorder = fn(&[&str]) -> Samples;

fn files(commands: &[&str]) -> Samples {
    let server = Server::builder().set("appendonly yes\nappendfsync always\naof-use-rdb-preamble no").start();
    let read = |name| fs::read(server.dir().join(name)).unwrap();
    let mut client = server.client();
    run(&mut client, commands.iter().copied().chain(["SAVE"]));
    let mut samples = vec![
        ("dump.rdb".into(), read("dump.rdb")),
        ("history.aof".into(), read("appendonlydir/appendonly.aof.1.incr.aof")),
    ];
    assert_eq!(in_background(&mut client, "BGREWRITEAOF"), "ok");
    samples.push(("rewritten.aof".into(), read("appendonlydir/appendonly.aof.2.base.aof")));
    for key in client.call("KEYS *").items() {
        if client.call(format!("TYPE {key}")).text().starts_with("seckill") {
            samples.push((format!("{key}.dump"), client.call(format!("DUMP {key}")).bytes().to_vec()));
        }
    }
    samples
}

fn stream(commands: &[&str]) -> Samples {
    let primary = Server::builder().set("repl-diskless-sync no").start();
    let _replica = primary.start_replica();
    let mut client = primary.client();
    // So that the stream has the requests to acknowledge. Version 0.1.0 has no such setting.
    client.call("CONFIG SET seckill.wait-replicas 1 seckill.wait-timeout 60000");
    let (before, after) = commands.split_at(commands.len() / 2);
    run(&mut client, before.iter().copied());

    let mut link = TcpStream::connect(("127.0.0.1", primary.port())).unwrap();
    link.write_all(b"PSYNC ? -1\r\n").unwrap();
    wait_until("the recorder is online", || {
        client.call("INFO replication").text().matches("state=online").count() == 2
    });
    run(&mut client, after.iter().copied().chain(EVENTS.lines()));
    prepare(&mut client, [&format!("SET last {LAST}"), "SAVE"]);

    let (mut received, mut buffer) = (Vec::new(), [0; 4096]);
    while !String::from_utf8_lossy(&received).contains(&format!("{LAST}\r\n")) {
        let length = link.read(&mut buffer).unwrap();
        assert_ne!(length, 0, "the primary closed the link");
        received.extend(&buffer[..length]);
    }
    let rdb = fs::read(primary.dir().join("dump.rdb")).unwrap();
    vec![("replication.stream".into(), received), ("replication.rdb".into(), rdb)]
}
