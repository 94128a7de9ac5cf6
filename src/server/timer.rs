//! The module's one timer, which calls `Hooks::on_timer`.

use std::ffi::c_void;
use std::ptr;

use redis_module::raw;

use super::{Ctx, Global, contain, hooks};

struct Timer {
    /// A context that lives for good, since type callbacks have none.
    ctx: *mut raw::RedisModuleCtx,
    id: Option<raw::RedisModuleTimerID>,
    /// Redis 7.0 picks how long to sleep before it runs the commands of clients that it has unblocked.
    needs_waking: bool,
}

static TIMER: Global<Timer> = Global::new(Timer { ctx: ptr::null_mut(), id: None, needs_waking: false });

pub(super) fn prepare(ctx: &Ctx) {
    // SAFETY: the context is live. The new one is never freed, as a module with types is never unloaded.
    let detached = unsafe { api!(RedisModule_GetDetachedThreadSafeContext)(ctx.raw()) };
    TIMER.with(|timer| {
        *timer = Timer { ctx: detached, id: None, needs_waking: ctx.server_version() < (7, 2) }
    });
}

/// Replaces the timer, or with `None` stops it.
pub fn set(delay_ms: Option<u64>) {
    // SAFETY: `prepare` has run, and a timer whose id is kept has not fired. Neither call runs a callback.
    TIMER.with(|timer| unsafe {
        if let Some(id) = timer.id.take() {
            api!(RedisModule_StopTimer)(timer.ctx, id, ptr::null_mut());
        }
        timer.id = delay_ms
            .map(|ms| api!(RedisModule_CreateTimer)(timer.ctx, ms as i64, Some(fire), ptr::null_mut()));
        if timer.needs_waking && delay_ms == Some(0) {
            api!(RedisModule_EventLoopAddOneShot)(Some(do_nothing), ptr::null_mut());
        }
    });
}

extern "C" fn do_nothing(_: *mut c_void) {}

unsafe extern "C" fn fire(ctx: *mut raw::RedisModuleCtx, _: *mut c_void) {
    contain(|| {
        TIMER.with(|timer| timer.id = None);
        // SAFETY: the context is the server's, for the length of this call.
        (hooks::get().on_timer)(&unsafe { Ctx::new(ctx) });
    });
}
