//! Locks and sales as the server's values.

use std::ffi::CStr;

use super::upkeep::Tracker;
use super::{APPLY, locks, waiters, watchdog};
use crate::model::lock::Lock;
use crate::model::payload::{FORMAT_VERSION, Value};
use crate::model::sale::Sale;
use crate::model::wire::Invalid;
use crate::server::{Db, Native, TypeSlot};

/// A value of the model, and how the runtime keeps up with it.
pub trait Stored: Send + Sized + 'static {
    type Model: Value;
    const TYPE_NAME: &CStr;

    fn type_slot() -> &'static TypeSlot;
    fn wrap(model: Self::Model) -> Self;
    fn model(&self) -> &Self::Model;
    fn model_mut(&mut self) -> &mut Self::Model;
    /// It is new or has changed. `key` tells where it is, for the few times that this matters.
    fn changed<'k>(&mut self, key: impl FnOnce() -> (Db, &'k [u8]));
    fn left(&mut self, db: Db, name: &[u8]);
    fn allocations(&self) -> usize;
}

pub struct StoredLock(pub Lock);

impl Stored for StoredLock {
    type Model = Lock;
    const TYPE_NAME: &CStr = c"seckill-l";

    fn type_slot() -> &'static TypeSlot {
        static SLOT: TypeSlot = TypeSlot::new();
        &SLOT
    }

    fn wrap(lock: Lock) -> Self {
        Self(lock)
    }

    fn model(&self) -> &Lock {
        &self.0
    }

    fn model_mut(&mut self) -> &mut Lock {
        &mut self.0
    }

    fn changed<'k>(&mut self, _: impl FnOnce() -> (Db, &'k [u8])) {
        locks::observe_fence(self.0.fence());
    }

    fn left(&mut self, db: Db, name: &[u8]) {
        watchdog::end(db, name);
        waiters::wake(db, name);
    }

    fn allocations(&self) -> usize {
        self.0.entry_count()
    }
}

pub struct StoredSale {
    /// First, so that it reports the sale gone before the long work of freeing it.
    pub(super) tracker: Tracker,
    pub sale: Sale,
}

impl Stored for StoredSale {
    type Model = Sale;
    const TYPE_NAME: &CStr = c"seckill-s";

    fn type_slot() -> &'static TypeSlot {
        static SLOT: TypeSlot = TypeSlot::new();
        &SLOT
    }

    fn wrap(sale: Sale) -> Self {
        Self { sale, tracker: Tracker::new() }
    }

    fn model(&self) -> &Sale {
        &self.sale
    }

    fn model_mut(&mut self) -> &mut Sale {
        &mut self.sale
    }

    #[inline]
    fn changed<'k>(&mut self, key: impl FnOnce() -> (Db, &'k [u8])) {
        self.tracker.follow(&self.sale, key);
    }

    fn left(&mut self, db: Db, name: &[u8]) {
        self.tracker.lose_sight(db, name);
    }

    fn allocations(&self) -> usize {
        self.sale.free_effort()
    }
}

impl<S: Stored> Native for S {
    const NAME: &CStr = S::TYPE_NAME;
    const FORMAT_VERSION: u8 = FORMAT_VERSION;
    const REBUILD_COMMAND: &CStr = APPLY;

    fn slot() -> &'static TypeSlot {
        S::type_slot()
    }

    fn save(&self, emit: &mut dyn FnMut(&[u8])) {
        self.model().snapshot(emit);
    }

    fn load_first(chunk: &[u8]) -> Result<Self, &'static str> {
        S::Model::load_first(chunk).map(S::wrap).map_err(|Invalid(cause)| cause)
    }

    fn load_next(&mut self, chunk: &[u8]) -> Result<(), &'static str> {
        self.model_mut().load_next(chunk).map_err(|Invalid(cause)| cause)
    }

    fn copy(&self) -> Self {
        S::wrap(self.model().clone())
    }

    fn digest(&self, emit: &mut dyn FnMut(&[u8])) {
        self.model().fingerprint(emit);
    }

    fn heap_bytes(&self) -> usize {
        self.model().heap_bytes()
    }

    fn free_effort(&self) -> usize {
        self.allocations()
    }

    fn arrive(&mut self, db: Db, name: &[u8]) {
        self.changed(|| (db, name));
    }

    fn leave(&mut self, db: Db, name: &[u8]) {
        self.left(db, name);
    }
}
