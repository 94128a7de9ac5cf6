//! What a release stored opens whole in every later one.

mod format_1;
mod format_2;

use std::net::TcpListener;

use harness::{Client, Server, ServerBuilder, project_root};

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

impl Format {
    fn stored(&self, name: &str) -> Vec<u8> {
        std::fs::read(project_root().join("tests/fixtures").join(self.folder).join(name)).unwrap()
    }

    /// Opens the data on a replica, which expires nothing however old the files are by now.
    fn open(&self, builder: ServerBuilder, load: impl FnOnce(&mut Client)) -> Server {
        let silent_primary = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = silent_primary.local_addr().unwrap().port();
        let server = builder.set(format!("replicaof 127.0.0.1 {port}")).set("replica-read-only no").start();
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
}

#[test]
fn an_rdb_of_format_1_opens() {
    assert_eq!(format_1::FORMAT.open_rdb().client().call("GET counter"), "7");
}

#[test]
fn both_kinds_of_aof_of_format_1_open() {
    for server in format_1::FORMAT.open_aofs() {
        assert_eq!(server.client().call("GET counter"), "7");
    }
}

#[test]
fn dumps_of_format_1_restore() {
    format_1::FORMAT.restore_dumps();
}

#[test]
fn an_rdb_of_format_2_opens() {
    format_2::FORMAT.open_rdb();
}

#[test]
fn both_kinds_of_aof_of_format_2_open() {
    format_2::FORMAT.open_aofs();
}

#[test]
fn dumps_of_format_2_restore() {
    format_2::FORMAT.restore_dumps();
}
