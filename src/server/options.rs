//! How the server treats the module.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicI32, Ordering};

use redis_module::raw::ModuleOptions;

use super::{Ctx, OK};

/// Valkey's `HANDLE_ATOMIC_SLOT_MIGRATION`, without which it refuses `CLUSTER MIGRATESLOTS`.
const VALKEY_SLOT_MIGRATION: c_int = 1 << 5;

static USUAL: AtomicI32 = AtomicI32::new(0);

pub(super) fn prepare(ctx: &Ctx) {
    // Without these, a short RESTORE payload crashes the server, and a refusal breaks WATCH.
    let options = ModuleOptions::HANDLE_IO_ERRORS
        | ModuleOptions::NO_IMPLICIT_SIGNAL_MODIFIED
        | ModuleOptions::HANDLE_REPL_ASYNC_LOAD;
    let mut function: *mut c_void = ptr::null_mut();
    // SAFETY: `GetApi` writes one pointer.
    let is_valkey =
        unsafe { api!(RedisModule_GetApi)(c"ValkeyModule_Alloc".as_ptr(), (&raw mut function).cast()) == OK };
    USUAL.store(options.bits() | if is_valkey { VALKEY_SLOT_MIGRATION } else { 0 }, Ordering::Relaxed);
    set(ctx, 0);
}

/// Runs `close` with the server signalling a key as modified when it is closed. On Redis 8 that saves
/// the second look-up that `SignalModifiedKey` makes.
#[inline]
pub(super) fn with_implicit_signal(ctx: &Ctx, close: impl FnOnce()) {
    set(ctx, ModuleOptions::NO_IMPLICIT_SIGNAL_MODIFIED.bits());
    close();
    set(ctx, 0);
}

#[inline]
fn set(ctx: &Ctx, without: c_int) {
    // SAFETY: the context is live.
    unsafe { api!(RedisModule_SetModuleOptions)(ctx.raw(), USUAL.load(Ordering::Relaxed) & !without) };
}
