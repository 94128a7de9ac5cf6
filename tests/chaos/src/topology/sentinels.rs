//! Three Sentinels with a quorum of two. The first is never cut off, so it always knows the primary.

use std::env;
use std::os::unix::fs::symlink;

use harness::{SENTINEL_SERVICE, Server, server_binary, wait_until};
use tempfile::TempDir;

use super::command;
use super::network::{Network, host};

/// Long enough that a busy machine never looks like a dead server.
pub const CALM_DOWN_AFTER_MS: u64 = 60_000;
/// On the network, they come after the primary and the replica.
pub const SENTINEL_NODES: [usize; 3] = [2, 3, 4];

pub struct Sentinels(Vec<Server>);

impl Sentinels {
    pub fn start(network: &Network, primary: &Server, is_hurried: bool) -> Self {
        // The server's binary is a Sentinel when it is run under this name.
        let folder = TempDir::with_prefix("seckill-").expect("a temporary folder");
        let binary = folder.path().join("redis-sentinel");
        let path = env::var_os("PATH").unwrap_or_default();
        let mut places = env::split_paths(&path).chain([".".into()]).map(|place| place.join(server_binary()));
        let server = places.find_map(|place| place.canonicalize().ok()).expect("the server's binary exists");
        symlink(server, &binary).expect("the folder is writable");

        let start = |node| {
            let sentinel = (Server::builder().binary(&binary).without_module().io_threads(1))
                .set(format!("bind-source-addr {0}\nsentinel announce-ip {0}", host(node)))
                .set(format!("sentinel monitor {SENTINEL_SERVICE} {} {} 2", host(0), primary.port()))
                .set(format!("sentinel down-after-milliseconds {SENTINEL_SERVICE} {CALM_DOWN_AFTER_MS}"))
                .set(format!("sentinel failover-timeout {SENTINEL_SERVICE} 5000"))
                .start();
            network.attach(node, sentinel.port());
            // A Sentinel that a busy machine has kept waiting would otherwise do nothing for 30 s.
            command(&sentinel, "SENTINEL DEBUG tilt-period 1000");
            if is_hurried {
                command(&sentinel, "SENTINEL DEBUG info-period 500 publish-period 500");
            }
            sentinel
        };
        Self(SENTINEL_NODES.map(start).into())
    }

    pub fn first(&self) -> &Server {
        &self.0[0]
    }

    pub fn set_down_after(&self, ms: u64) {
        for sentinel in &self.0 {
            command(sentinel, &format!("SENTINEL SET {SENTINEL_SERVICE} down-after-milliseconds {ms}"));
        }
    }

    pub fn force_failover(&self) {
        let mut sentinel = self.first().client();
        wait_until("the failover starts", || {
            sentinel.call(format!("SENTINEL FAILOVER {SENTINEL_SERVICE}")) == "OK"
        });
    }

    /// Waits until each knows the others, and a replica that it could promote.
    pub fn wait_until_settled(&self) {
        for mut sentinel in self.0.iter().map(Server::client) {
            wait_until("the Sentinel sees a sound primary and replica", || {
                let primary = sentinel.call(format!("SENTINEL MASTER {SENTINEL_SERVICE}"));
                let replicas = sentinel.call(format!("SENTINEL REPLICAS {SENTINEL_SERVICE}"));
                primary.field("flags") == "master"
                    && primary.field("role-reported") == "master"
                    && primary.field("num-other-sentinels") == "2"
                    && replicas.items().iter().any(|replica| {
                        replica.field("flags") == "slave"
                            && replica.field("role-reported") == "slave"
                            && replica.field("master-link-status") == "ok"
                    })
            });
        }
    }
}
