//! Locks and sales as a server's values.

use std::ffi::CStr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::codec::limits::NEVER;
use crate::codec::payload::Persistent;
use crate::model::lock::Lock;
use crate::model::sale::Sale;

/// The timer sends events as they become safe. It finds them this much later in a sale that was renamed,
/// loaded or inherited from another primary.
const STRAY_EVENTS_MS: u64 = 100;

/// The command that carries payloads to replicas and the AOF.
pub const APPLY: &CStr = c"seckill.apply";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind {
    Lock,
    Sale,
}

/// A value of the model that can be in a key.
pub trait ModuleType: Persistent + Send {
    const KIND: TypeKind;
    /// Exactly nine characters.
    const NAME: &CStr;

    /// When it next needs background work.
    fn due_ms(&self, now_ms: u64) -> u64;
    /// How many events wait for a stream, and the name of that stream.
    fn unsent_events(&self) -> (u64, &[u8]);
    fn highest_fence(&self) -> u64;
    /// Above 64, `UNLINK` drops the value on another thread.
    fn free_effort(&self) -> usize;
    /// Whether a copy under another name would differ from it.
    fn depends_on_name(&self) -> bool;
    /// Drops what only the original may have.
    fn become_copy(&mut self);
}

impl ModuleType for Lock {
    const KIND: TypeKind = TypeKind::Lock;
    const NAME: &CStr = c"seckill-l";

    #[inline]
    fn due_ms(&self, _: u64) -> u64 {
        self.next_due_ms()
    }

    fn unsent_events(&self) -> (u64, &[u8]) {
        (0, &[])
    }

    fn highest_fence(&self) -> u64 {
        Lock::highest_fence(self)
    }

    fn free_effort(&self) -> usize {
        Lock::free_effort(self)
    }

    fn depends_on_name(&self) -> bool {
        false
    }

    fn become_copy(&mut self) {}
}

impl ModuleType for Sale {
    const KIND: TypeKind = TypeKind::Sale;
    const NAME: &CStr = c"seckill-s";

    #[inline]
    fn due_ms(&self, now_ms: u64) -> u64 {
        let due_ms = self.next_due_ms(now_ms);
        if self.waiting_events() == self.backlog_len() {
            due_ms
        } else {
            due_ms.min(now_ms + STRAY_EVENTS_MS)
        }
    }

    #[inline]
    fn unsent_events(&self) -> (u64, &[u8]) {
        match self.backlog_len() {
            0 => (0, &[]),
            count => (count, &self.settings().stream),
        }
    }

    fn highest_fence(&self) -> u64 {
        0
    }

    fn free_effort(&self) -> usize {
        Sale::free_effort(self)
    }

    fn depends_on_name(&self) -> bool {
        self.settings().has_stream() || self.waiting_events() != 0
    }

    fn become_copy(&mut self) {
        self.drop_stream();
    }
}

pub struct Stored<T> {
    /// First, so that it reports the value gone before the long work of freeing it.
    pub(super) tracker: Tracker,
    pub value: T,
}

/// A lock or a sale has been deleted, overwritten, renamed or moved.
pub struct Departure {
    pub(super) kind: TypeKind,
    pub(super) db: i32,
    pub(super) name: Box<[u8]>,
    pub(super) serial: Option<u64>,
}

impl<T: ModuleType> Stored<T> {
    #[inline]
    pub fn new(value: T) -> Self {
        Self { tracker: Tracker { serial: 0, task_ms: NEVER, counted_backlog: 0, reports: None }, value }
    }

    /// With about what the engine spends on knowing where it is and when it is due.
    pub fn memory_bytes(&self) -> usize {
        const TRACKING_BYTES: usize = 160;
        size_of::<Self>() + self.value.heap_bytes() + self.tracker.serial().map_or(0, |_| TRACKING_BYTES)
    }

    /// The value is leaving this key. The host must hand the result to the engine.
    pub fn depart(&mut self, db: i32, name: &[u8]) -> Option<Departure> {
        // So that the next write says where it has gone.
        self.tracker.task_ms = NEVER;
        let serial = self.tracker.serial();
        (T::KIND == TypeKind::Lock || serial.is_some()).then(|| Departure {
            kind: T::KIND,
            db,
            name: name.into(),
            serial,
        })
    }
}

/// The part of a stored value by which the engine keeps track of it.
pub(super) struct Tracker {
    /// 0 while the engine has no work for it.
    pub serial: u64,
    /// When its next task is, as far as it knows. Comparing with this is all that most writes do.
    pub task_ms: u64,
    pub counted_backlog: u64,
    pub reports: Option<Arc<Reports>>,
}

impl Tracker {
    pub fn serial(&self) -> Option<u64> {
        (self.serial != 0).then_some(self.serial)
    }
}

impl Drop for Tracker {
    #[inline]
    fn drop(&mut self) {
        if let Some(reports) = &self.reports {
            reports.backlog.fetch_sub(self.counted_backlog, Ordering::Relaxed);
            reports.freed().extend(self.serial());
        }
    }
}

/// What values tell the engine as they are freed, which may be on another thread.
#[derive(Default)]
pub(super) struct Reports {
    /// Events that wait in all sales together.
    pub backlog: AtomicU64,
    freed: Mutex<Vec<u64>>,
}

impl Reports {
    /// The serial numbers of values that are gone.
    pub fn freed(&self) -> MutexGuard<'_, Vec<u64>> {
        self.freed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
