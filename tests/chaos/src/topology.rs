//! The four ways to run the servers. Every primary but the single one has exactly one replica, so the replica
//! that acknowledged a write is the one that is promoted.

use harness::{Cluster, SentinelGroup, Server};

use crate::session::{Directory, REPLICA_WAIT_MS};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Layout {
    Single,
    Pair,
    Sentinel,
    Cluster,
}

impl Layout {
    pub const ALL: [Self; 4] = [Self::Single, Self::Pair, Self::Sentinel, Self::Cluster];
}

/// Who waits for the replica. The single server has none, and writes its AOF before it replies instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    /// The clients, which send `WAIT 1` after each success
    Wait,
    /// The module, which holds its replies under `seckill.wait-replicas 1`
    Held,
}

pub enum Topology {
    Single(Server),
    /// The primary comes first.
    Pair([Server; 2]),
    Sentinel(SentinelGroup),
    Cluster(Cluster),
}

impl Topology {
    pub fn start(layout: Layout, mode: Option<Mode>) -> Self {
        let mut builder = Server::builder().set("appendonly yes").set("maxmemory-policy noeviction");
        if mode == Some(Mode::Held) {
            builder =
                builder.set("seckill.wait-replicas 1").set(format!("seckill.wait-timeout {REPLICA_WAIT_MS}"));
        }
        match layout {
            Layout::Single => {
                // With I/O threads, Redis 8 can reply before it has written the AOF, even to a plain `SET`.
                // Nothing is then durable on a single server, so there would be nothing to audit.
                let replies_early = matches!(Server::start().version(), ("redis", (8.., _)));
                let threads = if replies_early { "io-threads 1" } else { "" };
                Self::Single(builder.set("appendfsync always").set(threads).start())
            }
            Layout::Pair => {
                let primary = builder.clone().start();
                let replica = builder.set(format!("replicaof 127.0.0.1 {}", primary.port())).start();
                primary.wait_for_replica(&replica);
                Self::Pair([primary, replica])
            }
            Layout::Sentinel => Self::Sentinel(SentinelGroup::start(&builder)),
            Layout::Cluster => Self::Cluster(Cluster::start_with(&builder, 3, 3)),
        }
    }

    pub fn directory(&self) -> Directory {
        match self {
            Self::Single(server) => Directory::Single(server.port()),
            Self::Pair(servers) => Directory::Pair(servers.each_ref().map(Server::port)),
            Self::Sentinel(group) => Directory::Sentinel(group.sentinel_port()),
            Self::Cluster(cluster) => Directory::Cluster(cluster.ports()),
        }
    }

    pub fn servers(&self) -> &[Server] {
        match self {
            Self::Single(server) => std::slice::from_ref(server),
            Self::Pair(servers) => servers,
            Self::Sentinel(group) => group.servers(),
            Self::Cluster(cluster) => cluster.nodes(),
        }
    }

    pub fn primary_for(&self, key: &str) -> &Server {
        match self {
            Self::Single(server) | Self::Pair([server, _]) => server,
            Self::Sentinel(group) => group.primary(),
            Self::Cluster(cluster) => cluster.node(cluster.owner(key)),
        }
    }

    pub fn assert_replicas_match(&self) {
        match self {
            Self::Single(_) => {}
            Self::Pair([primary, replica]) => primary.assert_replica_matches(replica),
            Self::Sentinel(group) => group.primary().assert_replica_matches(group.replica()),
            Self::Cluster(cluster) => {
                for primary in cluster.primaries() {
                    cluster.node(primary).assert_replica_matches(cluster.node(cluster.replica_of(primary)));
                }
            }
        }
    }
}
