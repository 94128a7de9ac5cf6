//! The context of a callback: who calls, in what state the server is, and how a change is announced.

use std::ffi::{CStr, CString, c_int};
use std::ptr;

use redis_module::raw;

use super::string::as_array;
use super::{OK, Str};

pub type ClientId = u64;
pub type Db = c_int;

/// The client that replays the AOF.
const AOF_CLIENT: ClientId = u64::MAX;

/// The letter of `notify-keyspace-events` that an event needs.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum EventClass {
    Generic = raw::REDISMODULE_NOTIFY_GENERIC,
    String = raw::REDISMODULE_NOTIFY_STRING,
    Stream = raw::REDISMODULE_NOTIFY_STREAM,
    Module = raw::REDISMODULE_NOTIFY_MODULE,
}

pub struct Ctx(*mut raw::RedisModuleCtx);

impl Ctx {
    /// # Safety
    /// `ctx` stays live for as long as the result does.
    pub(super) unsafe fn new(ctx: *mut raw::RedisModuleCtx) -> Self {
        Self(ctx)
    }

    pub(super) fn raw(&self) -> *mut raw::RedisModuleCtx {
        self.0
    }

    /// Major and minor. Valkey says 7.2.
    pub(super) fn server_version(&self) -> (u8, u8) {
        // SAFETY: it takes no arguments. Servers before 6.0 lack it.
        let version = unsafe { raw::RedisModule_GetServerVersion.map_or(0, |version| version()) };
        ((version >> 16) as u8, (version >> 8) as u8)
    }

    pub(super) fn has_any(&self, flags: u32) -> bool {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetContextFlags)(self.0) as u32 & flags != 0 }
    }

    pub fn client_id(&self) -> ClientId {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetClientId)(self.0) }
    }

    pub fn db(&self) -> Db {
        // SAFETY: the context is live, and has a client.
        unsafe { api!(RedisModule_GetSelectedDb)(self.0) }
    }

    /// False if there is no such database. For timers only: in a command it would move the caller.
    pub fn select(&self, db: Db) -> bool {
        // SAFETY: the context is live, and the server checks the number.
        unsafe { api!(RedisModule_SelectDb)(self.0, db) == OK }
    }

    pub fn is_in_script(&self) -> bool {
        self.has_any(raw::REDISMODULE_CTX_FLAGS_LUA)
    }

    pub fn has_aof(&self) -> bool {
        self.has_any(raw::REDISMODULE_CTX_FLAGS_AOF)
    }

    /// Whether the caller is the primary, a slot import or the AOF.
    pub fn is_replay(&self) -> bool {
        self.client_id() == AOF_CLIENT || self.has_any(raw::REDISMODULE_CTX_FLAGS_REPLICATED)
    }

    /// Whether a write of the module's own may run now. Replicating during a pause crashes the server.
    pub fn may_write_unasked(&self) -> bool {
        let flags = raw::REDISMODULE_CTX_FLAGS_SLAVE
            | raw::REDISMODULE_CTX_FLAGS_LOADING
            | raw::REDISMODULE_CTX_FLAGS_ASYNC_LOADING;
        // SAFETY: it takes no arguments.
        !self.has_any(flags) && unsafe { api!(RedisModule_AvoidReplicaTraffic)() } == 0
    }

    /// Sends `command key` to replicas and the AOF.
    pub fn replicate(&self, command: &CStr, key: &Str) {
        // SAFETY: the arguments match the format.
        unsafe { api!(RedisModule_Replicate)(self.0, command.as_ptr(), c"s".as_ptr(), key.0) };
    }

    /// Sends `command key argument`.
    pub fn replicate_with(&self, command: &CStr, key: &Str, argument: &[u8]) {
        let (start, length) = (argument.as_ptr(), argument.len());
        // SAFETY: the arguments match the format, and the server copies the bytes.
        unsafe {
            api!(RedisModule_Replicate)(self.0, command.as_ptr(), c"sb".as_ptr(), key.0, start, length)
        };
    }

    pub fn replicate_all<'a>(&self, command: &CStr, arguments: impl IntoIterator<Item = &'a Str>) {
        let array = as_array(arguments);
        // SAFETY: the arguments match the format, and the server takes its own references.
        unsafe {
            api!(RedisModule_Replicate)(self.0, command.as_ptr(), c"v".as_ptr(), array.as_ptr(), array.len())
        };
    }

    pub fn replicate_verbatim(&self) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplicateVerbatim)(self.0) };
    }

    /// Breaks `WATCH`es on the key, and invalidates clients' caches of it.
    pub fn signal_modified(&self, key: &Str) {
        // SAFETY: the context and the string are live.
        unsafe { api!(RedisModule_SignalModifiedKey)(self.0, key.0) };
    }

    pub fn notify(&self, class: EventClass, event: &CStr, key: &Str) {
        // SAFETY: the context and both strings are live.
        unsafe { api!(RedisModule_NotifyKeyspaceEvent)(self.0, class as c_int, event.as_ptr(), key.0) };
    }
}

/// One line of printable ASCII.
pub(super) fn printable(text: &str) -> CString {
    let line = text.bytes().map(|byte| if byte.is_ascii_graphic() { byte } else { b' ' });
    CString::new(line.collect::<Vec<_>>()).unwrap_or_default()
}

pub fn warn(text: &str) {
    let line = printable(text);
    // SAFETY: the text is an argument of the format, never the format itself. Any thread may log.
    unsafe {
        api!(RedisModule_Log)(
            ptr::null_mut(),
            c"warning".as_ptr(),
            c"%s%s".as_ptr(),
            c"seckill: ".as_ptr(),
            line.as_ptr(),
        )
    }
}
