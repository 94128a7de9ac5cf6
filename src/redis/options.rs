//! How the server treats the module.

use std::ffi::{c_int, c_void};
use std::ptr;

use redis_module::raw::ModuleOptions;

use super::context::{Ctx, OK};

/// Valkey's `HANDLE_ATOMIC_SLOT_MIGRATION`, without which it refuses `CLUSTER MIGRATESLOTS`.
const VALKEY_SLOT_MIGRATION: c_int = 1 << 5;

#[derive(Clone, Copy)]
pub struct Options(c_int);

impl Options {
    pub fn set(ctx: &Ctx) -> Self {
        // Without these, a short RESTORE payload crashes the server, and a refusal breaks WATCH.
        let options = ModuleOptions::HANDLE_IO_ERRORS
            | ModuleOptions::NO_IMPLICIT_SIGNAL_MODIFIED
            | ModuleOptions::HANDLE_REPL_ASYNC_LOAD;
        let mut function: *mut c_void = ptr::null_mut();
        // SAFETY: `GetApi` writes one pointer.
        let is_valkey = unsafe {
            api!(RedisModule_GetApi)(c"ValkeyModule_Alloc".as_ptr(), (&raw mut function).cast()) == OK
        };
        let options = Self(options.bits() | if is_valkey { VALKEY_SLOT_MIGRATION } else { 0 });
        options.apply(ctx);
        options
    }

    /// Runs `close` with the server signalling a key as modified when it is closed. On Redis 8 that saves
    /// the second look-up that `SignalModifiedKey` makes. It relies on the server reading the module's
    /// options at each close; if one did not, no write would break a `WATCH`, and the tests would fail.
    #[inline]
    pub fn with_implicit_signal(self, ctx: &Ctx, close: impl FnOnce()) {
        Self(self.0 & !ModuleOptions::NO_IMPLICIT_SIGNAL_MODIFIED.bits()).apply(ctx);
        close();
        self.apply(ctx);
    }

    #[inline]
    fn apply(self, ctx: &Ctx) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_SetModuleOptions)(ctx.raw(), self.0) };
    }
}
