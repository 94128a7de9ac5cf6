//! Blocked clients, each of which gets exactly one reply.
//!
//! The reply is recorded, the client is unblocked, and a callback of the server's sends it. A waiter for
//! a lock blocks on a key, so that a cluster redirects it when the slot moves; then the only callback
//! that runs exactly once on every server is the one for a timeout. The key is a decoy in the right slot,
//! because creating a real one would make the server visit all its waiters.
//!
//! Unblocking must come from the timer. The server finishes it before it sleeps, and a `CLIENT UNBLOCK`
//! in between would lose the reply or add a second.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::{mem, ptr};

use redis_module::raw;

use super::call::CallMode;
use super::cluster;
use super::context::{Ctx, ERR, OK};
use super::string::Str;
use crate::engine::host::ClientId;
use crate::engine::reply::Reply;

struct Waiting {
    handle: *mut raw::RedisModuleBlockedClient,
    /// The key that it blocks on, if any.
    decoy: Option<Str>,
    user: Option<Str>,
    takes_pushes: bool,
}

enum Client {
    Waiting(Waiting),
    Answered(Reply),
}

/// An entry goes before the server frees its handle: both callbacks remove it.
pub struct Blocked {
    clients: RefCell<BTreeMap<ClientId, Client>>,
    on_reply: raw::RedisModuleCmdFunc,
    on_disconnect: raw::RedisModuleDisconnectFunc,
}

/// False in `MULTI`, in a script and on a replica.
pub fn is_possible(ctx: &Ctx) -> bool {
    !ctx.has_any(
        raw::REDISMODULE_CTX_FLAGS_DENY_BLOCKING
            | raw::REDISMODULE_CTX_FLAGS_LUA
            | raw::REDISMODULE_CTX_FLAGS_MULTI
            | raw::REDISMODULE_CTX_FLAGS_SLAVE,
    )
}

impl Blocked {
    /// Both callbacks must call `finish`.
    pub fn new(on_reply: raw::RedisModuleCmdFunc, on_disconnect: raw::RedisModuleDisconnectFunc) -> Self {
        Self { clients: RefCell::default(), on_reply, on_disconnect }
    }

    pub fn is_empty(&self) -> bool {
        self.clients.borrow().is_empty()
    }

    pub fn block(&self, ctx: &Ctx, key: Option<&[u8]>) {
        assert!(is_possible(ctx));
        let decoy =
            key.map(|key| Str::new(cluster::name_in_slot(b"seckill:waiting:", cluster::slot_of(key))));
        // SAFETY: the server takes its own reference to the key. The handle is live until a callback runs.
        // Without a callback for a timeout, `CLIENT UNBLOCK` leaves a client alone.
        let handle = unsafe {
            let handle = match &decoy {
                None => api!(RedisModule_BlockClient)(ctx.raw(), self.on_reply, None, None, 0),
                Some(decoy) => {
                    let (block, mut keys) = (api!(RedisModule_BlockClientOnKeys), [decoy.raw()]);
                    block(
                        ctx.raw(),
                        Some(decline),
                        self.on_reply,
                        None,
                        0,
                        keys.as_mut_ptr(),
                        1,
                        ptr::null_mut(),
                    )
                }
            };
            api!(RedisModule_SetDisconnectCallback)(handle, self.on_disconnect);
            handle
        };
        let (client, is_on_key) = (ctx.client_id(), key.is_some());
        let user = is_on_key.then(|| ctx.user_name_of(client)).flatten();
        let waiting = Waiting { handle, decoy, user, takes_pushes: is_on_key && takes_pushes(ctx) };
        self.clients.borrow_mut().insert(client, Client::Waiting(waiting));
    }

