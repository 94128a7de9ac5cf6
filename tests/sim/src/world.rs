//! A primary, its replica and the link between them, and the event loop that drives both.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem;

use crate::clock::FakeClock;
use crate::engine::Engine;
use crate::engine::host::{ClientId, Clock, Db};
use crate::engine::reply::Reply;
use crate::host::FakeHost;
use crate::keyspace::{Command, Replicated, Word};
use crate::server::{Server, takes_no_wait};

const CRON_US: u64 = 100_000;
/// What a turn of the event loop takes besides the module's work.
const TURN_US: u64 = 10;
/// What writing one blocked client's reply to its socket takes.
const WRITE_US: u64 = 8;
/// For the scenarios' own commands, which never block.
const OPERATOR: ClientId = 0;

pub fn words(line: &str) -> Command {
    line.split(' ').map(Word::from).collect()
}

pub struct World {
    pub clock: FakeClock,
    pub random: fastrand::Rng,
    pub primary: Server,
    pub replica: Option<Server>,
    /// While this is so, the replica reads nothing and says nothing, but still counts as online.
    pub is_link_frozen: bool,
    /// Units on their way to the replica, and acknowledgements on their way back, each with when it arrives.
    link: VecDeque<(u64, Vec<Replicated>)>,
    acknowledgements: VecDeque<(u64, u64)>,
    /// All that has been replicated since the run began, if every unit of it has reached this primary.
    aof: Option<Vec<Vec<Replicated>>>,
    requests: Vec<(ClientId, Command)>,
    last_client: ClientId,
    crons: u64,
    /// Commands, timers and other callbacks that have run.
    pub steps: u64,
    pub timers_fired: u64,
    /// The time that the module has taken with no client asking, in all and in the longest turn.
    pub background_us: u64,
    pub longest_stall_us: u64,
    trace: DefaultHasher,
    pub is_verbose: bool,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let (clock, mut random) = (FakeClock::default(), fastrand::Rng::with_seed(seed));
        let mut world = Self {
            primary: Server::new(&clock, random.u64(..)),
            clock,
            random,
            replica: None,
            is_link_frozen: false,
            link: VecDeque::new(),
            acknowledgements: VecDeque::new(),
            aof: None,
            requests: Vec::new(),
            last_client: OPERATOR,
            crons: 0,
            steps: 0,
            timers_fired: 0,
            background_us: 0,
            longest_stall_us: 0,
            trace: DefaultHasher::new(),
            is_verbose: false,
        };
        world.attach_replica();
        world
    }

    /// Before anything is written.
    pub fn keep_aof(&mut self) {
        self.aof = Some(Vec::new());
    }

    pub fn now_ms(&self) -> u64 {
        self.clock.elapsed_ms()
    }

    /// Equal for two runs only if they replicated the same things at the same times.
    pub fn trace(&self) -> u64 {
        self.trace.finish()
    }

    /// For whoever replays a finding.
    pub fn tell(&self, what: impl FnOnce() -> String) {
        if self.is_verbose {
            println!("{:>9} µs, wall {} ms: {}", self.clock.monotonic_us(), self.clock.now_ms(), what());
        }
    }

    pub fn connect(&mut self) -> ClientId {
        self.last_client += 1;
        self.last_client
    }

    pub fn disconnect(&mut self, client: ClientId) {
        self.tell(|| format!("{client} disconnects"));
        self.requests.retain(|(sender, _)| *sender != client);
        self.on_primary(|engine, host| {
            if host.blocked.remove(&client).is_some() {
                engine.on_stop_waiting(client);
            }
            engine.on_disconnect(client);
        });
    }

    pub fn disconnect_all(&mut self) {
        (1..=self.last_client).for_each(|client| self.disconnect(client));
    }

    /// `CLIENT UNBLOCK`, which reaches only a client that waits for a lock.
    pub fn unblock(&mut self, client: ClientId) {
        self.on_primary(|engine, host| {
            if host.blocked.get(&client) == Some(&true) {
                host.blocked.remove(&client);
                host.replies.push((client, engine.on_stop_waiting(client)));
            }
        });
    }

    /// The command runs in the next turn, unless writes are paused or the client is blocked.
    pub fn send(&mut self, client: ClientId, line: &str) {
        self.send_words(client, words(line));
    }

    pub fn send_words(&mut self, client: ClientId, command: Command) {
        self.requests.push((client, command));
    }

    /// Runs a command now. Its reply does not wait for replicas.
    pub fn call(&mut self, line: &str) -> Reply {
        self.call_in(0, line)
    }

    pub fn call_in(&mut self, db: Db, line: &str) -> Reply {
        self.tell(|| format!("the operator sends {line}"));
        let mut command = words(line);
        command.extend(takes_no_wait(&command[0]).then(|| b"NOWAIT".into()));
        let unit = self.primary.execute(OPERATOR, db, &command);
        self.forward(unit);
        self.primary.host.replies.pop().expect("the command replies").1
    }

    pub fn on_primary(&mut self, work: impl FnOnce(&mut Engine<FakeHost>, &mut FakeHost)) {
        let unit = self.primary.callback(work);
        self.forward(unit);
    }

    fn forward(&mut self, unit: Vec<Replicated>) {
        self.steps += 1;
        if unit.is_empty() {
            return;
        }
        unit.iter().for_each(|sent| (self.clock.monotonic_us(), &sent.command).hash(&mut self.trace));
        unit.iter()
            .for_each(|sent| self.tell(|| format!("replicated {}", sent.command.join(&b' ').escape_ascii())));
        if let Some(aof) = &mut self.aof {
            aof.push(unit.clone());
        }
        if self.replica.is_some() {
            self.link.push_back((self.clock.monotonic_us() + self.random.u64(30..500), unit));
        }
    }

    /// Sleeps until something happens, or at most until `latest_ms`, and runs one turn. Gives the replies.
    pub fn turn(&mut self, latest_ms: u64) -> Vec<(ClientId, Reply)> {
        self.sleep(latest_ms * 1000);
        if self.primary.host.reports_wakes {
            self.on_primary(Engine::on_wake);
        }
        self.run_link();
        if !self.primary.host.is_paused {
            for (client, command) in mem::take(&mut self.requests) {
                if self.primary.host.blocked.contains_key(&client) {
                    self.requests.push((client, command));
                    continue;
                }
                self.tell(|| format!("{client} sends {}", command.join(&b' ').escape_ascii()));
                let unit = self.primary.execute(client, 0, &command);
                self.forward(unit);
            }
        }
        let (start_us, replies_before) = (self.clock.monotonic_us(), self.primary.host.replies.len());
        self.timers_fired += u64::from(self.primary.host.timer_us.is_some_and(|due_us| due_us <= start_us));
        let unit = self.primary.run_timer_if_due();
        if self.clock.monotonic_us() != start_us || !unit.is_empty() {
            self.forward(unit);
        }
        if self.clock.monotonic_us() >= (self.crons + 1) * CRON_US {
            self.run_cron();
        }
        self.clock.pass_us(WRITE_US * (self.primary.host.replies.len() - replies_before) as u64);
        let stall_us = self.clock.monotonic_us() - start_us;
        (self.background_us, self.longest_stall_us) =
            (self.background_us + stall_us, self.longest_stall_us.max(stall_us));
        self.clock.pass_us(TURN_US);
        self.primary
            .host
            .replies
            .iter()
            .for_each(|(client, reply)| self.tell(|| format!("{client} gets {reply:?}")));
        mem::take(&mut self.primary.host.replies)
    }

    /// Gives the replies of that time.
    pub fn run_for(&mut self, length_ms: u64) -> Vec<(ClientId, Reply)> {
        let (end_ms, mut replies) = (self.now_ms() + length_ms, Vec::new());
        while self.now_ms() < end_ms {
            replies.append(&mut self.turn(end_ms));
        }
        replies
    }

    fn sleep(&mut self, latest_us: u64) {
        let host = &self.primary.host;
        let has_request = self.requests.iter().any(|(client, _)| !host.blocked.contains_key(client));
        let is_busy = !host.replies.is_empty() || (has_request && !host.is_paused);
        let on_link = self
            .link
            .front()
            .map(|unit| unit.0)
            .into_iter()
            .chain(self.acknowledgements.front().map(|it| it.0));
        let wakes = [latest_us, (self.crons + 1) * CRON_US].into_iter().chain(host.timer_us);
        let wake_us =
            wakes.chain(on_link.filter(|_| !self.is_link_frozen)).min().filter(|_| !is_busy).unwrap_or(0);
        self.clock.pass_us(wake_us.saturating_sub(self.clock.monotonic_us()));
    }

    fn run_cron(&mut self) {
        self.crons = self.clock.monotonic_us() / CRON_US;
        self.primary.host.reports_wakes &= !self.primary.host.blocked.is_empty();
        self.on_primary(Engine::on_cron);
        // The server's own expiry looks at a few keys at a time.
        for db in 0..self.primary.host.databases.len() {
            let from = vec![self.random.u8(b'a'..=b'z')];
            let database = &self.primary.host.databases[db];
            let names: Vec<_> = database.range(from..).take(20).map(|(name, _)| name.clone()).collect();
            self.on_primary(|_, host| {
                host.db = db as Db;
                names.iter().for_each(|name| host.expire_if_due(name));
            });
        }
        if let Some(replica) = &mut self.replica {
            replica.callback(Engine::on_cron);
            replica.run_timer_if_due();
            replica.host.owes_acknowledgement |= self.crons.is_multiple_of(10);
        }
    }

    fn run_link(&mut self) {
        let now_us = self.clock.monotonic_us();
        let Some(replica) = self.replica.as_mut().filter(|_| !self.is_link_frozen) else { return };
        loop {
            let (offset, unit) =
                (replica.host.offset, self.link.front().is_some_and(|unit| unit.0 <= now_us));
            let unit = unit.then(|| self.link.pop_front()).flatten();
            unit.as_ref().inspect(|(_, unit)| replica.replay(unit));
            // A replica that is asked in the middle of a unit has not counted any of it yet.
            if mem::take(&mut replica.host.owes_acknowledgement) {
                self.acknowledgements.push_back((now_us + self.random.u64(30..500), offset));
            }
            if unit.is_none() {
                break;
            }
        }
        while let Some(&(_, offset)) = self.acknowledgements.front().filter(|it| it.0 <= now_us) {
            self.primary.host.acknowledged = Some(offset);
            self.acknowledgements.pop_front();
        }
    }

    /// Checks it, if it has all that was sent. False if it cannot be checked now.
    pub fn check_replica(&self) -> bool {
        let Some(replica) = self.replica.as_ref().filter(|_| self.link.is_empty()) else { return false };
        assert!(
            replica.host.databases == self.primary.host.databases,
            "the replica differs from the primary"
        );
        true
    }

    /// What was on its way to the replica is lost.
    pub fn detach_replica(&mut self) -> Option<Server> {
        self.link.clear();
        self.acknowledgements.clear();
        (self.is_link_frozen, self.primary.host.acknowledged) = (false, None);
        self.primary.callback(Engine::on_change_of_setup);
        self.replica.take()
    }

    pub fn attach_replica(&mut self) {
        self.detach_replica();
        let mut replica = self.primary.reloaded(self.random.u64(..));
        replica.host.is_replica = true;
        self.replica = Some(replica);
        self.primary.host.acknowledged = Some(0);
        self.primary.callback(Engine::on_change_of_setup);
    }

    /// From the AOF if there is a whole one, and otherwise from a snapshot. Nothing is lost but connections.
    pub fn restart(&mut self) {
        let mut restarted = self.primary.reloaded(self.random.u64(..));
        if let Some(aof) = self.aof.as_ref().filter(|_| self.random.bool()) {
            let from_snapshot = mem::replace(&mut restarted, Server::new(&self.clock, self.random.u64(..)));
            aof.iter().for_each(|unit| restarted.replay(unit));
            assert!(
                restarted.host.databases == from_snapshot.host.databases,
                "the AOF differs from a snapshot"
            );
            restarted.engine.shared.safety.config = from_snapshot.engine.shared.safety.config;
        }
        self.requests.clear();
        self.primary = restarted;
        self.attach_replica();
    }

    /// Promotes the replica, with whatever it has. The old primary is demoted with its clients still
    /// connected, and this gives what it then tells them.
    pub fn fail_over(&mut self) -> Vec<(ClientId, Reply)> {
        let mut promoted = self.detach_replica().expect("there is a replica");
        (promoted.host.is_replica, promoted.engine.shared.safety.config) =
            (false, self.primary.engine.shared.safety.config);
        let mut demoted = mem::replace(&mut self.primary, promoted);
        demoted.host.is_replica = true;
        demoted.callback(Engine::on_demotion);
        // As an unlucky offset of the new primary's would.
        demoted.host.acknowledged = Some(u64::MAX - 1);
        for _ in 0..100 {
            demoted.run_timer_if_due();
            self.clock.pass_us(if demoted.host.blocked.is_empty() { 0 } else { 1000 });
        }
        assert!(demoted.host.blocked.is_empty(), "a demoted server left clients blocked");
        self.requests.clear();
        self.aof = None;
        demoted.host.replies
    }
}
