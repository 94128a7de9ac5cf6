//! The context of a callback: who calls, and in what state the server is.

use std::ffi::c_int;
use std::ptr;

use redis_module::raw;

use super::string::Str;
use crate::engine::host::{ClientId, Db};

pub const OK: c_int = raw::REDISMODULE_OK as _;
pub const ERR: c_int = raw::REDISMODULE_ERR as _;

/// The client that replays the AOF.
const AOF_CLIENT: ClientId = u64::MAX;

/// Major, minor and patch. Valkey says 7.2.4.
pub fn server_version() -> (u8, u8, u8) {
    // SAFETY: it takes no arguments. Servers before 6.0 lack it.
    let version = unsafe { raw::RedisModule_GetServerVersion.map_or(0, |version| version()) };
    ((version >> 16) as u8, (version >> 8) as u8, version as u8)
}

#[derive(Clone, Copy)]
pub struct Ctx {
    raw: *mut raw::RedisModuleCtx,
    words: *const [Str],
}

impl Ctx {
    /// # Safety
    /// `ctx` stays live for as long as the result, or a copy of it, does.
    pub unsafe fn new(ctx: *mut raw::RedisModuleCtx) -> Self {
        Self { raw: ctx, words: &[] }
    }

    /// # Safety
    /// As for `new`, and the same goes for the `argc` strings at `argv`.
    pub unsafe fn of_command(
        ctx: *mut raw::RedisModuleCtx,
        argv: *mut *mut raw::RedisModuleString,
        argc: c_int,
    ) -> Self {
        Self { raw: ctx, words: ptr::slice_from_raw_parts(argv.cast(), argc as usize) }
    }

    #[inline]
    pub fn raw(&self) -> *mut raw::RedisModuleCtx {
        self.raw
    }

    /// The client's own array of the running command's words, from its name on. Empty outside a command.
    #[inline]
    pub fn words(&self) -> &[Str] {
        // SAFETY: they live as long as the context.
        unsafe { &*self.words }
    }

    pub fn has_any(&self, flags: u32) -> bool {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetContextFlags)(self.raw) as u32 & flags != 0 }
    }

    pub fn client_id(&self) -> ClientId {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetClientId)(self.raw) }
    }

    #[inline]
    pub fn db(&self) -> Db {
        // SAFETY: the context is live, and has a client.
        unsafe { api!(RedisModule_GetSelectedDb)(self.raw) }
    }

    pub fn select(&self, db: Db) -> bool {
        // SAFETY: the context is live, and the server checks the number.
        unsafe { api!(RedisModule_SelectDb)(self.raw, db) == OK }
    }

    pub fn is_in_script(&self) -> bool {
        self.has_any(raw::REDISMODULE_CTX_FLAGS_LUA)
    }

    pub fn name_of(&self, client: ClientId) -> Option<Str> {
        // SAFETY: the context is live, and it gives a new reference or null.
        unsafe { Str::adopt(api!(RedisModule_GetClientNameById)(self.raw, client)) }
    }

    /// The server sends the running command's reply first.
    pub fn disconnect_caller(&self) {
        // SAFETY: the context is live, and the server checks the id.
        unsafe { api!(RedisModule_DeauthenticateAndCloseClient)(self.raw, self.client_id()) };
    }

    pub fn is_replay(&self) -> bool {
        self.client_id() == AOF_CLIENT || self.has_any(raw::REDISMODULE_CTX_FLAGS_REPLICATED)
    }

    /// Replicating during a pause crashes the server.
    pub fn may_write_unasked(&self) -> bool {
        let flags = raw::REDISMODULE_CTX_FLAGS_SLAVE
            | raw::REDISMODULE_CTX_FLAGS_LOADING
            | raw::REDISMODULE_CTX_FLAGS_ASYNC_LOADING;
        // SAFETY: it takes no arguments.
        !self.has_any(flags) && unsafe { api!(RedisModule_AvoidReplicaTraffic)() } == 0
    }
}
