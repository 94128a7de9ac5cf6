//! What the engine needs from a server. Redis is one host, and the simulator is another.
//!
//! Whatever can make a server free a value takes `&mut self`, and keys are open only within a closure
//! to which the host is not lent. So no key can be used after its value has been freed.

use std::ffi::CStr;

use super::reply::{Error, Reply};
use super::stored::{Departure, ModuleType, Stored};

pub type ClientId = u64;
pub type Db = i32;

pub trait Clock {
    /// The wall clock, by which keys expire. It can step either way.
    fn now_us(&self) -> u64;
    /// For lengths of time. It never steps.
    fn monotonic_us(&self) -> u64;

    fn now_ms(&self) -> u64 {
        self.now_us() / 1000
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyKind {
    Missing,
    String,
    Stream,
    Other,
}

/// The letter of `notify-keyspace-events` that an event needs.
#[derive(Clone, Copy, Debug)]
pub enum EventClass {
    Generic,
    String,
    Stream,
    Module,
}

#[derive(Clone, Copy, Debug)]
pub enum Access {
    Read,
    Write,
}

/// How far a primary has written to its replicas.
pub struct Replication {
    pub offset: u64,
    /// The address of each replica that is online and could be promoted, and how far it says that it has read.
    pub online: Vec<(String, u64)>,
}

/// The primaries of a cluster that have slots, this one included.
#[derive(Clone, Copy)]
pub struct ClusterPeers {
    pub primaries: u64,
    pub in_touch: u64,
    /// `cluster-node-timeout`.
    pub timeout_ms: u64,
}

/// When a write reaches the AOF.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AofMode {
    #[default]
    Off,
    /// It is on the disk before its reply leaves.
    Synced,
    /// It is in the file before its reply leaves, unless an fsync is running.
    MayBePutOff,
    /// I/O threads may send its reply first.
    AfterReplies,
}

/// The id of a stream entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct EntryId {
    pub ms: u64,
    pub sequence: u64,
}

/// An open key. Changing it tells nobody: the caller replicates and announces.
pub trait Key {
    type Str;

    fn kind(&self) -> KeyKind;
    fn value<T: ModuleType>(&self) -> Option<&Stored<T>>;
    fn value_mut<T: ModuleType>(&mut self) -> Option<&mut Stored<T>>;
    /// Replaces whatever the key held, and its expiry. That gives no `Departure`.
    fn set_value<T: ModuleType>(&mut self, value: Stored<T>);
    /// Gives no `Departure`.
    fn delete(&mut self);
    fn string(&self) -> Option<&[u8]>;
    /// The string's expiry stays.
    fn overwrite_string(&mut self, bytes: &[u8]);
    /// The key is gone once the clock has passed this.
    fn expires_ms(&self) -> Option<u64>;
    fn set_expires_ms(&mut self, expires_ms: u64);
    /// Appends alternating fields and values to a stream, under `id` or else the next id, and gives the id.
    /// `None` if the stream already has that id or a later one.
    fn append_entry(&mut self, id: Option<EntryId>, entry: &[&Self::Str]) -> Option<EntryId>;

    /// Sends `command key [argument]` to replicas and the AOF.
    fn replicate(&self, command: &CStr, argument: Option<&[u8]>);
    /// Sends `APPLY key payload`.
    fn replicate_payload(&self, payload: &[u8]);
    /// The running command's arguments after its name. None outside a command.
    fn arguments(&self) -> &[Self::Str];
    /// Sends all of those, under `name` if one is given. That is much cheaper.
    fn replicate_arguments(&self, name: Option<&Self::Str>);
    /// Once the key is closed, breaks `WATCH`es on it and sends this keyspace event.
    fn announce(&mut self, class: EventClass, event: &'static CStr);
}

pub trait Host: Sized {
    type Str: AsRef<[u8]>;
    type Key: Key<Str = Self::Str>;
    type Cursor: Default;

    fn string(bytes: &[u8]) -> Self::Str;
    /// From the operating system's generator.
    fn secret_seed(&self) -> Result<[u8; 32], Error>;
    /// A random token that nobody else has.
    fn new_token(&self) -> [u8; 36];
    /// Logs damaged data, or a bug.
    fn warn(&self, text: &str);
    /// Logs a change in whether the server can sell safely.
    fn log(&self, text: &str);

    // Keys.

