//! A careful client library: it finds the primary, follows redirections, and resends a request until it has an
//! answer that counts.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use fastrand::Rng;
use harness::{PATIENCE, Reply, SENTINEL_SERVICE};
use redis::{Connection, RedisResult};

use crate::history::Micros;
use crate::traffic::{Split, Traffic};

pub const DROPPED_REPLY: &str = "dropped reply";
const BROKEN_CONNECTION: &str = "broken connection";

/// Errors that say "not here" or "not now". Any other is a bug.
const PASSING_ERRORS: [&str; 11] = [
    "MOVED",
    "ASK",
    "TRYAGAIN",
    "CLUSTERDOWN",
    "LOADING",
    "READONLY",
    "UNBLOCKED",
    "OOM",
    "UNREPLICATED",
    "NOREPLICAS",
    "LOSTWRITES",
];
/// Longer than a server that runs keeps any reply back.
const TIMEOUT: Duration = Duration::from_secs(3);
/// Before the thread that injects faults does, since a client can say what it has met.
const GIVE_UP: Duration = PATIENCE.saturating_sub(Duration::from_secs(5));

/// How a client finds its primary.
#[derive(Clone)]
pub enum Directory {
    Servers(Vec<u16>),
    Sentinel(u16),
    Cluster(Vec<u16>),
}

#[derive(Clone, Copy)]
pub struct Habits {
    /// While the clients are split, it is on the old primary's side and can reach no other.
    pub stays_behind: bool,
    /// It sends its writes with `NOWAIT`, and a `SYNC` behind each.
    pub syncs: bool,
}

pub struct Answer {
    pub reply: Reply,
    /// When the first attempt was sent. The request took no effect before this.
    pub asked: Micros,
    /// When the attempt that was answered was sent.
    pub last_sent: Micros,
    pub answered: Micros,
}

/// A session's keys all lie in one slot, so it has one primary at a time.
pub struct Session<'a> {
    pub traffic: &'a Traffic,
    /// How many answers counted because of a `SYNC`.
    pub synced: usize,
    client: usize,
    directory: Directory,
    pub habits: Habits,
    rng: Rng,
    primary: Option<u16>,
    last_answered_by: Option<u16>,
    /// Where `ASK` sent the next attempt.
    detour: Option<u16>,
    connections: HashMap<u16, Connection>,
}

impl<'a> Session<'a> {
    pub fn new(traffic: &'a Traffic, client: usize, directory: Directory, habits: Habits, rng: Rng) -> Self {
        Self {
            traffic,
            synced: 0,
            client,
            directory,
            habits,
            rng,
            primary: None,
            last_answered_by: None,
            detour: None,
            connections: HashMap::new(),
        }
    }

    pub fn request(&mut self, line: &str) -> Answer {
        let answer = self.request_that_may_fail(line);
        assert!(!answer.reply.is_error(), "{line} answered {}", answer.reply);
        answer
    }

    /// An error that will not pass is an answer too.
    pub fn request_that_may_fail(&mut self, line: &str) -> Answer {
        let asked = self.traffic.now();
        loop {
            let last_sent = self.traffic.now();
            let mishap = match self.attempt(line) {
                Ok(reply) => {
                    self.traffic.count_answer(self.client);
                    return Answer { reply, asked, last_sent, answered: self.traffic.now() };
                }
                Err(mishap) => mishap,
            };
            assert!(last_sent - asked < GIVE_UP.as_micros() as Micros, "{line} still meets {mishap}");
            self.traffic.count_mishap(mishap);
            if !matches!(mishap, "MOVED" | "ASK" | "TRYAGAIN" | "OOM") {
                self.primary = None;
            }
            if mishap == DROPPED_REPLY {
                self.connections.clear();
            }
            let back_off_ms = ((last_sent - asked) as u64 / 10_000).clamp(25, 100);
            self.traffic.pause(if mishap == "ASK" { 0 } else { back_off_ms });
        }
    }

