//! The servers of one scenario. Its keys carry the tag `{b}`, which on a cluster starts on the node with a replica.

use acceptance::Proxy;
use harness::{Client, Cluster, Protocol, SentinelGroup, Server, ServerBuilder, wait_until};
use serde_json::{Value, json};

use crate::{Driver, Library};

const TAG: &str = "{b}";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topology {
    /// One server, behind a proxy.
    Single,
    /// The same, in RESP2.
    Resp2,
    /// A primary and its replica, behind a proxy that stands for a provider's fixed address.
    Pair,
    Sentinel,
    Cluster,
}

/// A way in which the tag's keys change server, or clients lose their connections to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Move {
    Reconnect,
    Failover,
    SentinelFailover,
    SentinelCrash,
    /// A crash whose victim is back, as a primary, before the Sentinel has announced its successor.
    SentinelEarlyReturn,
    /// A crash whose victim is back, empty, before the Sentinel has noticed.
    SentinelRestart,
    ClusterFailover,
    ClusterCrash,
    Reshard,
}

impl Move {
    fn topology(self) -> Topology {
        match self {
            Self::Reconnect => Topology::Single,
            Self::Failover => Topology::Pair,
            Self::SentinelFailover
            | Self::SentinelCrash
            | Self::SentinelEarlyReturn
            | Self::SentinelRestart => Topology::Sentinel,
            Self::ClusterFailover | Self::ClusterCrash | Self::Reshard => Topology::Cluster,
        }
    }
}

pub struct Site {
    topology: Topology,
    servers: Servers,
}

enum Servers {
    /// The primary comes first.
    Proxied(Vec<Server>, Proxy),
    Sentinel(Box<SentinelGroup>),
    Cluster(Cluster),
}

impl Site {
    /// Servers that wait so long for a replica that a busy machine never makes it look missing.
    pub fn start(topology: Topology) -> Self {
        Self::start_with(topology, Self::patient_server())
    }

    pub fn patient_server() -> ServerBuilder {
        Server::builder().set("seckill.wait-timeout 600000")
    }

    /// Servers on which `change` can be made. They have the module's defaults, and one that crashes comes back empty.
    pub fn start_for(change: Move) -> Self {
        Self::start_with(change.topology(), Server::builder())
    }

    pub fn start_with(topology: Topology, builder: ServerBuilder) -> Self {
        let servers = match topology {
            Topology::Sentinel => Servers::Sentinel(Box::new(SentinelGroup::start(&builder))),
            Topology::Cluster => Servers::Cluster(Cluster::start_with(&builder, 3, 1)),
            Topology::Single | Topology::Resp2 | Topology::Pair => {
                let mut servers = vec![builder.clone().start()];
                let port = servers[0].port();
                if topology == Topology::Pair {
                    servers.push(builder.set(format!("replicaof 127.0.0.1 {port}")).start());
                    servers[0].wait_for_replica(&servers[1]);
                }
                Servers::Proxied(servers, Proxy::to(port))
            }
        };
        Self { topology, servers }
    }

