//! Keys by database and name, for state that lives outside the keyspace.

use std::collections::BTreeMap;
use std::mem;
use std::rc::Rc;

use super::host::{Db, Host};

#[derive(Clone)]
pub struct KeyId {
    pub db: Db,
    pub name: Rc<[u8]>,
}

impl KeyId {
    pub fn new(db: Db, name: &[u8]) -> Self {
        Self { db, name: name.into() }
    }

    /// Moves a timer to the key's database, and gives the name to open.
    pub fn select<H: Host>(&self, host: &mut H) -> H::Str {
        host.select(self.db);
        H::string(&self.name)
    }
}

pub type ByName<T> = BTreeMap<Rc<[u8]>, T>;

/// Trees, because they never stall to rehash, and hold no memory for what has left.
#[derive(Default)]
pub struct KeyMap<T>(BTreeMap<Db, ByName<T>>);

impl<T> KeyMap<T> {
    pub fn len(&self) -> usize {
        self.0.values().map(ByName::len).sum()
    }

    #[inline]
    pub fn get(&self, db: Db, name: &[u8]) -> Option<&T> {
        self.0.get(&db)?.get(name)
    }

    pub fn get_mut(&mut self, db: Db, name: &[u8]) -> Option<&mut T> {
        self.0.get_mut(&db)?.get_mut(name)
    }

    pub fn get_or_insert(&mut self, key: &KeyId, new: impl FnOnce() -> T) -> &mut T {
        self.0.entry(key.db).or_default().entry(key.name.clone()).or_insert_with(new)
    }

    #[inline]
    pub fn remove(&mut self, db: Db, name: &[u8]) -> Option<T> {
        let names = self.0.get_mut(&db)?;
        let value = names.remove(name);
        if names.is_empty() {
            self.0.remove(&db);
        }
        value
    }

    /// The values in one database, or in all.
    pub fn values_in(&self, db: Option<Db>) -> impl Iterator<Item = &T> {
        let chosen = self.0.iter().filter(move |(other, _)| db.is_none_or(|db| db == **other));
        chosen.flat_map(|(_, names)| names.values())
    }

    /// Takes out one database, or all, without visiting the keys.
    pub fn take(&mut self, db: Option<Db>) -> Vec<ByName<T>> {
        match db {
            Some(db) => self.0.remove(&db).into_iter().collect(),
            None => mem::take(&mut self.0).into_values().collect(),
        }
    }
}
