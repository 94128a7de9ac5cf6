//! One server: the engine, its host, and the few commands of Redis's own that matter to it.

use std::collections::HashMap;
use std::mem;
use std::sync::LazyLock;

use crate::clock::FakeClock;
use crate::commands::{self, Mode, Visitor};
use crate::engine::Engine;
use crate::engine::host::{ClientId, Clock, Db};
use crate::engine::reply::{Error, Reply};
use crate::host::FakeHost;
use crate::keyspace::{Entry, Replicated, Value, Word};
use crate::model::counter::parse_integer;
use crate::model::lock::Lock;
use crate::model::sale::Sale;

/// What a real server spends on reading a command, finding it and replying.
const DISPATCH_US: u64 = 1;

type Handler = fn(&mut Engine<FakeHost>, &mut FakeHost, &[Word]) -> Option<Reply>;

struct Table(HashMap<&'static [u8], (Mode, Handler)>);

impl Visitor for Table {
    fn visit<C: commands::Command>(&mut self) {
        let handler: Handler = |engine, host, arguments| {
            let answer = C::run(engine, host, arguments);
            engine.deliver(host, answer)
        };
        self.0.insert(C::DESCRIPTION.name.to_bytes(), (C::DESCRIPTION.mode, handler));
    }
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table(HashMap::new());
    commands::visit_all(&mut table);
    table
});

/// The module's commands, in order.
pub fn command_names() -> Vec<&'static [u8]> {
    let mut names: Vec<_> = TABLE.0.keys().copied().collect();
    names.sort_unstable();
    names
}

pub fn takes_no_wait(command: &[u8]) -> bool {
    TABLE.0.get(command).is_some_and(|(mode, _)| mode.is_client_write())
}

pub struct Server {
    pub engine: Engine<FakeHost>,
    pub host: FakeHost,
}

impl Server {
    pub fn new(clock: &FakeClock, seed: u64) -> Self {
        Self { engine: Engine::new(Box::new(clock.clone())), host: FakeHost::new(clock, seed) }
    }

    /// A server that has loaded a snapshot of this one.
    pub fn reloaded(&self, seed: u64) -> Self {
        let mut loaded = Self::new(&self.host.clock, seed);
        (loaded.engine.shared.safety.config, loaded.host.offset) =
            (self.engine.shared.safety.config, self.host.offset);
        for (db, database) in self.host.databases.iter().enumerate() {
            for (name, entry) in database {
                let mut entry = entry.reloaded();
                if let Some(sale) = entry.stored_mut::<Sale>() {
                    loaded.engine.on_arrival(&mut loaded.host, sale, db as Db, name);
                } else if let Some(lock) = entry.stored_mut::<Lock>() {
                    loaded.engine.on_arrival(&mut loaded.host, lock, db as Db, name);
                }
                loaded.host.databases[db].insert(name.clone(), entry);
            }
        }
        loaded.engine.catch_up(&mut loaded.host);
        loaded
    }

    /// Runs a callback, and gives what it replicated, which replicas and the AOF get whole or not at all.
    pub fn callback(&mut self, work: impl FnOnce(&mut Engine<FakeHost>, &mut FakeHost)) -> Vec<Replicated> {
        work(&mut self.engine, &mut self.host);
        self.engine.catch_up(&mut self.host);
        let replicated = mem::take(&mut self.host.outgoing.borrow_mut().replicated);
        if !replicated.is_empty() && !self.host.is_replay {
            assert!(!self.host.is_replica, "a replica wrote");
            assert!(!self.host.is_paused, "something was replicated during a pause");
            self.host.offset += replicated.len() as u64;
        }
        replicated
    }

    pub fn execute(&mut self, client: ClientId, db: Db, command: &[Word]) -> Vec<Replicated> {
        self.callback(|engine, host| {
            (host.client, host.db) = (client, db);
            host.spend_us(DISPATCH_US);
            host.outgoing.borrow_mut().running = command.into();
            let reply = match TABLE.0.get(&*command[0]) {
                Some((Mode::Grow | Mode::GrowOrBlock, _)) if host.is_out_of_memory => {
                    Some(Reply::Error(Error::new("OOM", "maxmemory")))
                }
                Some((_, handler)) => handler(engine, host, &command[1..]),
                None => Some(built_in(engine, host, command).is_some().into()),
            };
            assert_ne!(reply.is_some(), host.blocked.contains_key(&client), "a command must reply or block");
            host.replies.extend(reply.map(|reply| (client, reply)));
        })
    }