    fn db(&self) -> Db;
    /// False if there is no such database. For timers only: in a command it would move the caller.
    fn select(&mut self, db: Db) -> bool;
    /// Opens keys, which must all differ, for writing.
    fn open<R>(&mut self, names: &[Self::Str], work: impl FnOnce(&mut [Self::Key]) -> R) -> R;
    /// Opens a key as a read-only command does, which counts a miss.
    fn read<R>(&mut self, name: &Self::Str, look: impl FnOnce(&Self::Key) -> R) -> R;
    /// When a key expires. Unlike opening it, this never deletes one whose time is up: a primary or a slot's
    /// owner may have renewed it in a write that has yet to arrive.
    fn expiry_of(&mut self, name: &Self::Str) -> Option<u64>;
    /// Shows `visit` a few keys of the database, with their names. False at the end.
    fn scan(&mut self, cursor: &mut Self::Cursor, visit: &mut dyn FnMut(&[u8], &mut Self::Key)) -> bool;
    /// Makes an empty stream, and replicates that.
    fn create_stream(&mut self, name: &Self::Str) -> Result<(), Error>;
    /// The next value that has left its key since the engine last asked.
    fn take_departure(&mut self) -> Option<Departure>;

    #[inline(always)]
    fn open_one<R>(&mut self, name: &Self::Str, work: impl FnOnce(&mut Self::Key) -> R) -> R {
        self.open(std::slice::from_ref(name), |keys| work(&mut keys[0]))
    }

    // The caller.

    fn client_id(&self) -> ClientId;
    fn is_in_script(&self) -> bool;
    /// In `MULTI` or in a script.
    fn is_in_transaction(&self) -> bool;
    /// Closes the caller's connection once it has its reply.
    fn disconnect_caller(&mut self);
    /// Whether the caller is the primary, a slot import or the AOF.
    fn is_replay(&self) -> bool;
    /// Whether the caller's right to the running command reaches a key that the command did not declare.
    fn may_access(&self, name: &Self::Str, access: Access) -> bool;

    // Blocked clients.

    /// False in `MULTI`, in a script and on a replica.
    fn can_block(&self) -> bool;
    /// Blocks the caller until `unblock`, or until the engine hears that it has left. With a key, it is
    /// also redirected when that key's slot moves.
    fn block(&mut self, key: Option<&[u8]>);
    /// Only from the timer.
    fn unblock(&mut self, client: ClientId, reply: Reply);
    /// Whether the server has decided to close a blocked client's connection, and has not said so yet.
    fn is_closing(&mut self, client: ClientId) -> bool;
    /// Whether a blocked client could still send this command.
    fn may_run(&self, client: ClientId, command: &[&[u8]]) -> bool;

    // The server.

    /// Replaces the one timer, or with `None` stops it. With 0 it fires before the server next sleeps.
    fn set_timer(&mut self, delay_ms: Option<u64>);
    /// Has `on_wake` called in every turn of the event loop, at least until the next cron.
    fn report_wakes(&mut self);
    /// Whether a write of the module's own may run now: not on a replica, while loading or in a pause.
    fn may_write_unasked(&self) -> bool;
    /// The error that a client's write to this key would get, for want of replicas, a disk or the slot.
    fn check_write(&mut self, name: &Self::Str) -> Result<(), Error>;
    fn is_out_of_memory(&self) -> bool;

    // Persistence.

    fn aof_mode(&self) -> AofMode;
    /// Whether an fsync is running. Only for the first write of a turn.
    fn is_aof_syncing(&mut self) -> bool;
    /// Whether the file has every write so far. It is slow.
    fn is_aof_written(&mut self) -> bool;
    /// Whether the last attempt to write it has failed. It is slow.
    fn has_aof_failed(&mut self) -> bool;
    /// The number of the AOF's last part and its size. The pair only rises.
    fn aof_position(&mut self) -> [u64; 2];

    // Replication.

    fn is_replica(&self) -> bool;
    fn replication(&mut self) -> Replication;
    /// How many Sentinels have sent a command in about the last two seconds.
    fn sentinels_in_touch(&mut self) -> u64;
    /// Whether to refuse replicas' requests to copy this server, and Sentinels' `PING`s.
    fn refuse_peers(&mut self, copies: bool, pings: bool);
    /// Sends `command key argument` to replicas, and not to the AOF.
    fn replicate_to_replicas(&self, command: &CStr, name: &Self::Str, argument: &[u8]);
    /// On a replica, tells the primary how far it has read.
    fn acknowledge_to_primary(&mut self);

    // The cluster.

    fn is_cluster(&self) -> bool;
    /// `None` outside a cluster.
    fn cluster_peers(&mut self) -> Option<ClusterPeers>;
    fn are_in_one_slot(&self, first: &[u8], second: &[u8]) -> bool;
    /// False if a command on these keys would be redirected, or told to try again.
    fn serves(&mut self, names: &[&Self::Str]) -> bool;
    /// Whether the key's slot is arriving here key by key. A key that is here is then this node's own,
    /// which is not so in an atomic slot migration.
    fn is_importing(&mut self, name: &[u8]) -> bool;
}