    fn attempt(&mut self, line: &str) -> Result<Reply, &'static str> {
        let port = self.choose_server()?;
        let without_waiting = with_nowait(line).filter(|_| self.habits.syncs);
        let mut replies = match &without_waiting {
            Some(line) => self.exchange(port, &[line, "SECKILL.SYNC"])?,
            None => self.exchange(port, &[line])?,
        };
        if self.traffic.dropping_replies.load(Relaxed) && self.rng.bool() {
            return Err(DROPPED_REPLY);
        }
        replies.iter().try_for_each(|reply| self.heed(reply))?;
        let split = self.traffic.split();
        if split.may_lack_data && split.old_primary == Some(port) && finds_nothing(line, &replies[0]) {
            return Err("a key that a restarted primary lacks");
        }
        if let Some(sync) = replies.get(1) {
            assert_eq!(sync, "OK", "SYNC after {line}");
            self.synced += 1;
        }
        self.last_answered_by = Some(port);
        Ok(replies.swap_remove(0))
    }

    fn choose_server(&mut self) -> Result<u16, &'static str> {
        let (split, detour) = (self.traffic.split(), self.detour.take());
        if let Some(port) = split.old_primary
            && self.habits.stays_behind
            && self.last_answered_by == Some(port)
        {
            return Ok(port);
        }
        if let Some(port) = detour {
            return self.exchange(port, &["ASKING"]).map(|_| port);
        }
        self.primary = self.primary.or_else(|| self.find_primary(&split));
        self.primary.filter(|port| !split.unreachable.contains(port)).ok_or("no primary")
    }

    /// Fails with the code of an error that will pass, and notes where a redirection points.
    fn heed(&mut self, reply: &Reply) -> Result<(), &'static str> {
        let Reply::Error(error) = reply else { return Ok(()) };
        let code = PASSING_ERRORS.into_iter().find(|&code| error.split(' ').next() == Some(code));
        let port = error.rsplit(':').next().and_then(|port| port.parse().ok());
        match code {
            Some("MOVED") => self.primary = port,
            Some("ASK") => self.detour = port,
            _ => {}
        }
        code.map_or(Ok(()), Err)
    }

    /// Sends the commands in one write.
    fn exchange(&mut self, port: u16, lines: &[&str]) -> Result<Vec<Reply>, &'static str> {
        let connection = match self.connections.entry(port) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(connect(port).map_err(|_| "refused connection")?),
        };
        let mut pipeline = redis::pipe();
        for line in lines {
            pipeline.add_command(redis::Cmd::new()).arg(Vec::from_iter(line.split_whitespace()));
        }
        let replies = connection
            .send_packed_command(&pipeline.get_packed_pipeline())
            .and_then(|()| lines.iter().map(|_| connection.recv_response().map(Reply::from)).collect());
        replies.map_err(|_| {
            self.connections.remove(&port);
            BROKEN_CONNECTION
        })
    }

    fn find_primary(&mut self, split: &Split) -> Option<u16> {
        let within_reach =
            |ports: Vec<u16>| ports.into_iter().filter(|port| !split.unreachable.contains(port));
        match self.directory.clone() {
            Directory::Servers(ports) => within_reach(ports).find(|&port| {
                self.exchange(port, &["ROLE"]).is_ok_and(|role| !role[0].is_error() && role[0][0] == "master")
            }),
            Directory::Sentinel(port) => {
                let question = format!("SENTINEL GET-MASTER-ADDR-BY-NAME {SENTINEL_SERVICE}");
                self.exchange(port, &[&question]).ok()?[0][1].text().parse().ok()
            }
            // Any node will redirect.
            Directory::Cluster(ports) => self.rng.choice(Vec::from_iter(within_reach(ports))),
        }
    }
}

fn connect(port: u16) -> RedisResult<Connection> {
    let connection = redis::Client::open(("127.0.0.1", port))?.get_connection_with_timeout(TIMEOUT)?;
    connection.set_read_timeout(Some(TIMEOUT))?;
    Ok(connection)
}

/// `None` for a read, and for a request that waits for a lock.
fn with_nowait(line: &str) -> Option<String> {
    let is_write = line.starts_with("SECKILL.") && !line.starts_with("SECKILL.INFO");
    (is_write && !line.contains(" BLOCK ")).then(|| match line.split_once(" PURCHASES ") {
        Some((options, purchases)) => format!("{options} NOWAIT PURCHASES {purchases}"),
        None => format!("{line} NOWAIT"),
    })
}

/// A server that has lost writes refuses to buy, settle and grant. It answers other commands from what it has, so
/// it may say that a sale or a lock does not exist.
fn finds_nothing(line: &str, reply: &Reply) -> bool {
    let name = line.split(' ').next().unwrap_or_default().trim_start_matches("SECKILL.");
    match name {
        "INFO" => reply.is_nil(),
        "ALTER" => reply.is_error(),
        "RENEW" | "MRENEW" | "UNLOCK" | "MUNLOCK" => reply == "0",
        "RESTOCK" | "SETSTOCK" | "ADDUNITS" => !reply.is_error() && reply[0] == "NOTFOUND",
        _ => false,
    }
}
