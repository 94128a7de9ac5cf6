//! The in-memory server as the engine's host. It panics where a real server would crash or misbehave.
//!
//! Work takes time on the fake clock, about as much as on a real server. Keys expire by that clock even
//! in the middle of a callback, which no real server does more eagerly.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CStr;
use std::ops::Bound;
use std::rc::Rc;

use crate::clock::FakeClock;
use crate::engine::host::{Access, AofMode, ClientId, Clock, ClusterPeers, Db, Host, Replication};
use crate::engine::reply::{Error, Reply};
use crate::engine::stored::Departure;
use crate::keyspace::{Command, Database, Entry, OpenKey, Outgoing, Replicated, Value, Word};

pub const DATABASES: usize = 2;

const OPEN_US: u64 = 1;
/// How many bytes are encoded and replicated in a microsecond.
const BYTES_PER_US: u64 = 50;

pub struct FakeHost {
    pub clock: FakeClock,
    pub databases: [Database; DATABASES],
    pub db: Db,
    pub client: ClientId,
    pub is_replica: bool,
    pub is_replay: bool,
    pub is_in_timer: bool,
    pub is_paused: bool,
    pub is_out_of_memory: bool,
    pub outgoing: Rc<RefCell<Outgoing>>,
    /// Counted in commands.
    pub offset: u64,
    pub acknowledged: Option<u64>,
    pub owes_acknowledgement: bool,
    pub sentinels: u64,
    pub peers: Option<ClusterPeers>,
    pub aof_mode: AofMode,
    pub aof_position: [u64; 2],
    pub is_aof_written: bool,
    pub is_syncing: bool,
    pub timer_us: Option<u64>,
    pub reports_wakes: bool,
    /// Each with whether it blocks on a key.
    pub blocked: BTreeMap<ClientId, bool>,
    /// Blocked clients whose users have lost their rights.
    pub forbidden: BTreeSet<ClientId>,
    pub replies: Vec<(ClientId, Reply)>,
    departures: Vec<Departure>,
    random: RefCell<fastrand::Rng>,
}

impl FakeHost {
    pub fn new(clock: &FakeClock, seed: u64) -> Self {
        Self {
            clock: clock.clone(),
            databases: Default::default(),
            db: 0,
            client: 0,
            is_replica: false,
            is_replay: false,
            is_in_timer: false,
            is_paused: false,
            is_out_of_memory: false,
            outgoing: Rc::default(),
            offset: 0,
            acknowledged: None,
            owes_acknowledgement: false,
            sentinels: 0,
            peers: None,
            aof_mode: AofMode::Off,
            aof_position: [0, 0],
            is_aof_written: true,
            is_syncing: false,
            timer_us: None,
            reports_wakes: false,
            blocked: BTreeMap::new(),
            forbidden: BTreeSet::new(),
            replies: Vec::new(),
            departures: Vec::new(),
            random: fastrand::Rng::with_seed(seed).into(),
        }
    }

    /// A replica has its own processor.
    pub fn spend_us(&self, length_us: u64) {
        if !self.is_replica && !self.is_replay {
            self.clock.pass_us(length_us);
        }
    }

    pub fn replicate(&self, command: Command) {
        self.outgoing.borrow_mut().replicated.push(Replicated { db: self.db, command });
    }

    /// Takes the entry out of its key for good, as deleting, overwriting or moving it does.
    pub fn remove(&mut self, name: &[u8]) -> Option<Entry> {
        let mut entry = self.databases[self.db as usize].remove(name)?;
        self.departures.extend(entry.depart(self.db, name));
        Some(entry)
    }

    pub fn expire_if_due(&mut self, name: &[u8]) {
        let expires_ms = self.databases[self.db as usize].get(name).and_then(|entry| entry.expires_ms);
        if self.may_write_unasked() && expires_ms.is_some_and(|expires_ms| expires_ms < self.clock.now_ms()) {
            self.remove(name);
            self.replicate(vec![b"DEL".into(), name.into()]);
        }
    }

    fn open_key(&mut self, name: &[u8]) -> OpenKey {
        let (db, outgoing) = (self.db, self.outgoing.clone());
        let entry = self.databases[db as usize].remove(name);
        let running = outgoing.borrow().running.clone();
        OpenKey { db, name: name.into(), entry, outgoing, running, is_changed: false, is_announced: false }
    }

    fn close_key(&mut self, key: OpenKey) {
        assert!(key.is_announced || !key.is_changed, "a key was changed and nobody was told");
        self.databases[key.db as usize].extend(key.entry.map(|entry| (key.name, entry)));
    }
}

impl Host for FakeHost {
    type Str = Word;
    type Key = OpenKey;
    /// The last name that was shown.
    type Cursor = Option<Word>;

    fn string(bytes: &[u8]) -> Word {
        bytes.into()
    }

    fn secret_seed(&self) -> Result<[u8; 32], Error> {
        Ok([(); 32].map(|()| self.random.borrow_mut().u8(..)))
    }

    fn new_token(&self) -> [u8; 36] {
        [(); 36].map(|()| self.random.borrow_mut().u8(b'a'..=b'z'))
    }

    fn warn(&self, text: &str) {
        panic!("the module logged: {text}");
    }

    fn log(&self, _: &str) {}

    fn db(&self) -> Db {
        self.db
    }

    fn select(&mut self, db: Db) -> bool {
        assert!(self.is_in_timer, "a command moved its caller to another database");
        (0..DATABASES as Db).contains(&db).then(|| self.db = db).is_some()
    }

