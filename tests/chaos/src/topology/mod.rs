//! The four ways to run the servers. Every primary but the single one has one replica. A node is named by its
//! index.

mod failover;
mod network;
mod sentinels;

use harness::{Client, Cluster, Protocol, Server, wait_until};

use crate::session::Directory;
use crate::shop::{SHOPS, Shop};
use network::{Network, host};
use sentinels::{CALM_DOWN_AFTER_MS, Sentinels};

const CLUSTER_BUS_OFFSET: u16 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Layout {
    Single,
    Pair,
    Sentinel,
    Cluster,
}

impl Layout {
    pub const ALL: [Self; 4] = [Self::Single, Self::Pair, Self::Sentinel, Self::Cluster];
}

#[derive(Clone, Copy)]
pub struct Setup {
    pub layout: Layout,
    /// Without the AOF, a server that crashes comes back empty or with an old snapshot.
    pub has_aof: bool,
    /// `seckill.wait-replicas`. With `None` the module has no setting at all.
    pub wait_replicas: Option<u8>,
    /// Whether Sentinels demote an old primary after about 2 s, in place of their usual 10.
    pub is_hurried: bool,
}

enum Servers {
    Plain(Vec<Server>),
    Cluster(Cluster),
}

pub struct Topology {
    pub setup: Setup,
    pub network: Network,
    servers: Servers,
    sentinels: Option<Sentinels>,
}

impl Topology {
    pub fn start(setup: Setup) -> Self {
        let mut builder = Server::builder().set(if setup.has_aof { "appendonly yes" } else { "" });
        if let Some(count) = setup.wait_replicas {
            builder = builder.set(format!("seckill.wait-replicas {count}"));
        }
        let servers = match setup.layout {
            Layout::Single => {
                // With I/O threads, Redis 8 can reply before it has written the AOF. After a crash the module
                // then stops for good, so there would be nothing to audit.
                let replies_early = matches!(Server::start().version(), ("redis", (8.., _)));
                let threads = if replies_early { "io-threads 1" } else { "" };
                Servers::Plain(vec![builder.set("appendfsync always").set(threads).start()])
            }
            Layout::Pair | Layout::Sentinel => Servers::Plain(vec![builder.clone().start(), builder.start()]),
            Layout::Cluster => Servers::Cluster(Cluster::start_with(&builder, 3, 3)),
        };
        let mut topology = Self { setup, network: Network::default(), servers, sentinels: None };
        topology.join_network();
        if let [primary, replica] = topology.servers() {
            command(replica, &format!("REPLICAOF {} {}", host(0), primary.port()));
            primary.wait_for_replica(replica);
            topology.sentinels = (setup.layout == Layout::Sentinel)
                .then(|| Sentinels::start(&topology.network, primary, setup.is_hurried));
        }
        topology.wait_until_settled();
        topology
    }

    fn join_network(&self) {
        for (node, server) in self.servers().iter().enumerate() {
            self.network.attach(node, server.port());
            if self.cluster().is_some() {
                self.network.attach(node, server.port() + CLUSTER_BUS_OFFSET);
            }
            command(server, &format!("CONFIG SET bind-source-addr {0} replica-announce-ip {0}", host(node)));
        }
        if self.cluster().is_none() {
            return;
        }
        for (node, server) in self.servers().iter().enumerate() {
            // Nodes learn a new address from a ping, and a short timeout makes them ping often.
            command(
                server,
                &format!("CONFIG SET cluster-announce-ip {} cluster-node-timeout 1000", host(node)),
            );
        }
        for mut node in self.servers().iter().map(Server::client) {
            wait_until("the node uses the network", || {
                !node.call("CLUSTER NODES").text().contains("127.0.0.1:")
            });
        }
    }

    pub fn may_undo_writes(&self) -> bool {
        self.setup.wait_replicas == Some(0)
    }

    pub fn layout(&self) -> Layout {
        self.setup.layout
    }

