//! Keys in memory, and the replication stream that changing them writes.

use std::any::Any;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CStr;
use std::rc::Rc;

use crate::codec::payload::{digest, reloaded};
use crate::engine::host::{Db, EntryId, EventClass, Key, KeyKind};
use crate::engine::stored::{APPLY, Departure, ModuleType, Stored};
use crate::model::lock::Lock;
use crate::model::sale::Sale;

pub type Word = Vec<u8>;
pub type Command = Vec<Word>;
pub type Database = BTreeMap<Word, Entry>;

pub enum Value {
    Text(Word),
    /// Each entry is its fields and values.
    Stream(Vec<Command>),
    Module(Box<dyn Any>),
}

pub struct Entry {
    pub value: Value,
    pub expires_ms: Option<u64>,
}

impl Entry {
    pub fn new(value: Value) -> Self {
        Self { value, expires_ms: None }
    }

    pub fn stored<T: ModuleType>(&self) -> Option<&Stored<T>> {
        if let Value::Module(value) = &self.value { value.downcast_ref() } else { None }
    }

    pub fn stored_mut<T: ModuleType>(&mut self) -> Option<&mut Stored<T>> {
        if let Value::Module(value) = &mut self.value { value.downcast_mut() } else { None }
    }

    pub fn depart(&mut self, db: Db, name: &[u8]) -> Option<Departure> {
        match self.stored_mut::<Sale>() {
            Some(sale) => sale.depart(db, name),
            None => self.stored_mut::<Lock>()?.depart(db, name),
        }
    }

    /// What saving it and loading it again gives.
    pub fn reloaded(&self) -> Self {
        fn reload<T: ModuleType>(entry: &Entry) -> Option<Value> {
            Some(Value::Module(Box::new(Stored::new(reloaded(&entry.stored::<T>()?.value)))))
        }
        let value = match &self.value {
            Value::Text(text) => Value::Text(text.clone()),
            Value::Stream(entries) => Value::Stream(entries.clone()),
            Value::Module(_) => reload::<Sale>(self).or_else(|| reload::<Lock>(self)).expect("a known type"),
        };
        Self { value, expires_ms: self.expires_ms }
    }

    fn digest(&self) -> Option<BTreeSet<Word>> {
        let of_sale = self.stored::<Sale>().map(|sale| digest(&sale.value));
        of_sale.or_else(|| self.stored::<Lock>().map(|lock| digest(&lock.value)))
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.expires_ms == other.expires_ms
            && match (&self.value, &other.value) {
                (Value::Text(text), Value::Text(other)) => text == other,
                (Value::Stream(entries), Value::Stream(other)) => entries == other,
                (Value::Module(_), Value::Module(_)) => self.digest() == other.digest(),
                _ => false,
            }
    }
}

#[derive(Clone)]
pub struct Replicated {
    pub db: Db,
    pub command: Command,
}

/// What the running callback has replicated, and the command that it is running.
#[derive(Default)]
pub struct Outgoing {
    pub replicated: Vec<Replicated>,
    pub running: Rc<[Word]>,
}

/// It has taken its entry out of the database until it is closed.
pub struct OpenKey {
    pub db: Db,
    pub name: Word,
    pub entry: Option<Entry>,
    pub outgoing: Rc<RefCell<Outgoing>>,
    pub running: Rc<[Word]>,
    pub is_changed: bool,
    pub is_announced: bool,
}

impl OpenKey {
    fn send(&self, command: Command) {
        self.outgoing.borrow_mut().replicated.push(Replicated { db: self.db, command });
    }

    fn entry_mut(&mut self) -> &mut Entry {
        self.is_changed = true;
        self.entry.as_mut().expect("a key that is changed exists")
    }
}

impl Key for OpenKey {
    type Str = Word;

    fn kind(&self) -> KeyKind {
        match self.entry.as_ref().map(|entry| &entry.value) {
            None => KeyKind::Missing,
            Some(Value::Text(_)) => KeyKind::String,
            Some(Value::Stream(_)) => KeyKind::Stream,
            Some(Value::Module(_)) => KeyKind::Other,
        }
    }

    fn value<T: ModuleType>(&self) -> Option<&Stored<T>> {
        self.entry.as_ref()?.stored()
    }

    fn value_mut<T: ModuleType>(&mut self) -> Option<&mut Stored<T>> {
        self.entry.as_mut()?.stored_mut()
    }

    fn set_value<T: ModuleType>(&mut self, value: Stored<T>) {
        (self.entry, self.is_changed) = (Some(Entry::new(Value::Module(Box::new(value)))), true);
    }

    fn delete(&mut self) {
        (self.entry, self.is_changed) = (None, true);
    }

    fn string(&self) -> Option<&[u8]> {
        if let Value::Text(text) = &self.entry.as_ref()?.value { Some(text) } else { None }
    }

    fn overwrite_string(&mut self, bytes: &[u8]) {
        self.entry_mut().value = Value::Text(bytes.into());
    }

    fn expires_ms(&self) -> Option<u64> {
        self.entry.as_ref()?.expires_ms
    }

    fn set_expires_ms(&mut self, expires_ms: u64) {
        self.entry_mut().expires_ms = Some(expires_ms);
    }

    /// An entry's id is its place in the stream.
    fn append_entry(&mut self, id: Option<EntryId>, entry: &[&Word]) -> Option<EntryId> {
        let Value::Stream(entries) = &mut self.entry_mut().value else { panic!("the key is no stream") };
        entries.push(entry.iter().map(|&word| word.clone()).collect());
        let next = EntryId { ms: entries.len() as u64 / 3, sequence: entries.len() as u64 % 3 };
        assert!(id.is_none_or(|id| id == next), "a replica's entry has another id");
        Some(next)
    }

    fn replicate(&self, command: &CStr, argument: Option<&[u8]>) {
        self.send([command.to_bytes(), &self.name].into_iter().chain(argument).map(Word::from).collect());
    }

    fn replicate_payload(&self, payload: &[u8]) {
        self.replicate(APPLY, Some(payload));
    }

    fn arguments(&self) -> &[Word] {
        self.running.get(1..).unwrap_or_default()
    }

    fn replicate_arguments(&self, name: Option<&Word>) {
        let mut command = self.running.to_vec();
        name.inspect(|name| command[0].clone_from(name));
        self.send(command);
    }

    fn announce(&mut self, _: EventClass, _: &'static CStr) {
        self.is_announced = true;
    }
}
