//! What a release stored opens whole in every later one.

mod format_1;
mod format_2;
mod format_3;
mod looking;
mod recording;

use std::io::Write;
use std::net::TcpListener;

use harness::{Client, PATIENCE, Reply, Server, ServerBuilder, project_root, wait_until};

use crate::support::steps::{digest, stat};

/// The sample files of one stored format.
struct Format {
    folder: &'static str,
    /// The keys that have a dump.
    locks: &'static [&'static str],
    sales: &'static [&'static str],
    /// Checks what reading shows.
    assert_shown: fn(&mut Client),
    /// Checks the rest, by writing.
    assert_hidden: fn(&mut Client),
}

/// When the samples' locks expire.
const FAR_AWAY: &str = "200000000000000";

/// A replica expires nothing, however old the files are by now. Its primary is the socket that comes with it.
fn start_as_replica(builder: ServerBuilder) -> (Server, TcpListener) {
    let primary = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = primary.local_addr().unwrap().port();
    (builder.set(format!("replicaof 127.0.0.1 {port}")).start(), primary)
}

impl Format {
    fn stored(&self, name: &str) -> Vec<u8> {
        std::fs::read(project_root().join("tests/fixtures").join(self.folder).join(name)).unwrap()
    }

    fn open(&self, builder: ServerBuilder, load: impl FnOnce(&mut Client)) -> Server {
        let (server, _primary) = start_as_replica(builder.set("replica-read-only no"));
        let mut client = server.client();
        load(&mut client);
        for lock in self.locks {
            assert_eq!(client.call(format!("PEXPIRETIME {lock}")), FAR_AWAY);
        }
        (self.assert_shown)(&mut client);
        client.call("REPLICAOF NO ONE");
        (self.assert_hidden)(&mut client);
        assert!(!server.log().contains("seckill: Refused"), "{}", server.log());
        server
    }

    fn open_rdb(&self) -> Server {
        self.open(Server::builder().file("dump.rdb", self.stored("dump.rdb")), |_| {})
    }

    fn open_aofs(&self) -> [Server; 2] {
        ["history.aof", "rewritten.aof"].map(|name| {
            self.open(
                Server::builder().set("appendonly yes").file("appendonly.aof", self.stored(name)),
                |_| {},
            )
        })
    }

    fn restore_dumps(&self) {
        self.open(Server::builder(), |client| {
            for key in [self.locks, self.sales].concat() {
                let expiry = if self.locks.contains(&key) { FAR_AWAY } else { "0" };
                let dump = self.stored(&format!("{key}.dump"));
                assert_eq!(
                    client.call_args(&[b"RESTORE", key.as_bytes(), expiry.as_bytes(), &dump, b"ABSTTL"]),
                    "OK"
                );
            }
        });
    }

    /// Plays the primary that was recorded. The replica must end with what that primary had.
    fn follow_stream(&self) {
        let (replica, primary) = start_as_replica(Server::builder());
        let (mut link, _) = primary.accept().unwrap();
        link.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut parser = redis::Parser::new();
        loop {
            match Reply::from(parser.parse_value(&link).unwrap())[0].text().as_str() {
                "PSYNC" => break,
                "PING" => link.write_all(b"+PONG\r\n").unwrap(),
                _ => link.write_all(b"+OK\r\n").unwrap(),
            }
        }
        link.write_all(&self.stored("replication.stream")).unwrap();
        let mut client = replica.client();
        wait_until("the stream has been applied", || client.call("GET last") == recording::LAST);

        let (original, _primary) =
            start_as_replica(Server::builder().file("dump.rdb", self.stored("replication.rdb")));
        assert_eq!(digest(&replica), digest(&original));
        assert_eq!(stat(&mut client, "unapplied_replicated_writes"), 0);
        assert_eq!(client.info_int("stats", "unexpected_error_replies"), 0);

        client.call("REPLICAOF NO ONE");
        assert_eq!(client.call("SECKILL.DECR live 2 ORDER paid"), "[OK 7 0]");
        assert_eq!(client.call("SECKILL.DECR live ORDER next"), "[OK 6 1]");
        let entries = client.call("XRANGE live-events - +");
        let events: Vec<_> = entries.items().iter().map(|entry| entry[1].field("event").text()).collect();
        assert_eq!(events, ["held", "sold", "held", "expired", "sold"]);
    }
}

const FORMATS: [Format; 3] = [format_1::FORMAT, format_2::FORMAT, format_3::FORMAT];

#[test]
fn an_rdb_of_every_format_opens() {
    let servers = FORMATS.map(|format| format.open_rdb());
    assert_eq!(servers[0].client().call("GET counter"), "7");
}

#[test]
fn both_kinds_of_aof_of_every_format_open() {
    for server in &FORMATS.map(|format| format.open_aofs())[0] {
        assert_eq!(server.client().call("GET counter"), "7");
    }
}

#[test]
fn dumps_of_every_format_restore() {
    FORMATS.iter().for_each(Format::restore_dumps);
}

#[test]
fn a_replica_follows_a_primary_of_every_format_and_takes_over() {
    FORMATS.iter().for_each(Format::follow_stream);
}