    /// A cluster has two, so that one can meet the other's faults from another node.
    pub fn shops(&self) -> &'static [Shop] {
        if self.cluster().is_some() { &SHOPS } else { &SHOPS[..1] }
    }

    pub fn directory(&self) -> Directory {
        let ports = self.servers().iter().map(Server::port).collect();
        match (&self.servers, &self.sentinels) {
            (_, Some(sentinels)) => Directory::Sentinel(sentinels.first().port()),
            (Servers::Plain(_), _) => Directory::Servers(ports),
            (Servers::Cluster(_), _) => Directory::Cluster(ports),
        }
    }

    pub fn cluster(&self) -> Option<&Cluster> {
        match &self.servers {
            Servers::Plain(_) => None,
            Servers::Cluster(cluster) => Some(cluster),
        }
    }

    pub fn servers(&self) -> &[Server] {
        match &self.servers {
            Servers::Plain(servers) => servers,
            Servers::Cluster(cluster) => cluster.nodes(),
        }
    }

    pub fn server_mut(&mut self, node: usize) -> &mut Server {
        match &mut self.servers {
            Servers::Plain(servers) => &mut servers[node],
            Servers::Cluster(cluster) => cluster.node_mut(node),
        }
    }

    /// The shop's primary. This and the next two are for the time between faults.
    pub fn owner(&self, shop: Shop) -> usize {
        self.cluster().map_or_else(|| self.primaries()[0], |cluster| cluster.owner(&shop.stream()))
    }

    pub fn primary_for(&self, shop: Shop) -> &Server {
        &self.servers()[self.owner(shop)]
    }

    pub fn replica_of(&self, primary: usize) -> usize {
        self.cluster().map_or_else(|| 1 - primary, |cluster| cluster.replica_of(primary))
    }

    fn primaries(&self) -> Vec<usize> {
        (0..self.servers().len()).filter(|&node| role_of(&self.servers()[node]) == "master").collect()
    }

    fn primaries_with_replicas(&self) -> impl Iterator<Item = (&Server, &Server)> {
        let primaries = self.primaries().into_iter().filter(|_| self.layout() != Layout::Single);
        primaries.map(|node| (&self.servers()[node], &self.servers()[self.replica_of(node)]))
    }

    /// Waits until all agree on who does what, and every replica has caught up.
    pub fn wait_until_settled(&self) {
        if let Some(sentinels) = &self.sentinels {
            sentinels.set_down_after(CALM_DOWN_AFTER_MS);
            sentinels.wait_until_settled();
        }
        if let Some(cluster) = self.cluster() {
            cluster
                .nodes()
                .iter()
                .for_each(|node| command(node, "CONFIG SET cluster-replica-no-failover yes"));
            cluster.wait_until_settled();
        }
        self.primaries_with_replicas().for_each(|(primary, replica)| primary.wait_for_replica(replica));
        // So that each comes back from a crash with its address, and in its present role.
        self.servers().iter().for_each(|server| command(server, "CONFIG REWRITE"));
    }

    /// A replica that is not in step must not be promoted. It takes a write to bring it in step.
    pub fn wait_until_in_step(&self) {
        if self.layout() == Layout::Single || self.setup.wait_replicas.is_some() {
            return;
        }
        for &shop in self.shops() {
            let mut client = self.primary_for(shop).client();
            wait_until("the replica is in step", || {
                ["seckill_replicas_in_step", "seckill_replicas_missing"]
                    .map(|field| client.info_int("seckill", field))
                    == [1, 0]
            });
        }
    }

    pub fn assert_replicas_match(&self) {
        self.primaries_with_replicas().for_each(|(primary, replica)| primary.assert_replica_matches(replica));
    }
}

/// Empty if there is no answer, as when a Sentinel that changes the role closes all connections.
fn role_of(server: &Server) -> String {
    let role = Client::connect(server.port(), Protocol::Resp2).and_then(|mut client| client.try_call("ROLE"));
    role.ok().filter(|role| !role.is_error()).map(|role| role[0].text()).unwrap_or_default()
}

#[track_caller]
pub fn command(server: &Server, line: &str) {
    let reply = server.client().call(line);
    assert!(!reply.is_error(), "{line}: {reply}");
}