    /// Applies what a primary or an AOF sends.
    pub fn replay(&mut self, unit: &[Replicated]) {
        self.host.is_replay = true;
        for Replicated { db, command } in unit {
            self.execute(0, *db, command);
            let reply = self.host.replies.pop().map(|(_, reply)| reply);
            assert!(matches!(reply, Some(Reply::Integer(1))), "a replicated write failed: {reply:?}");
        }
        self.host.offset += unit.len() as u64;
        self.host.is_replay = false;
    }

    pub fn run_timer_if_due(&mut self) -> Vec<Replicated> {
        let now_us = self.host.clock.monotonic_us();
        if self.host.timer_us.take_if(|due_us| *due_us <= now_us).is_none() {
            return Vec::new();
        }
        self.host.is_in_timer = true;
        let replicated = self.callback(Engine::on_timer);
        self.host.is_in_timer = false;
        replicated
    }

    /// One field of `INFO seckill`.
    pub fn info(&self, name: &str) -> u64 {
        let mut found = None;
        self.engine.report(self.host.is_replica, &mut |field, value| {
            found = found.or((field == name).then_some(value))
        });
        found.expect("the field exists")
    }

    /// The entry in a key of database 0, unless it has expired. Looking changes nothing.
    pub fn peek(&self, name: &str) -> Option<&Entry> {
        let is_live =
            |entry: &&Entry| entry.expires_ms.is_none_or(|expires_ms| self.host.clock.now_ms() <= expires_ms);
        self.host.databases[0].get(name.as_bytes()).filter(is_live)
    }
}

/// `None` if it changed nothing. Otherwise it is replicated as it was sent.
fn built_in(engine: &mut Engine<FakeHost>, host: &mut FakeHost, command: &[Word]) -> Option<()> {
    let (db, name) = (host.db as usize, &command[1]);
    let number = |at: usize| command.get(at).and_then(|word| parse_integer(word));
    host.expire_if_due(name);
    let mut put = |db: usize, name: &Word, entry: Entry| {
        let caller_db = mem::replace(&mut host.db, db as Db);
        host.remove(name);
        host.databases[db].insert(name.clone(), entry);
        host.db = caller_db;
    };
    match &*command[0] {
        // The third argument is when it expires.
        b"SET" => put(
            db,
            name,
            Entry { value: Value::Text(command[2].clone()), expires_ms: number(3).map(|ms| ms as u64) },
        ),
        b"MKSTREAM" => put(db, name, Entry::new(Value::Stream(Vec::new()))),
        b"DEL" => drop(host.remove(name)?),
        b"PEXPIREAT" => host.databases[db].get_mut(name)?.expires_ms = Some(number(2)? as u64),
        b"DECR" | b"DECRBY" => {
            let Value::Text(text) = &mut host.databases[db].get_mut(name)?.value else { return None };
            let quantity = match (&*command[0], command.len()) {
                (b"DECR", 2) => 1,
                (b"DECRBY", 3) => number(2)?,
                _ => return None,
            };
            *text = (parse_integer(text)? - quantity).to_string().into();
        }
        b"RENAME" => {
            let entry = host.remove(name)?;
            host.remove(&command[2]);
            host.databases[db].insert(command[2].clone(), entry);
        }
        // To the other database, where the name must be free.
        b"MOVE" => {
            let entry = host.remove(name)?;
            assert!(host.databases[1 - db].insert(name.clone(), entry).is_none());
        }
        b"SWAPDB" => {
            host.databases.swap(0, 1);
            engine.on_keys_replaced(None);
        }
        unknown => panic!("the simulator has no command {}", unknown.escape_ascii()),
    }
    host.replicate(command.to_vec());
    Some(())
}
