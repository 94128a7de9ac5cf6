//! A server process in a temporary folder. Dropping it kills the process and removes the folder.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, thread};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use tempfile::TempDir;

use crate::{Client, Protocol, io_threads, module_path, valgrind, wait_for, wait_until};

const DEFAULT_SETTINGS: &str = "bind 127.0.0.1\nsave \"\"\nenable-debug-command yes\nenable-module-command yes\n\
                                repl-diskless-sync-delay 0\n";

/// How far above its own port a cluster node listens for its peers.
const CLUSTER_BUS_OFFSET: u16 = 10_000;

pub fn server_binary() -> PathBuf {
    env::var_os("REDIS_SERVER").unwrap_or_else(|| "redis-server".into()).into()
}

/// A port that is free, as is its cluster bus port. Both lie below the ephemeral range, so that no
/// outgoing connection takes them while a server restarts.
pub fn free_port() -> u16 {
    const PORTS: usize = 10_000;
    static NEXT: LazyLock<AtomicUsize> = LazyLock::new(|| fastrand::usize(..PORTS).into());
    wait_for("a port is free", || {
        let port = 11_000 + (NEXT.fetch_add(1, Ordering::Relaxed) % PORTS) as u16;
        let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
        (is_free(port) && is_free(port + CLUSTER_BUS_OFFSET)).then_some(port)
    })
}

#[derive(Clone)]
pub struct ServerBuilder {
    binary: PathBuf,
    /// `None` is the usual library, which is built only if it is needed.
    modules: Option<Vec<PathBuf>>,
    io_threads: Option<u32>,
    settings: String,
    files: Vec<(PathBuf, Vec<u8>)>,
    preload: Option<PathBuf>,
}

impl ServerBuilder {
    /// Adds a line to the configuration file, such as `appendonly yes`.
    pub fn set(mut self, line: impl AsRef<str>) -> Self {
        self.settings += line.as_ref();
        self.settings.push('\n');
        self
    }

    pub fn binary(mut self, binary: impl Into<PathBuf>) -> Self {
        self.binary = binary.into();
        self
    }

    /// Gives this server I/O threads, as `IO_THREADS` does for all.
    pub fn io_threads(mut self, count: u32) -> Self {
        self.io_threads = Some(count);
        self
    }

    /// Loads this library in place of the usual one; may be repeated.
    pub fn module(mut self, library: impl Into<PathBuf>) -> Self {
        self.modules.get_or_insert_default().push(library.into());
        self
    }

    pub fn without_module(mut self) -> Self {
        self.modules = Some(Vec::new());
        self
    }

    /// Has the server use this library's functions in place of the C library's.
    pub fn preload(mut self, library: impl Into<PathBuf>) -> Self {
        self.preload = Some(library.into());
        self
    }

    /// Puts a file in the server's folder before it starts.
    pub fn file(mut self, name: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> Self {
        self.files.push((name.into(), content.into()));
        self
    }

    #[track_caller]
    pub fn start(self) -> Server {
        self.try_start().unwrap_or_else(|log| panic!("the server did not start:\n{log}"))
    }

    /// Gives the log of a server that exits instead of serving.
    pub fn try_start(self) -> Result<Server, String> {
        let dir = TempDir::with_prefix("seckill-").expect("a temporary folder");
        let port = free_port();
        let threads =
            self.io_threads.map(|count| io_threads::settings(&self.binary, count)).unwrap_or_default();
        let mut config = format!("port {port}\n{DEFAULT_SETTINGS}{threads}{}", self.settings);
        for library in self.modules.unwrap_or_else(|| vec![module_path().into()]) {
            config += &format!("loadmodule {library:?}\n");
        }
        for (name, content) in self.files.into_iter().chain([("server.conf".into(), config.into_bytes())]) {
            let path = dir.path().join(name);
            fs::create_dir_all(path.parent().expect("a file has a folder")).expect("the folder is writable");
            fs::write(path, content).expect("the folder is writable");
        }
        let process = spawn(&self.binary, dir.path(), self.preload.as_deref());
        let mut server = Server { binary: self.binary, port, process, dir };
        server.wait_until_serving().map(|()| server)
    }
}

fn spawn(binary: &Path, dir: &Path, preload: Option<&Path>) -> Child {
    let log = File::options().create(true).append(true).open(dir.join("server.log")).expect("a log file");
    valgrind::command(binary)
        .arg(dir.join("server.conf"))
        .current_dir(dir)
        .envs(preload.map(|library| ("LD_PRELOAD", library)))
        .stdin(Stdio::null())
        .stderr(log.try_clone().expect("a second handle"))
        .stdout(log)
        .spawn()
        .unwrap_or_else(|error| panic!("cannot run {binary:?} ({error}): install Redis or set REDIS_SERVER"))
}

pub struct Server {
    binary: PathBuf,
    port: u16,
    process: Child,
    dir: TempDir,
}

impl Server {
    pub fn builder() -> ServerBuilder {
        ServerBuilder {
            binary: server_binary(),
            modules: None,
            io_threads: io_threads::asked_for(),
            settings: String::new(),
            files: Vec::new(),
            preload: None,
        }
    }

