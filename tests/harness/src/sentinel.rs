//! A primary, its replica and a Sentinel that watches them. It fails over only when asked to.

use std::process::{Child, Command, Stdio};
use std::{fs, thread};

use tempfile::TempDir;

use crate::{Client, Protocol, Server, ServerBuilder, free_port, server_binary, wait_for, wait_until};

/// The name under which the Sentinel knows the pair.
pub const SENTINEL_SERVICE: &str = "shop";

/// Long enough that a busy machine never looks like a dead server.
const CALM_DOWN_AFTER_MS: u32 = 60_000;
const ALERT_DOWN_AFTER_MS: u32 = 500;
/// A failover that is given up, as on a busy machine, is tried again after twice this.
const FAILOVER_TIMEOUT_MS: u32 = 4000;

pub struct SentinelGroup {
    servers: [Server; 2],
    sentinel: Sentinel,
}

impl SentinelGroup {
    pub fn start(builder: &ServerBuilder) -> Self {
        let servers = [builder.clone().start(), builder.clone().start()];
        assert_eq!(servers[1].client().call(format!("REPLICAOF 127.0.0.1 {}", servers[0].port())), "OK");
        let group = Self { sentinel: Sentinel::start(servers[0].port()), servers };
        group.wait_until_settled();
        group
    }

    pub fn sentinel_port(&self) -> u16 {
        self.sentinel.port
    }

    pub fn servers(&self) -> &[Server] {
        &self.servers
    }

    pub fn primary(&self) -> &Server {
        &self.servers[self.primary_index()]
    }

    pub fn primary_mut(&mut self) -> &mut Server {
        &mut self.servers[self.primary_index()]
    }

    pub fn replica(&self) -> &Server {
        &self.servers[1 - self.primary_index()]
    }

    pub fn replica_mut(&mut self) -> &mut Server {
        &mut self.servers[1 - self.primary_index()]
    }

    /// `SENTINEL FAILOVER`. For a moment both servers are primaries, as after a network partition.
    pub fn force_failover(&self) {
        let old = self.primary_index();
        let mut sentinel = self.sentinel.client();
        wait_until("the failover starts", || {
            sentinel.call(format!("SENTINEL FAILOVER {SENTINEL_SERVICE}")) == "OK"
        });
        wait_until("the Sentinel names the replica", || self.primary_index() != old);
        self.wait_until_settled();
    }

    /// Kills the primary, lets the Sentinel promote the replica, and brings the old primary back.
    /// It starts as a primary, and clients can reach it until the Sentinel demotes it.
    pub fn crash_and_fail_over(&mut self) {
        self.crash_and_restart_when(|_| false);
    }

    /// The same, but the old primary is back while the Sentinel still sends clients to it.
    pub fn crash_and_return_early(&mut self) {
        self.crash_and_restart_when(Sentinel::is_promoting);
    }

    /// Lets the Sentinel notice that `old` is dead, frozen or unfit, and waits until it has promoted the other.
    pub fn wait_for_replacement_of(&self, old: &Server) {
        self.sentinel.set_down_after(ALERT_DOWN_AFTER_MS);
        wait_until("the Sentinel names the replica", || self.primary().port() != old.port());
        self.sentinel.set_down_after(CALM_DOWN_AFTER_MS);
    }

    fn crash_and_restart_when(&mut self, is_time: fn(&Sentinel) -> bool) {
        let old = self.primary_index();
        self.servers[old].kill();
        self.sentinel.set_down_after(ALERT_DOWN_AFTER_MS);
        wait_until("the failover is certain", || is_time(&self.sentinel) || self.primary_index() != old);
        self.sentinel.set_down_after(CALM_DOWN_AFTER_MS);
        self.servers[old].restart();
        wait_until("the Sentinel names the replica", || self.primary_index() != old);
        self.wait_until_settled();
    }

    /// Waits until the replica has caught up, and the Sentinel knows it as one that it could promote.
    pub fn wait_until_settled(&self) {
        let mut sentinel = self.sentinel.client();
        wait_until("the Sentinel sees a sound replica", || {
            let replicas = sentinel.call(format!("SENTINEL REPLICAS {SENTINEL_SERVICE}"));
            replicas.items().iter().any(|replica| {
                *replica.field("port") == self.replica().port().to_string()
                    && replica.field("flags") == "slave"
                    && replica.field("role-reported") == "slave"
                    && replica.field("master-link-status") == "ok"
            })
        });
        self.primary().wait_for_replica(self.replica());
    }

    fn primary_index(&self) -> usize {
        let address =
            self.sentinel.client().call(format!("SENTINEL GET-MASTER-ADDR-BY-NAME {SENTINEL_SERVICE}"));
        usize::from(address[1] == self.servers[1].port().to_string())
    }
}

struct Sentinel {
    port: u16,
    process: Child,
    dir: TempDir,
}

impl Sentinel {
    fn start(primary_port: u16) -> Self {
        let dir = TempDir::with_prefix("seckill-").expect("a temporary folder");
        let (port, config) = (free_port(), dir.path().join("sentinel.conf"));
        let settings = format!(
            "port {port}\nbind 127.0.0.1\nlogfile sentinel.log\n\
             sentinel monitor {SENTINEL_SERVICE} 127.0.0.1 {primary_port} 1\n\
             sentinel down-after-milliseconds {SENTINEL_SERVICE} {CALM_DOWN_AFTER_MS}\n\
             sentinel failover-timeout {SENTINEL_SERVICE} {FAILOVER_TIMEOUT_MS}\n"
        );
        fs::write(&config, settings).expect("the folder is writable");
        let mut command = Command::new(server_binary());
        command
            .arg(config)
            .arg("--sentinel")
            .current_dir(dir.path())
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        let sentinel = Self { port, process: command.spawn().expect("the server's binary runs"), dir };
        // The usual periods are seconds long, and a failover takes several of each. No shorter, though: during
        // one, replicas are asked for INFO once a second, and passed over if it is three periods old.
        let hurry = "SENTINEL DEBUG info-period 500 publish-period 100 tilt-period 1000 \
                     min-link-reconnect-period 1000";
        assert_eq!(sentinel.client().call(hurry), "OK");
        sentinel
    }

    fn client(&self) -> Client {
        wait_for("the Sentinel serves", || Client::connect(self.port, Protocol::Resp2).ok())
    }

    fn is_promoting(&self) -> bool {
        let state = self.client().call(format!("SENTINEL MASTER {SENTINEL_SERVICE}"));
        state.items().iter().any(|item| *item == "wait_promotion")
    }

    fn set_down_after(&self, silence_ms: u32) {
        let set = format!("SENTINEL SET {SENTINEL_SERVICE} down-after-milliseconds {silence_ms}");
        assert_eq!(self.client().call(set), "OK");
    }
}

impl Drop for Sentinel {
    fn drop(&mut self) {
        // Either call fails only if the process is gone already.
        let _ = self.process.kill();
        let _ = self.process.wait();
        if thread::panicking() {
            let log = fs::read_to_string(self.dir.path().join("sentinel.log")).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("log of the Sentinel:\n{}", lines[lines.len().saturating_sub(30)..].join("\n"));
        }
    }
}
