//! The module's section of `INFO`. The server puts the module's name before each field.

use redis_module::raw;

use super::OK;
use super::context::printable;

pub struct Info(*mut raw::RedisModuleInfoCtx);

impl Info {
    /// `None` if the section was not asked for.
    ///
    /// # Safety
    /// `ctx` stays live for as long as the result does.
    pub(super) unsafe fn open(ctx: *mut raw::RedisModuleInfoCtx) -> Option<Self> {
        // SAFETY: by the caller's promise. An empty name stands for the module's own.
        (unsafe { api!(RedisModule_InfoAddSection)(ctx, c"".as_ptr()) } == OK).then_some(Self(ctx))
    }

    pub fn field(&self, name: &str, value: u64) {
        let name = printable(name);
        // SAFETY: the context is live, and the server copies the name.
        unsafe { api!(RedisModule_InfoAddFieldULongLong)(self.0, name.as_ptr(), value) };
    }
}
