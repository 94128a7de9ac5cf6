//! A panic that reached C would abort the server, so every callback runs inside `contain`.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};

use super::log::warn;

static CONTAINED: AtomicU64 = AtomicU64::new(0);

/// `None` if `work` panicked.
#[inline]
pub fn contain<T>(work: impl FnOnce() -> T) -> Option<T> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(work)).ok();
    if outcome.is_none() {
        CONTAINED.fetch_add(1, Ordering::Relaxed);
    }
    outcome
}

pub fn contained_panics() -> u64 {
    CONTAINED.load(Ordering::Relaxed)
}

pub fn log_panics() {
    panic::set_hook(Box::new(|panic| {
        warn(&format!("Contained a panic, which is a bug in the module: {panic}"))
    }));
}