    #[track_caller]
    pub fn start() -> Self {
        Self::builder().start()
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// Everything that the server has logged, across restarts.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.dir().join("server.log")).unwrap_or_default()).into_owned()
    }

    #[track_caller]
    pub fn client(&self) -> Client {
        self.client_speaking(Protocol::Resp2)
    }

    #[track_caller]
    pub fn client_speaking(&self, protocol: Protocol) -> Client {
        Client::connect(self.port, protocol).expect("the server takes connections")
    }

    /// The product (`redis` or `valkey`) and its own version, as major and minor.
    pub fn version(&self) -> (&'static str, (u32, u32)) {
        let mut client = self.client();
        let product =
            if client.call("INFO server").text().contains("valkey_version") { "valkey" } else { "redis" };
        let version = client.info("server", &format!("{product}_version"));
        let mut parts = version.split('.').map(|part| part.parse().expect("a version is numbers"));
        (product, (parts.next().unwrap_or(0), parts.next().unwrap_or(0)))
    }

    /// Starts a replica of this server, and waits until it follows the stream.
    pub fn start_replica(&self) -> Server {
        let replica =
            Self::builder().binary(&self.binary).set(format!("replicaof 127.0.0.1 {}", self.port)).start();
        self.wait_for_replica(&replica);
        replica
    }

    /// Waits until `replica` has applied all that this server has replicated so far.
    #[track_caller]
    pub fn wait_for_replica(&self, replica: &Server) {
        let (mut here, mut there) = (self.client(), replica.client());
        wait_until("the replica is linked", || there.info("replication", "master_link_status") == "up");
        // A replica has its copy up to one cron tick before the primary learns that, and counts it.
        wait_until("the replica is online", || {
            let (replicas, its) = (here.call("INFO replication").text(), format!("port={},", replica.port()));
            replicas.lines().all(|line| !line.contains(&its) || line.contains("state=online"))
        });
        let offset = here.info_int("replication", "master_repl_offset");
        wait_until("the replica has caught up", || {
            there.info_int("replication", "slave_repl_offset") >= offset
        });
    }

    /// Checks that `replica` holds the same data, and got there by the stream without an error.
    #[track_caller]
    pub fn assert_replica_matches(&self, replica: &Server) {
        // Timers may write between the two digests, so one match is what counts.
        wait_until("the replica's digest matches", || {
            self.wait_for_replica(replica);
            self.client().call("DEBUG DIGEST") == replica.client().call("DEBUG DIGEST")
        });
        assert_eq!(replica.client().info_int("stats", "unexpected_error_replies"), 0, "{}", replica.log());
    }

    /// Stops the process where it is. Its connections stay open, and the kernel still takes data for them.
    pub fn freeze(&self) {
        let pid = Pid::from_child(&self.process);
        kill_process(pid, Signal::STOP).expect("the process is ours");
        waitpid(Some(pid), WaitOptions::UNTRACED).expect("the process stops");
    }

