//! Refusing replicas and Sentinels, for a primary that has lost writes.
//!
//! A filter can only rewrite a command. So a refused one gets a name that no command has, which the
//! server's error then shows, or becomes a script that fails. A filter slows every command, so it is registered only while it is needed.

use std::cell::Cell;
use std::ptr;

use redis_module::raw;

use super::context::{Ctx, OK};
use super::string::{Str, bytes_of};
use crate::engine::host::ClientId;

const REFUSAL: &str = "LOSTWRITES: this primary has lost writes, and its log names the way out";

/// After this error a replica waits for a second. After any other it tries again at once, and fills its log.
const PSYNC_REFUSAL: [&str; 3] =
    ["EVAL", "return {err='LOADING is refused: this primary has lost writes (LOSTWRITES)'}", "0"];

pub struct Filter {
    on_command: raw::RedisModuleCommandFilterFunc,
    handle: Cell<*mut raw::RedisModuleCommandFilter>,
    refuses_pings: Cell<bool>,
}

impl Filter {
    /// The callback must call `apply`.
    pub fn new(on_command: raw::RedisModuleCommandFilterFunc) -> Self {
        Self { on_command, handle: Cell::new(ptr::null_mut()), refuses_pings: Cell::new(false) }
    }

    pub fn set(&self, ctx: &Ctx, refuses_copies: bool, refuses_pings: bool) {
        self.refuses_pings.set(refuses_pings);
        // SAFETY: the context is live, and the handle is null or registered.
        unsafe {
            match (refuses_copies, self.handle.get().is_null()) {
                (true, true) => {
                    let flags = raw::REDISMODULE_CMDFILTER_NOSELF as _;
                    self.handle.set(api!(RedisModule_RegisterCommandFilter)(
                        ctx.raw(),
                        self.on_command,
                        flags,
                    ));
                }
                (false, false) => {
                    api!(RedisModule_UnregisterCommandFilter)(
                        ctx.raw(),
                        self.handle.replace(ptr::null_mut()),
                    );
                }
                _ => {}
            }
        }
    }

    /// # Safety
    /// `command` is the live context of a filter's callback.
    pub unsafe fn apply(
        &self,
        command: *mut raw::RedisModuleCommandFilterCtx,
        is_sentinel: impl FnOnce(Option<ClientId>) -> bool,
    ) {
        // SAFETY: by the caller's promise. A command has a name, and the server takes over the new words.
        // `CommandFilterGetClientId` is null before Redis 7.2.
        unsafe {
            let name = bytes_of(api!(RedisModule_CommandFilterArgGet)(command, 0));
            let is = |word: &str| name.eq_ignore_ascii_case(word.as_bytes());
            let caller = || raw::RedisModule_CommandFilterGetClientId.map(|id_of| id_of(command));
            let words = if is("PSYNC") {
                &PSYNC_REFUSAL[..]
            } else if is("SYNC") || (is("PING") && self.refuses_pings.get() && is_sentinel(caller())) {
                &[REFUSAL]
            } else {
                return;
            };
            while api!(RedisModule_CommandFilterArgDelete)(command, 1) == OK {}
            api!(RedisModule_CommandFilterArgReplace)(command, 0, Str::new(words[0]).into_raw());
            for (at, word) in (1..).zip(&words[1..]) {
                api!(RedisModule_CommandFilterArgInsert)(command, at, Str::new(word).into_raw());
            }
        }
    }
}