    pub fn unblock(&self, ctx: &mut Ctx, client: ClientId, reply: Reply, is_cluster: bool) {
        let mut clients = self.clients.borrow_mut();
        let Some(entry @ Client::Waiting(_)) = clients.get_mut(&client) else { return };
        let Client::Waiting(Waiting { handle, decoy, .. }) = mem::replace(entry, Client::Answered(reply))
        else {
            return;
        };
        // Some servers run the callback within the call.
        drop(clients);
        // Redis 7.0 sends the reply at once but unblocks only before it sleeps. If its cron comes in between
        // and the slot is not served here, it adds a redirection as a second reply. This command does both at once.
        if decoy.is_some_and(|decoy| is_cluster && ctx.call(CallMode::Local, c"EXISTS", &[&decoy]).is_err()) {
            let [unblock, id] = ["UNBLOCK", itoa::Buffer::new().format(client)].map(Str::new);
            _ = ctx.call(CallMode::Local, c"CLIENT", &[&unblock, &id]);
        }
        if self.clients.borrow().contains_key(&client) {
            // SAFETY: no callback has run for the client, so the server has not freed its handle.
            unsafe { api!(RedisModule_UnblockClient)(handle, ptr::null_mut()) };
        }
    }

    /// The recorded reply. A client without one is leaving by itself.
    pub fn finish(&self, client: ClientId) -> Option<Reply> {
        let entry = self.clients.borrow_mut().remove(&client)?;
        match entry {
            Client::Answered(reply) => return Some(reply),
            // SAFETY: the server frees the handle of a client that is not on a key only after this call.
            Client::Waiting(Waiting { handle, decoy: None, .. }) => unsafe {
                api!(RedisModule_UnblockClient)(handle, ptr::null_mut());
            },
            Client::Waiting(_) => {}
        }
        None
    }

    /// Whether the server is about to close a waiter's connection, which it says only after the timers.
    ///
    /// A connection that its peer closes or resets, or that `CLIENT KILL` ends, is freed at once, so
    /// usually there is no need to ask. The server puts it off if the client's user is deleted (it then has
    /// another), if pushed messages fill its output buffer, or if an I/O thread is writing to it. Only then
    /// is it looked up in `CLIENT LIST`, whose flag `A` means "to be closed".
    pub fn is_closing(&self, ctx: &mut Ctx, client: ClientId, has_io_threads: bool) -> bool {
        let may_close_late = match self.clients.borrow().get(&client) {
            Some(Client::Waiting(Waiting { user, takes_pushes, .. })) => {
                let name = |user: &Option<Str>| user.as_ref().map(|user| user.as_ref().to_vec());
                has_io_threads || *takes_pushes || name(user) != name(&ctx.user_name_of(client))
            }
            _ => return true,
        };
        may_close_late && {
            let [list, by_id, id] = ["LIST", "ID", itoa::Buffer::new().format(client)].map(Str::new);
            let line = ctx.call(CallMode::Local, c"CLIENT", &[&list, &by_id, &id]).unwrap_or_default();
            let flags = line.split(|&byte| byte == b' ').find_map(|field| field.strip_prefix(b"flags="));
            flags.is_some_and(|flags| flags.contains(&b'A'))
        }
    }
}

/// Only in RESP3 can a client that subscribes or tracks keys get messages while it runs other commands.
fn takes_pushes(ctx: &Ctx) -> bool {
    const PUSHED: u32 = raw::REDISMODULE_CLIENTINFO_FLAG_PUBSUB | raw::REDISMODULE_CLIENTINFO_FLAG_TRACKING;
    // SAFETY: zero is a valid value of every field, and the server fills in version 1 of the structure.
    ctx.has_any(raw::REDISMODULE_CTX_FLAGS_RESP3)
        && unsafe {
            let mut info = raw::RedisModuleClientInfo { version: 1, ..mem::zeroed() };
            api!(RedisModule_GetClientInfoById)((&raw mut info).cast(), ctx.client_id()) != OK
                || info.flags & u64::from(PUSHED) != 0
        }
}

extern "C" fn decline(_: *mut raw::RedisModuleCtx, _: *mut *mut raw::RedisModuleString, _: c_int) -> c_int {
    ERR
}
