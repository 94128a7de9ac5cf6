//! A primary with a replica, and transcripts to play against them.

use std::collections::HashMap;
use std::sync::Barrier;
use std::{mem, thread};

use harness::{Client, Reply, Server, ServerBuilder, wait_until};

use super::connection::{Connection, Way};
use super::pattern::Bindings;
use super::replicas::bring_in_step;
use super::steps::wait_for_stat;
use super::witness::Witness;

/// Plays a transcript on a pair of its own.
pub fn play(transcript: &str) {
    Pair::start().play(transcript);
}

/// Plays a transcript in RESP2, in RESP3, inside `MULTI`, inside scripts and with held replies, each in its own
/// database.
pub fn play_every_way(transcript: &str) {
    let mut pair = Pair::start();
    for (database, way) in Way::ALL.into_iter().enumerate() {
        (pair.way, pair.database) = (way, database);
        if way == Way::Held {
            pair.play("CONFIG SET seckill.wait-replicas auto");
            bring_in_step(&pair.primary, 1);
            pair.play("FLUSHALL");
        }
        pair.connections.clear();
        pair.bindings.clear();
        pair.play(transcript);
        pair.primary.assert_replica_matches(&pair.replica);
        pair.play("FLUSHALL");
    }
}

/// When the test ends, the replica's digest must match and neither server may have contained a panic.
pub struct Pair {
    pub primary: Server,
    pub replica: Server,
    pub(super) way: Way,
    pub(super) database: usize,
    pub(super) connections: HashMap<String, Connection>,
    pub(super) bindings: Bindings,
    pub(super) witness: Option<Witness>,
}

impl Pair {
    pub fn start() -> Self {
        Self::with("")
    }

    /// Both servers get these lines of configuration.
    pub fn with(settings: &str) -> Self {
        // Without pings, the replication offset moves only when something is written.
        let builder: ServerBuilder = Server::builder()
            .set("repl-ping-replica-period 3600\nrepl-timeout 7200")
            .set("busy-reply-threshold 600000")
            // A held reply would let timers run inside `a ; b`. `Way::Held` puts the default back.
            .set("seckill.wait-replicas 0\nseckill.wait-timeout 3600000")
            // With these, every server links a replica in a tenth of a second rather than a whole one.
            .set("repl-diskless-sync no\nrepl-diskless-load on-empty-db\nhz 50")
            .set(settings);
        let (primary, replica) = (builder.clone().start(), builder.start());
        // Not in its configuration, so that a promoted replica restarts as a primary.
        assert_eq!(replica.client().call(format!("REPLICAOF 127.0.0.1 {}", primary.port())), "OK");
        primary.wait_for_replica(&replica);
        Self {
            primary,
            replica,
            way: Way::Resp2,
            database: 0,
            connections: HashMap::new(),
            bindings: Bindings::new(),
            witness: None,
        }
    }

    /// A new connection to the primary.
    pub fn client(&self) -> Client {
        self.primary.client()
    }

    /// The number that a transcript bound to `$name`.
    pub fn number(&self, name: &str) -> i64 {
        self.text(name).parse().expect("a number")
    }

    /// What a transcript bound to `$name`.
    pub fn text(&self, name: &str) -> String {
        self.bindings[name].to_string()
    }

    /// Sends `command(0)`, `command(1)`, ... at once, each from its own connection.
    pub fn race(&self, connections: usize, command: impl Fn(usize) -> String + Sync) -> Vec<Reply> {
        let clients: Vec<_> = (0..connections).map(|_| self.client()).collect();
        let start = Barrier::new(connections);
        thread::scope(|scope| {
            let (start, command) = (&start, &command);
            let run = |(index, mut client): (usize, Client)| {
                scope.spawn(move || {
                    start.wait();
                    client.call(command(index))
                })
            };
            let racers: Vec<_> = clients.into_iter().enumerate().map(run).collect();
            racers.into_iter().map(|racer| racer.join().expect("a racer gets a reply")).collect()
        })
    }

    pub(super) fn restart(&mut self) {
        self.assert_no_panics();
        self.disconnect();
        wait_for_stat(&mut self.primary.client(), "aof_behind", 0);
        self.primary.restart();
    }

    /// Promotes the replica, and has the old primary follow it.
    pub(super) fn fail_over(&mut self) {
        self.primary.wait_for_replica(&self.replica);
        mem::swap(&mut self.primary, &mut self.replica);
        assert_eq!(self.client().call("REPLICAOF NO ONE"), "OK");
        let follow = format!("REPLICAOF 127.0.0.1 {}", self.primary.port());
        assert_eq!(self.replica.client().pipeline([&follow, "CLIENT UNPAUSE"]), ["OK", "OK"]);
        self.disconnect();
    }

    pub(super) fn rewrite_aof(&mut self) {
        let mut client = self.client();
        assert!(!client.call("BGREWRITEAOF").is_error());
        wait_until("the rewrite has ended", || {
            ["aof_rewrite_scheduled", "aof_rewrite_in_progress"]
                .iter()
                .all(|field| client.info_int("persistence", field) == 0)
        });
        assert_eq!(client.info("persistence", "aof_last_bgrewrite_status"), "ok");
    }

    fn disconnect(&mut self) {
        self.connections.clear();
        self.witness = None;
    }

    fn assert_no_panics(&self) {
        for server in [&self.primary, &self.replica] {
            let panics = server.client().info_int("seckill", "seckill_contained_panics");
            assert_eq!(panics, 0, "{}", server.log());
        }
    }
}

impl Drop for Pair {
    fn drop(&mut self) {
        if !thread::panicking() {
            self.primary.assert_replica_matches(&self.replica);
            self.assert_no_panics();
        }
    }
}

/// How many of `replies` start with `status`.
pub fn count(replies: &[Reply], status: &str) -> usize {
    replies.iter().filter(|reply| reply[0] == status).count()
}