    fn open<R>(&mut self, names: &[Word], work: impl FnOnce(&mut [OpenKey]) -> R) -> R {
        assert!(
            names.len() == 1 || names.iter().collect::<BTreeSet<_>>().len() == names.len(),
            "a key is opened twice"
        );
        self.spend_us(OPEN_US * names.len() as u64);
        names.iter().for_each(|name| self.expire_if_due(name));
        let mut keys: Vec<_> = names.iter().map(|name| self.open_key(name)).collect();
        let sent_before = self.outgoing.borrow().replicated.len();
        let outcome = work(&mut keys);
        keys.into_iter().for_each(|key| self.close_key(key));
        let sent = &self.outgoing.borrow().replicated[sent_before..];
        self.spend_us(
            sent.iter().flat_map(|sent| &sent.command).map(|word| word.len() as u64).sum::<u64>()
                / BYTES_PER_US,
        );
        outcome
    }

    fn read<R>(&mut self, name: &Word, look: impl FnOnce(&OpenKey) -> R) -> R {
        self.open_one(name, |key| look(key))
    }

    fn expiry_of(&mut self, name: &Word) -> Option<u64> {
        self.spend_us(OPEN_US);
        self.databases[self.db as usize].get(name)?.expires_ms
    }

    fn scan(&mut self, cursor: &mut Option<Word>, visit: &mut dyn FnMut(&[u8], &mut OpenKey)) -> bool {
        let after = cursor.take().map_or(Bound::Unbounded, Bound::Excluded);
        let next = self.databases[self.db as usize].range((after, Bound::Unbounded)).next();
        let Some(name) = next.map(|(name, _)| name.clone()) else { return false };
        self.spend_us(OPEN_US);
        let mut key = self.open_key(&name);
        visit(&name, &mut key);
        self.close_key(key);
        *cursor = Some(name);
        true
    }

    fn create_stream(&mut self, name: &Word) -> Result<(), Error> {
        self.databases[self.db as usize].insert(name.clone(), Entry::new(Value::Stream(Vec::new())));
        self.replicate(vec![b"MKSTREAM".into(), name.clone()]);
        Ok(())
    }

    fn take_departure(&mut self) -> Option<Departure> {
        self.departures.pop()
    }

    fn client_id(&self) -> ClientId {
        self.client
    }

    fn is_in_script(&self) -> bool {
        false
    }

    fn is_in_transaction(&self) -> bool {
        false
    }

    fn disconnect_caller(&mut self) {}

    fn is_replay(&self) -> bool {
        self.is_replay
    }

    fn may_access(&self, _: &Word, _: Access) -> bool {
        true
    }

    fn can_block(&self) -> bool {
        !self.is_replica && !self.is_in_timer
    }

    fn block(&mut self, key: Option<&[u8]>) {
        assert!(
            self.can_block() && self.blocked.insert(self.client, key.is_some()).is_none(),
            "a client cannot block"
        );
    }

    fn unblock(&mut self, client: ClientId, reply: Reply) {
        assert!(self.is_in_timer, "a client was unblocked outside the timer");
        assert!(self.blocked.remove(&client).is_some(), "client {client} got a second reply: {reply:?}");
        self.spend_us(OPEN_US);
        self.replies.push((client, reply));
    }

    fn is_closing(&mut self, client: ClientId) -> bool {
        !self.blocked.contains_key(&client)
    }

    fn may_run(&self, client: ClientId, _: &[&[u8]]) -> bool {
        !self.forbidden.contains(&client)
    }

    fn set_timer(&mut self, delay_ms: Option<u64>) {
        self.timer_us = delay_ms.map(|delay_ms| self.clock.monotonic_us() + delay_ms * 1000);
    }

    fn report_wakes(&mut self) {
        self.reports_wakes = true;
    }

    fn may_write_unasked(&self) -> bool {
        !self.is_replica && !self.is_paused && !self.is_replay
    }

    fn check_write(&mut self, name: &Word) -> Result<(), Error> {
        self.open_one(name, |_| Ok(()))
    }

    fn is_out_of_memory(&self) -> bool {
        self.is_out_of_memory
    }

    fn aof_mode(&self) -> AofMode {
        self.aof_mode
    }

    fn is_aof_syncing(&mut self) -> bool {
        self.is_syncing
    }

    fn is_aof_written(&mut self) -> bool {
        self.is_aof_written
    }

    fn has_aof_failed(&mut self) -> bool {
        false
    }

    fn aof_position(&mut self) -> [u64; 2] {
        self.aof_position
    }

    fn is_replica(&self) -> bool {
        self.is_replica
    }

    fn sentinels_in_touch(&mut self) -> u64 {
        self.sentinels
    }

    fn refuse_peers(&mut self, _: bool, _: bool) {}

    fn cluster_peers(&mut self) -> Option<ClusterPeers> {
        self.peers
    }

    fn replication(&mut self) -> Replication {
        self.spend_us(15);
        Replication {
            offset: self.offset,
            online: self.acknowledged.map(|read| ("replica".into(), read)).into_iter().collect(),
        }
    }

    fn replicate_to_replicas(&self, command: &CStr, name: &Word, argument: &[u8]) {
        self.replicate(vec![command.to_bytes().into(), name.clone(), argument.into()]);
    }

    fn acknowledge_to_primary(&mut self) {
        self.owes_acknowledgement = true;
    }

    fn is_cluster(&self) -> bool {
        false
    }

    fn are_in_one_slot(&self, _: &[u8], _: &[u8]) -> bool {
        true
    }

    fn serves(&mut self, _: &[&Word]) -> bool {
        true
    }

    fn is_importing(&mut self, _: &[u8]) -> bool {
        false
    }
}
