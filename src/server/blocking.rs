//! Blocked clients, each of which gets exactly one reply.
//!
//! Only one way does that on every server: block on a key, so that a cluster redirects the client when
//! its slot moves; record the reply; and unblock, which runs the timeout callback, which sends it. The key
//! is a decoy in the right slot, because creating a real one would make the server visit all its waiters.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ptr;

use redis_module::raw;

use super::{CallMode, ClientId, Ctx, ERR, Global, OK, OwnedStr, cluster, contain, hooks};

type Answer = Box<dyn FnOnce(&Ctx)>;

enum Blocked {
    Waiting(*mut raw::RedisModuleBlockedClient),
    Answered(Answer),
}

/// An entry goes before the server frees its handle: both callbacks remove it.
static BLOCKED: Global<BTreeMap<ClientId, Blocked>> = Global::new(BTreeMap::new());

/// False in `MULTI`, in a script and on a replica.
pub fn is_possible(ctx: &Ctx) -> bool {
    !ctx.has_any(
        raw::REDISMODULE_CTX_FLAGS_DENY_BLOCKING
            | raw::REDISMODULE_CTX_FLAGS_LUA
            | raw::REDISMODULE_CTX_FLAGS_MULTI
            | raw::REDISMODULE_CTX_FLAGS_SLAVE,
    )
}

/// Blocks the caller until `unblock`, or until `Hooks::on_stop_waiting` says that it left.
pub fn block(ctx: &Ctx, key: &[u8]) {
    assert!(is_possible(ctx));
    let decoy = OwnedStr::new(cluster::name_in_slot(b"seckill:waiting:", cluster::slot_of(key)));
    let mut keys = [decoy.0];
    // SAFETY: the server takes its own reference to the key. The handle is live until a callback runs.
    let handle = unsafe {
        let block = api!(RedisModule_BlockClientOnKeys);
        let handle = block(
            ctx.raw(),
            Some(decline),
            Some(send_answer),
            None,
            0,
            keys.as_mut_ptr(),
            1,
            ptr::null_mut(),
        );
        api!(RedisModule_SetDisconnectCallback)(handle, Some(forget));
        handle
    };
    BLOCKED.with(|blocked| blocked.insert(ctx.client_id(), Blocked::Waiting(handle)));
}

/// Call this from a timer only. The server finishes unblocking before it sleeps, and a `CLIENT UNBLOCK`
/// in between would add a second reply.
pub fn unblock(client: ClientId, answer: impl FnOnce(&Ctx) + 'static) {
    let handle = BLOCKED.with(|blocked| {
        let entry = blocked.get_mut(&client)?;
        let Blocked::Waiting(handle) = *entry else { return None };
        *entry = Blocked::Answered(Box::new(answer));
        Some(handle)
    });
    if let Some(handle) = handle {
        // SAFETY: the handle was still in the table, so the server has not freed it.
        unsafe { api!(RedisModule_UnblockClient)(handle, ptr::null_mut()) };
    }
}

/// Whether the server has seen the connection close. It calls back about that only after the timers.
pub fn is_closing(ctx: &Ctx, client: ClientId) -> bool {
    let arguments = [&*OwnedStr::new("LIST"), &OwnedStr::new("ID"), &OwnedStr::of_number(client)];
    let line = ctx.call(CallMode::Local, c"CLIENT", &arguments).unwrap_or_default();
    let flags = line.split(|&byte| byte == b' ').find_map(|field| field.strip_prefix(b"flags="));
    flags.is_some_and(|flags| flags.contains(&b'A'))
}

/// The recorded answer. A client without one has left by itself.
fn finish(ctx: &Ctx) -> Option<Answer> {
    match BLOCKED.with(|blocked| blocked.remove(&ctx.client_id()))? {
        Blocked::Answered(answer) => return Some(answer),
        Blocked::Waiting(_) => (hooks::get().on_stop_waiting)(ctx.client_id()),
    }
    None
}

extern "C" fn decline(_: *mut raw::RedisModuleCtx, _: *mut *mut raw::RedisModuleString, _: c_int) -> c_int {
    ERR
}

unsafe extern "C" fn send_answer(
    ctx: *mut raw::RedisModuleCtx,
    _: *mut *mut raw::RedisModuleString,
    _: c_int,
) -> c_int {
    // SAFETY: the context is the server's, for the length of this call.
    let ctx = unsafe { Ctx::new(ctx) };
    if contain(|| finish(&ctx).map(|answer| answer(&ctx))).flatten().is_none() {
        contain(|| ctx.reply_nil());
    }
    OK
}

unsafe extern "C" fn forget(ctx: *mut raw::RedisModuleCtx, _: *mut raw::RedisModuleBlockedClient) {
    // SAFETY: the context is the server's, for the length of this call.
    contain(|| drop(finish(&unsafe { Ctx::new(ctx) })));
}