    pub fn thaw(&self) {
        kill_process(Pid::from_child(&self.process), Signal::CONT).expect("the process is ours");
    }

    /// `kill -9` of a server that other threads are using. It does not wait for the process to end.
    pub fn send_kill(&self) {
        kill_process(Pid::from_child(&self.process), Signal::KILL).expect("the process is ours");
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        // Either call fails only if the process is gone already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }

    /// `kill -9` of the server and of the child that is saving for it, which would otherwise go on.
    pub fn kill_while_saving(&mut self) {
        let log = self.log();
        let (_, rest) = log.rsplit_once(" started by pid ").expect("a child has started");
        let child = rest.split_whitespace().next().and_then(|pid| Pid::from_raw(pid.parse().ok()?));
        // A frozen server does not reap its child, so the id cannot pass to another process.
        self.freeze();
        kill_process(child.expect("the log names the child"), Signal::KILL).expect("the process is ours");
        self.kill();
    }

    /// Sends a command such as `SHUTDOWN NOSAVE`, and waits for the process to exit.
    #[track_caller]
    pub fn shut_down(&mut self, command: &str) {
        let reply = self.client().try_call(command);
        assert!(reply.is_err(), "{command}: {reply:?}");
        self.wait_for_exit();
    }

    /// Sends the signal, and waits for the process to exit.
    #[track_caller]
    pub fn stop_with(&mut self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).expect("the process is ours");
        self.wait_for_exit();
    }

    #[track_caller]
    fn wait_for_exit(&mut self) {
        let status = wait_for("the server exits", || self.process.try_wait().expect("the process is ours"));
        assert!(status.success(), "{status}");
    }

    /// Adds a line to the configuration file, for the next start.
    pub fn configure(&self, line: &str) {
        let path = self.dir().join("server.conf");
        let config = fs::read_to_string(&path).expect("the configuration is there");
        fs::write(path, format!("{config}{line}\n")).expect("the folder is writable");
    }

    /// Kills the server if it is running, and starts it again on the same port and files.
    #[track_caller]
    pub fn restart(&mut self) {
        self.kill();
        self.process = spawn(&self.binary, self.dir.path(), None);
        self.wait_until_serving().unwrap_or_else(|log| panic!("the server did not restart:\n{log}"));
    }

    fn wait_until_serving(&mut self) -> Result<(), String> {
        wait_for("the server serves", || {
            if self.process.try_wait().expect("the process is ours").is_some() {
                return Some(Err(self.log()));
            }
            let info = Client::connect(self.port, Protocol::Resp2).ok()?.try_call("INFO").ok()?.to_string();
            let is_ours = info.contains(&format!("process_id:{}\r", self.pid()));
            let is_serving = info.starts_with("NOAUTH") || (is_ours && !info.contains("\nloading:1"));
            is_serving.then(|| valgrind::assert_sees_the_heap(&info)).map(Ok)
        })
    }
}

/// Valkey replicates `CLUSTER SETSLOT`, and a replica that replays it after a failover logs an error.
pub fn is_late_slot_change(log_line: &str) -> bool {
    log_line.ends_with("after processing the command 'cluster|setslot'")
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            let is_report =
                |line: &&str| line.contains("BUG REPORT START") || line.contains(valgrind::ERROR_MARKER);
            let crash = lines.iter().position(is_report);
            let shown = lines.iter().skip(crash.unwrap_or(lines.len().saturating_sub(15))).take(50);
            eprintln!("log of port {}:\n{}", self.port, shown.copied().collect::<Vec<_>>().join("\n"));
        } else {
            valgrind::assert_found_nothing(|| self.log());
            // Tests send bad payloads on purpose, but no other command from a primary or an AOF may fail.
            let is_drift = |line: &&str| {
                line.contains("is sending an error to its")
                    && !is_late_slot_change(line)
                    && !["seckill.apply", "payload"].iter().any(|word| line.to_lowercase().contains(word))
            };
            assert_eq!(self.log().lines().find(is_drift), None, "a replicated command failed");
        }
    }
}
