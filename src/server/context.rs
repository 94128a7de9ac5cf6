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

pub struct Ctx {
    raw: *mut raw::RedisModuleCtx,
    /// The first of the client's arguments, in a command. Null elsewhere.
    command_name: *mut *mut raw::RedisModuleString,
}

impl Ctx {
    /// # Safety
    /// `ctx` stays live for as long as the result does.
    pub(super) unsafe fn new(ctx: *mut raw::RedisModuleCtx) -> Self {
        Self { raw: ctx, command_name: ptr::null_mut() }
    }

    /// # Safety
    /// Both stay live for as long as the result does, and nothing borrows the first of `argv`.
    pub(super) unsafe fn of_command(
        ctx: *mut raw::RedisModuleCtx,
        argv: *mut *mut raw::RedisModuleString,
    ) -> Self {
        Self { raw: ctx, command_name: argv }
    }

    pub(super) fn raw(&self) -> *mut raw::RedisModuleCtx {
        self.raw
    }

    /// Major and minor. Valkey says 7.2.
    pub(super) fn server_version(&self) -> (u8, u8) {
        // SAFETY: it takes no arguments. Servers before 6.0 lack it.
        let version = unsafe { raw::RedisModule_GetServerVersion.map_or(0, |version| version()) };
        ((version >> 16) as u8, (version >> 8) as u8)
    }

    pub(super) fn has_any(&self, flags: u32) -> bool {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetContextFlags)(self.raw) as u32 & flags != 0 }
    }

    pub fn client_id(&self) -> ClientId {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetClientId)(self.raw) }
    }

    pub fn db(&self) -> Db {
        // SAFETY: the context is live, and has a client.
        unsafe { api!(RedisModule_GetSelectedDb)(self.raw) }
    }

    /// False if there is no such database. For timers only: in a command it would move the caller.
    pub fn select(&self, db: Db) -> bool {
        // SAFETY: the context is live, and the server checks the number.
        unsafe { api!(RedisModule_SelectDb)(self.raw, db) == OK }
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
        unsafe { api!(RedisModule_Replicate)(self.raw, command.as_ptr(), c"s".as_ptr(), key.0) };
    }

    /// Sends `command key argument`.
    pub fn replicate_with(&self, command: &CStr, key: &Str, argument: &[u8]) {
        let (start, length) = (argument.as_ptr(), argument.len());
        // SAFETY: the arguments match the format, and the server copies the bytes.
        unsafe {
            api!(RedisModule_Replicate)(self.raw, command.as_ptr(), c"sb".as_ptr(), key.0, start, length)
        };
    }

    pub fn replicate_all(&self, command: &CStr, arguments: &[&Str]) {
        let array = as_array(arguments);
        // SAFETY: the arguments match the format, and the server takes its own references.
        unsafe {
            api!(RedisModule_Replicate)(
                self.raw,
                command.as_ptr(),
                c"v".as_ptr(),
                array.as_ptr(),
                array.len(),
            )
        };
    }

    pub fn replicate_verbatim(&self) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplicateVerbatim)(self.raw) };
    }

    /// Sends the running command's arguments under another name. This skips the server's look-up of the
    /// name and its copying, which cost as much as a whole `DECRBY`. It relies on the module being shown
    /// the client's own array, so use it only where the command as it was sent would replicate correctly too.
    pub fn replicate_renamed(&self, name: &Str) {
        assert!(!self.command_name.is_null());
        // SAFETY: the slot is live and not borrowed. The server takes its own reference to each string in
        // the array, and the client's string is back in it before anything else looks.
        unsafe {
            let original = self.command_name.replace(name.0);
            self.replicate_verbatim();
            self.command_name.write(original);
        }
    }

    pub fn notify(&self, class: EventClass, event: &CStr, key: &Str) {
        // SAFETY: the context and both strings are live.
        unsafe { api!(RedisModule_NotifyKeyspaceEvent)(self.raw, class as c_int, event.as_ptr(), key.0) };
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
