//! A server that has lost writes stops, and one that has not goes on.

mod alarms;
mod eviction;
mod locks;
mod quiet;
mod repair;
mod replicas;
mod stopped;

use std::fs;
use std::path::PathBuf;

use harness::{Client, Server, ServerBuilder};

use crate::support::commands::error_code;
use crate::support::steps::{prepare, stat};

const WITH_AOF: &str = "appendonly yes\nappendfsync always";
/// Snapshots as Redis takes them by default: seldom, and at a shutdown.
const WITH_SNAPSHOTS: &str = "save 3600 1";

/// A server whose sale `s` has sold 4 of its 10 units.
fn in_mid_sale(builder: ServerBuilder) -> Server {
    let server = builder.start();
    prepare(&mut server.client(), ["SECKILL.CREATE s 10", "SECKILL.DECR s 4 ORDER early"]);
    server
}

fn with(settings: &str) -> ServerBuilder {
    Server::builder().set(settings)
}

fn state_file(server: &Server) -> PathBuf {
    server.dir().join(format!("seckill-{}-dump.rdb.state", server.port()))
}

fn read(server: &Server, name: &str) -> Vec<u8> {
    fs::read(server.dir().join(name)).unwrap()
}

#[track_caller]
fn assert_refused(client: &mut Client, line: &str) -> String {
    let reply = client.call(line);
    assert_eq!(error_code(&reply), "LOSTWRITES", "{line}: {reply}");
    reply.error().into()
}

/// The application starts, runs its `CREATE`, and cannot sell.
#[track_caller]
fn assert_stopped(server: &Server) {
    let mut client = server.client();
    client.call("SECKILL.CREATE s 10");
    let error = assert_refused(&mut client, "SECKILL.DECR s ORDER next");
    assert!(error.contains("RECOVER"), "{error}");
    assert_eq!(["lost_writes", "selling"].map(|name| stat(&mut client, name)), [1, 0]);
}

/// The application starts, runs its `CREATE`, finds `available` units, and can sell and lock.
#[track_caller]
fn assert_goes_on(server: &Server, available: i64) {
    let mut client = server.client();
    client.call("SECKILL.CREATE s 10");
    assert_eq!(client.call("SECKILL.DECR s"), format!("[OK {} 1]", available - 1));
    assert_eq!(client.call("SECKILL.LOCK fresh 600000 TOKEN t")[0], "t");
    assert_eq!(client.call("SECKILL.UNLOCK fresh t"), "1");
    assert_eq!(["lost_writes", "selling"].map(|name| stat(&mut client, name)), [0, 1]);
}
