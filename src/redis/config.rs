//! The module's settings, for `CONFIG`, redis.conf and `MODULE LOADEX`.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use redis_module::raw;

use super::context::{Ctx, ERR, OK};
use super::guard::contain;
use super::module::Module;
use crate::codec::limits::MAX_DURATION_MS;
use crate::engine::Config;

struct Setting {
    name: &'static CStr,
    min: i64,
    max: i64,
    field: fn(&mut Config) -> &mut u64,
}

static SETTINGS: [Setting; 2] = [
    Setting {
        name: c"wait-replicas",
        min: 0,
        max: i32::MAX as i64,
        field: |config| &mut config.wait_replicas,
    },
    Setting {
        name: c"wait-timeout",
        min: 1,
        max: MAX_DURATION_MS as i64,
        field: |config| &mut config.wait_timeout_ms,
    },
];

pub fn register(ctx: &Ctx) -> Result<(), String> {
    // SAFETY: the context is live, and each callback gets its own setting, which is static.
    let is_loaded = unsafe {
        SETTINGS.iter().all(|setting| {
            let default = *(setting.field)(&mut Config::default()) as i64;
            let (register, Setting { name, min, max, .. }) =
                (api!(RedisModule_RegisterNumericConfig), setting);
            let data = ptr::from_ref(setting).cast_mut().cast();
            register(ctx.raw(), name.as_ptr(), default, 0, *min, *max, Some(get), Some(set), None, data) == OK
        }) && api!(RedisModule_LoadConfigs)(ctx.raw()) == OK
    };
    if is_loaded { Ok(()) } else { Err("the server refused one of its settings".into()) }
}

/// # Safety
/// `setting` is one of `SETTINGS`.
unsafe fn with_field<R>(setting: *mut c_void, work: impl FnOnce(&mut u64) -> R) -> Option<R> {
    // SAFETY: by the caller's promise.
    let field = unsafe { (*setting.cast::<Setting>()).field };
    contain(|| work(field(&mut Module::get().engine.borrow_mut().config)))
}

unsafe extern "C" fn get(_: *const c_char, setting: *mut c_void) -> i64 {
    // SAFETY: the server passes what was registered.
    unsafe { with_field(setting, |field| *field as i64) }.unwrap_or(0)
}

unsafe extern "C" fn set(
    _: *const c_char,
    value: i64,
    setting: *mut c_void,
    _: *mut *mut raw::RedisModuleString,
) -> c_int {
    // SAFETY: the server passes what was registered, and has checked the value's range.
    unsafe { with_field(setting, |field| *field = value as u64) }.map_or(ERR, |()| OK)
}