    /// A library whose time limits are too long for a busy machine to reach.
    #[track_caller]
    pub fn library<'a>(&self, driver: &'a Driver) -> Library<'a> {
        self.library_with(driver, json!({}))
    }

    #[track_caller]
    pub fn library_with<'a>(&self, driver: &'a Driver, changes: Value) -> Library<'a> {
        let (topology, port) = match &self.servers {
            Servers::Proxied(_, proxy) => ("single", proxy.port()),
            Servers::Sentinel(group) => ("sentinel", group.sentinel_port()),
            Servers::Cluster(cluster) => ("cluster", cluster.ports()[1]),
        };
        let resp = if self.topology == Topology::Resp2 { 2 } else { 3 };
        let settings = json!({
            "topology": topology, "port": port, "resp": resp, "deadline": 50_000, "timeout": 20_000, "pool": 8,
        });
        driver.connect(with(settings, &changes))
    }

    pub fn proxy(&self) -> &Proxy {
        let Servers::Proxied(_, proxy) = &self.servers else { panic!("this topology has no proxy") };
        proxy
    }

    pub fn sentinel_port(&self) -> u16 {
        let Servers::Sentinel(group) = &self.servers else { panic!("this topology has no Sentinel") };
        group.sentinel_port()
    }

    pub fn sentinel(&self) -> Client {
        Client::connect(self.sentinel_port(), Protocol::Resp2).expect("the Sentinel takes connections")
    }

    /// Kills the server behind the proxy, and starts it again without its data.
    pub fn restart_primary(&mut self) {
        let Servers::Proxied(servers, _) = &mut self.servers else { panic!("this topology has no proxy") };
        servers[0].restart();
    }

    /// The server that now has the tag's keys.
    pub fn primary(&self) -> &Server {
        match &self.servers {
            Servers::Proxied(servers, _) => &servers[0],
            Servers::Sentinel(group) => group.primary(),
            Servers::Cluster(cluster) => cluster.node(cluster.owner(TAG)),
        }
    }

    pub fn replica(&self) -> &Server {
        match &self.servers {
            Servers::Proxied(servers, _) => &servers[1],
            Servers::Sentinel(group) => group.replica(),
            Servers::Cluster(cluster) => cluster.node(cluster.replica_of(cluster.owner(TAG))),
        }
    }

    /// A connection to the primary that bypasses the library and the proxy.
    #[track_caller]
    pub fn raw(&self) -> Client {
        self.primary().client()
    }

    /// Runs `work` while the replica's process is stopped, so that it stays online and acknowledges nothing.
    pub fn with_replica_stopped<T>(&self, work: impl FnOnce() -> T) -> T {
        let replica = self.replica();
        replica.freeze();
        let result = work();
        replica.thaw();
        result
    }

    /// Checks that every command went straight to the right node.
    #[track_caller]
    pub fn assert_no_redirects(&self) {
        let Servers::Cluster(cluster) = &self.servers else { return };
        for node in cluster.nodes() {
            let errors = node.client().call("INFO errorstats").text();
            assert!(!errors.contains("MOVED"), "a command went to the wrong node:\n{errors}");
        }
    }

    /// Makes the move, and waits until the servers have settled.
    pub fn make(&mut self, change: Move) {
        if !matches!(change, Move::Reconnect | Move::Reshard) {
            self.primary().wait_for_replica(self.replica());
        }
        match (&mut self.servers, change) {
            (Servers::Proxied(servers, proxy), Move::Reconnect) => proxy.reconnect_to(servers[0].port()),
            (Servers::Proxied(servers, proxy), _) => {
                let mut old = servers[0].client();
                wait_until("the failover starts", || old.call("FAILOVER") == "OK");
                wait_until("the failover ends", || {
                    old.info("replication", "master_failover_state") == "no-failover"
                });
                servers.swap(0, 1);
                proxy.reconnect_to(servers[0].port());
            }
            (Servers::Sentinel(group), Move::SentinelCrash) => group.crash_and_fail_over(),
            (Servers::Sentinel(group), Move::SentinelEarlyReturn) => group.crash_and_return_early(),
            (Servers::Sentinel(group), Move::SentinelRestart) => restart_unnoticed(group),
            (Servers::Sentinel(group), _) => group.force_failover(),
            (Servers::Cluster(cluster), Move::ClusterCrash) => cluster.crash_and_fail_over(0),
            (Servers::Cluster(cluster), Move::ClusterFailover) => cluster.promote(cluster.replica_of(0)),
            (Servers::Cluster(cluster), _) => cluster.reshard(TAG, 2),
        }
    }
}

fn restart_unnoticed(group: &mut SentinelGroup) {
    group.primary_mut().restart();
    group.wait_for_replacement_of(group.primary());
    group.wait_until_settled();
}

/// The object `base`, with the fields of `changes` added or replaced.
pub fn with(mut base: Value, changes: &Value) -> Value {
    for (name, value) in changes.as_object().expect("the changes are an object") {
        base[name] = value.clone();
    }
    base
}
