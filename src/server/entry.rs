//! What the server calls to load the module.

use std::ffi::c_int;

use redis_module::raw;

use super::{Ctx, ERR, OK, guard, options, timer, warn};

#[unsafe(no_mangle)]
unsafe extern "C" fn RedisModule_OnLoad(
    ctx: *mut raw::RedisModuleCtx,
    _argv: *mut *mut raw::RedisModuleString,
    argc: c_int,
) -> c_int {
    let api_version = raw::REDISMODULE_APIVER_1 as c_int;
    // SAFETY: this sets the API's pointers from the server's context. Nothing allocates before it.
    if unsafe { raw::Export_RedisModule_Init(ctx, crate::NAME.as_ptr(), crate::VERSION, api_version) } != OK {
        return ERR;
    }
    guard::log_panics();
    // SAFETY: the context is the server's, for the length of this call.
    let ctx = unsafe { Ctx::new(ctx) };
    let load = || {
        if ctx.server_version() < (7, 0) {
            return Err("it needs Redis 7.0 or later, or Valkey".to_owned());
        }
        if argc != 0 {
            return Err("it takes no arguments".to_owned());
        }
        options::prepare(&ctx);
        timer::prepare(&ctx);
        crate::register(&ctx)
    };
    match guard::contain(load) {
        Some(Ok(())) => OK,
        Some(Err(cause)) => {
            warn(&format!("Cannot load: {cause}"));
            ERR
        }
        None => ERR,
    }
}
