//! Walking a database's keys a few at a time.

use std::ffi::c_void;
use std::mem::ManuallyDrop;

use redis_module::raw;

use super::{Ctx, Key, Str, contain};

pub struct KeyScan(*mut raw::RedisModuleScanCursor);

type Visitor<'a> = &'a mut dyn FnMut(&Str, &Key);

impl KeyScan {
    pub fn new() -> Self {
        // SAFETY: it takes no arguments.
        Self(unsafe { api!(RedisModule_ScanCursorCreate)() })
    }

    /// Shows `visit` a few keys of the selected database, which it must not change. False at the end.
    pub fn step(&mut self, ctx: &Ctx, mut visit: Visitor) -> bool {
        // SAFETY: the cursor is live, and the server uses the pointer to `visit` only within this call.
        unsafe { api!(RedisModule_Scan)(ctx.raw(), self.0, Some(on_key), (&raw mut visit).cast()) != 0 }
    }
}

unsafe extern "C" fn on_key(
    ctx: *mut raw::RedisModuleCtx,
    name: *mut raw::RedisModuleString,
    key: *mut raw::RedisModuleKey,
    visit: *mut c_void,
) {
    // SAFETY: `visit` is the pointer from `step`. The server closes the key itself.
    contain(|| unsafe {
        (*visit.cast::<Visitor>())(&Str(name), &ManuallyDrop::new(Key::new(&Ctx::new(ctx), key)))
    });
}

impl Drop for KeyScan {
    fn drop(&mut self) {
        // SAFETY: the cursor is live, and is not used again.
        unsafe { api!(RedisModule_ScanCursorDestroy)(self.0) }
    }
}
