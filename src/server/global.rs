//! State that lives outside the keyspace.

use std::cell::RefCell;

/// For callbacks that run under the server's global lock, which is all of them but a value's `Drop`.
pub struct Global<T>(RefCell<T>);

// SAFETY: the module starts no threads, and the server's lock lets one callback run at a time.
unsafe impl<T> Sync for Global<T> {}

impl<T> Global<T> {
    pub const fn new(value: T) -> Self {
        Self(RefCell::new(value))
    }

    /// Opening, deleting or unblocking calls back into the module, so `work` must do none of those.
    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        work(&mut self.0.borrow_mut())
    }
}
