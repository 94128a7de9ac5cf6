//! A careful client library: it finds the primary, follows redirections, and resends a request until it is
//! refused or durably acknowledged.
//!
//! A success is durable when its reply arrives, unless the clients must send `WAIT`. Then it is durable when
//! `WAIT 1` on the same connection has answered 1.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use harness::{Client, PATIENCE, Protocol, Reply, SENTINEL_SERVICE};

use crate::history::Micros;
use crate::traffic::Traffic;

pub const DROPPED_REPLY: &str = "dropped reply";

/// Errors that say "not here" or "not now". Any other is a bug.
const PASSING_ERRORS: [&str; 10] = [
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
];
const RETRY_MS: u64 = 25;
/// How long anyone waits for a replica before the request is sent again. It is more than the second between a
/// replica's unasked acknowledgements, since a busy Redis 8 with I/O threads is slow to get those that it asks for.
pub const REPLICA_WAIT_MS: u64 = 1500;

/// How a client finds its primary.
#[derive(Clone)]
pub enum Directory {
    Single(u16),
    Pair([u16; 2]),
    Sentinel(u16),
    Cluster(Vec<u16>),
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
    client: usize,
    directory: Directory,
    sends_wait: bool,
    rng: Rng,
    primary: Option<u16>,
    /// Where `ASK` sent the next attempt.
    detour: Option<u16>,
    connections: HashMap<u16, Client>,
}

impl<'a> Session<'a> {
    pub fn new(
        traffic: &'a Traffic,
        client: usize,
        directory: Directory,
        sends_wait: bool,
        rng: Rng,
    ) -> Self {
        Self {
            traffic,
            client,
            directory,
            sends_wait,
            rng,
            primary: None,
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
            assert!(last_sent - asked < PATIENCE.as_micros() as Micros, "{line} still meets {mishap}");
            self.traffic.count_mishap(mishap);
            if !matches!(mishap, "MOVED" | "ASK" | "TRYAGAIN" | "OOM") {
                self.primary = None;
                self.connections.clear();
            }
            self.traffic.pause(if mishap == "ASK" { 0 } else { RETRY_MS });
        }
    }

    fn attempt(&mut self, line: &str) -> Result<Reply, &'static str> {
        let detour = self.detour.take();
        self.primary = self.primary.or_else(|| self.find_primary());
        let port = detour.or(self.primary).ok_or("no primary")?;
        if detour.is_some() {
            self.call(port, "ASKING")?;
        }
        let reply = self.call(port, line)?;
        if self.traffic.dropping_replies.load(Relaxed) && self.rng.bool() {
            return Err(DROPPED_REPLY);
        }
        if let Reply::Error(error) = &reply
            && let Some(code) = self.heed(error)
        {
            return Err(code);
        }
        if self.sends_wait
            && is_success(&reply)
            && self.call(port, &format!("WAIT 1 {REPLICA_WAIT_MS}"))? != Reply::Int(1)
        {
            return Err("WAIT not met");
        }
        Ok(reply)
    }

    /// Notes where a redirection points, and gives the code of an error that will pass.
    fn heed(&mut self, error: &str) -> Option<&'static str> {
        let code = PASSING_ERRORS.into_iter().find(|&code| error.split(' ').next() == Some(code))?;
        let port = error.rsplit(':').next().and_then(|port| port.parse().ok());
        match code {
            "MOVED" => self.primary = port,
            "ASK" => self.detour = port,
            _ => {}
        }
        Some(code)
    }

    fn call(&mut self, port: u16, line: &str) -> Result<Reply, &'static str> {
        let connection = match self.connections.entry(port) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(Client::connect(port, Protocol::Resp2).map_err(|_| "refused connection")?)
            }
        };
        connection.try_call(line).map_err(|_| "broken connection")
    }

    fn find_primary(&mut self) -> Option<u16> {
        match self.directory.clone() {
            Directory::Single(port) => Some(port),
            Directory::Pair(ports) => ports.into_iter().find(|&port| {
                self.call(port, "ROLE").is_ok_and(|role| !role.is_error() && role[0] == "master")
            }),
            Directory::Sentinel(port) => {
                let question = format!("SENTINEL GET-MASTER-ADDR-BY-NAME {SENTINEL_SERVICE}");
                self.call(port, &question).ok()?[1].text().parse().ok()
            }
            // Any node will redirect.
            Directory::Cluster(ports) => self.rng.choice(ports),
        }
    }
}

/// A success is a count above 0, a grant of a lock, the status `OK` or `QUEUED`, or a batch that has one.
fn is_success(reply: &Reply) -> bool {
    match reply {
        Reply::Int(count) => *count > 0,
        Reply::Text(text) => text == b"OK" || text == b"QUEUED" || text.starts_with(b"token-"),
        Reply::Array(batch) if matches!(batch[0], Reply::Array(_)) => batch.iter().any(is_success),
        Reply::Array(items) => is_success(&items[0]),
        _ => false,
    }
}
