//! The module's settings, for `CONFIG`, redis.conf and `MODULE LOADEX`.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use redis_module::raw;

use super::context::{Ctx, ERR, OK};
use super::guard::contain;
use super::module::Module;
use super::string::{Str, bytes_of};
use crate::codec::limits::MAX_DURATION_MS;
use crate::engine::safety::{Config, WaitReplicas};
use crate::model::counter::parse_integer;

/// A length of time.
struct Setting {
    name: &'static CStr,
    min: i64,
    field: fn(&mut Config) -> &mut u64,
}

static SETTINGS: [Setting; 2] = [
    Setting { name: c"wait-timeout", min: 1, field: |config| &mut config.wait_timeout_ms },
    Setting { name: c"replica-grace", min: 0, field: |config| &mut config.replica_grace_ms },
];

/// The words of `after-loss`, by whether it stops.
const AFTER_LOSS: [&CStr; 2] = [c"continue", c"stop"];

pub fn register(ctx: &Ctx) -> Result<(), String> {
    let (ctx, mut defaults, no_data) = (ctx.raw(), Config::default(), ptr::null_mut());
    // SAFETY: the context is live, the server copies the texts, and each callback for a length of time gets
    // its own setting, which is static.
    let is_loaded = unsafe {
        SETTINGS.iter().all(|setting| {
            let (register, Setting { name, min, field }) = (api!(RedisModule_RegisterNumericConfig), setting);
            let (default, max) = (*field(&mut defaults) as i64, MAX_DURATION_MS as i64);
            let data = ptr::from_ref(setting).cast_mut().cast();
            register(ctx, name.as_ptr(), default, 0, *min, max, Some(get_time), Some(set_time), None, data)
                == OK
        }) && {
            let (register, name) = (api!(RedisModule_RegisterStringConfig), c"wait-replicas".as_ptr());
            register(ctx, name, c"auto".as_ptr(), 0, Some(get_replicas), Some(set_replicas), None, no_data)
                == OK
        } && {
            let (register, name) = (api!(RedisModule_RegisterEnumConfig), c"after-loss".as_ptr());
            let (mut words, numbers) = (AFTER_LOSS.map(CStr::as_ptr), [0, 1]);
            let (words, numbers, default) =
                (words.as_mut_ptr(), numbers.as_ptr(), defaults.stops_after_loss.into());
            register(
                ctx,
                name,
                default,
                0,
                words,
                numbers,
                2,
                Some(get_after_loss),
                Some(set_after_loss),
                None,
                no_data,
            ) == OK
        } && api!(RedisModule_LoadConfigs)(ctx) == OK
    };
    if is_loaded { Ok(()) } else { Err("the server refused one of its settings".into()) }
}

fn with_config<R>(work: impl FnOnce(&mut Config) -> R) -> Option<R> {
    contain(|| work(&mut Module::get().engine.borrow_mut().shared.safety.config))
}

unsafe extern "C" fn get_time(_: *const c_char, setting: *mut c_void) -> i64 {
    // SAFETY: the server passes what was registered.
    let field = unsafe { (*setting.cast::<Setting>()).field };
    with_config(|config| *field(config) as i64).unwrap_or(0)
}

unsafe extern "C" fn set_time(
    _: *const c_char,
    value: i64,
    setting: *mut c_void,
    _: *mut *mut raw::RedisModuleString,
) -> c_int {
    // SAFETY: the server passes what was registered, and has checked the value's range.
    let field = unsafe { (*setting.cast::<Setting>()).field };
    with_config(|config| *field(config) = value as u64).map_or(ERR, |()| OK)
}

extern "C" fn get_after_loss(_: *const c_char, _: *mut c_void) -> c_int {
    with_config(|config| config.stops_after_loss).unwrap_or(true).into()
}

extern "C" fn set_after_loss(
    _: *const c_char,
    value: c_int,
    _: *mut c_void,
    _: *mut *mut raw::RedisModuleString,
) -> c_int {
    with_config(|config| config.stops_after_loss = value != 0).map_or(ERR, |()| OK)
}

extern "C" fn get_replicas(_: *const c_char, _: *mut c_void) -> *mut raw::RedisModuleString {
    let lend = |config: &mut Config| {
        let text = match config.wait_replicas {
            WaitReplicas::Auto => Str::new("auto"),
            WaitReplicas::Count(count) => Str::new(count.to_string()),
        };
        Module::get().lent_setting.borrow_mut().insert(text).raw()
    };
    with_config(lend).unwrap_or(ptr::null_mut())
}

unsafe extern "C" fn set_replicas(
    _: *const c_char,
    value: *mut raw::RedisModuleString,
    _: *mut c_void,
    error: *mut *mut raw::RedisModuleString,
) -> c_int {
    // SAFETY: the server passes a live string.
    let text = unsafe { bytes_of(value) };
    let wait_replicas = match parse_integer(text) {
        Some(count @ 0..=0x7fff_ffff) => WaitReplicas::Count(count as usize),
        _ if text.eq_ignore_ascii_case(b"auto") => WaitReplicas::Auto,
        _ => {
            // SAFETY: the server passes a place for the message, and frees it.
            unsafe { error.write(Str::new("argument must be auto, or between 0 and 2147483647").into_raw()) };
            return ERR;
        }
    };
    with_config(|config| config.wait_replicas = wait_replicas).map_or(ERR, |()| OK)
}
