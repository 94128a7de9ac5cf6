//! What the module hears from the server besides commands.
//!
//! It subscribes to no keyspace events: they would tax every other command, and on Valkey 9 they leave
//! a client that runs `MOVE` or `COPY` in the wrong database.

use std::ffi::{c_int, c_void};

use redis_module::raw;

use super::call::CallMode;
use super::context::{Ctx, OK};
use super::guard::{contain, contained_panics};
use super::log::printable;
use super::module::Module;
use super::string::Str;
use crate::engine::reply::Reply;

pub fn subscribe(ctx: &Ctx) -> Result<(), String> {
    let events = [
        raw::REDISMODULE_EVENT_CRON_LOOP,
        raw::REDISMODULE_EVENT_CONFIG,
        raw::REDISMODULE_EVENT_FLUSHDB,
        raw::REDISMODULE_EVENT_SWAPDB,
        raw::REDISMODULE_EVENT_REPLICATION_ROLE_CHANGED,
        raw::REDISMODULE_EVENT_REPLICA_CHANGE,
        raw::REDISMODULE_EVENT_CLIENT_CHANGE,
    ];
    // SAFETY: the context is live, and `on_event` reads version 1 of each event's data.
    let is_subscribed = unsafe {
        let subscribe = api!(RedisModule_SubscribeToServerEvent);
        events
            .iter()
            .all(|&id| subscribe(ctx.raw(), raw::RedisModuleEvent { id, dataver: 1 }, Some(on_event)) == OK)
            && api!(RedisModule_RegisterInfoFunc)(ctx.raw(), Some(on_info)) == OK
    };
    if is_subscribed { Ok(()) } else { Err("the server refused to report its events".to_owned()) }
}

pub fn read_server_config(module: &Module, ctx: &mut Ctx) {
    module.warnings.check_eviction();
    // If `CONFIG` has been renamed, there may be threads.
    let threads = ctx.call(CallMode::Local, c"CONFIG", &[&Str::new("GET"), &Str::new("io-threads")]);
    module.host.has_io_threads.set(threads.as_deref() != Ok(b"1"));
}

pub unsafe extern "C" fn on_event(
    ctx: *mut raw::RedisModuleCtx,
    event: raw::RedisModuleEvent,
    detail: u64,
    data: *mut c_void,
) {
    // SAFETY: the context is the server's for this call, and `data` is the structure that goes with the event.
    contain(|| unsafe {
        let (mut ctx, module) = (Ctx::new(ctx), Module::get());
        match (event.id, detail) {
            (raw::REDISMODULE_EVENT_EVENTLOOP, raw::REDISMODULE_SUBEVENT_EVENTLOOP_BEFORE_SLEEP) => {
                module.host.timer.borrow_mut().before_sleep();
            }
            (raw::REDISMODULE_EVENT_EVENTLOOP, _) => {
                module.host.timer.borrow_mut().after_sleep();
                module.enter(ctx, |engine, server| engine.on_wake(server));
            }
            (raw::REDISMODULE_EVENT_CRON_LOOP, _) => {
                module.warnings.check_aof_user(&ctx);
                let hz = (*data.cast::<raw::RedisModuleCronLoopInfo>()).hz as u64;
                module.host.timer.borrow_mut().note_cron(hz, !module.host.blocked.is_empty());
                module.enter(ctx, |engine, server| engine.on_cron(server));
            }
            (raw::REDISMODULE_EVENT_CONFIG, _) => read_server_config(module, &mut ctx),
            (raw::REDISMODULE_EVENT_FLUSHDB, raw::REDISMODULE_SUBEVENT_FLUSHDB_END) => {
                let db = Some((*data.cast::<raw::RedisModuleFlushInfo>()).dbnum).filter(|&db| db >= 0);
                module.enter(ctx, |engine, _| engine.on_keys_replaced(db));
            }
            (raw::REDISMODULE_EVENT_SWAPDB, _) => {
                let raw::RedisModuleSwapDbInfo { dbnum_first: first, dbnum_second: second, .. } =
                    *data.cast();
                for db in [first, second].into_iter().filter(|_| first != second) {
                    module.enter(ctx, |engine, _| engine.on_keys_replaced(Some(db)));
                }
            }
            (
                raw::REDISMODULE_EVENT_REPLICATION_ROLE_CHANGED,
                raw::REDISMODULE_EVENT_REPLROLECHANGED_NOW_REPLICA,
            ) => {
                module.enter(ctx, |engine, _| engine.on_demotion());
            }
            (raw::REDISMODULE_EVENT_REPLICA_CHANGE, _) => {
                module.enter(ctx, |engine, _| engine.on_replica_change())
            }
            (raw::REDISMODULE_EVENT_CLIENT_CHANGE, raw::REDISMODULE_SUBEVENT_CLIENT_CHANGE_DISCONNECTED) => {
                // From within the engine, only the clients of the server's own calls end.
                let client = (*data.cast::<raw::RedisModuleClientInfo>()).id;
                module.try_enter(ctx, |engine, _| engine.on_disconnect(client));
            }
            _ => {}
        }
    });
}

pub unsafe extern "C" fn on_timer(ctx: *mut raw::RedisModuleCtx, _: *mut c_void) {
    contain(|| {
        let module = Module::get();
        module.host.timer.borrow_mut().has_fired();
        // SAFETY: the context is the server's, for the length of this call.
        module.enter(unsafe { Ctx::new(ctx) }, |engine, server| engine.on_timer(server));
    });
}

/// The reply of a blocked client: the recorded one, or else that of a client who is leaving by itself.
fn finish_blocking(ctx: Ctx) -> Reply {
    let (module, client) = (Module::get(), ctx.client_id());
    let recorded = module.host.blocked.finish(client);
    recorded.unwrap_or_else(|| module.enter(ctx, |engine, _| engine.on_stop_waiting(client)))
}

pub unsafe extern "C" fn on_unblock(
    ctx: *mut raw::RedisModuleCtx,
    _: *mut *mut raw::RedisModuleString,
    _: c_int,
) -> c_int {
    // SAFETY: the context is the server's, for the length of this call.
    let ctx = unsafe { Ctx::new(ctx) };
    let reply = contain(|| finish_blocking(ctx)).unwrap_or(Reply::Nil);
    contain(|| ctx.reply(&reply));
    OK
}

pub unsafe extern "C" fn on_blocked_client_gone(
    ctx: *mut raw::RedisModuleCtx,
    _: *mut raw::RedisModuleBlockedClient,
) {
    // SAFETY: the context is the server's, for the length of this call.
    contain(|| finish_blocking(unsafe { Ctx::new(ctx) }));
}

/// The server puts the module's name before each field.
unsafe extern "C" fn on_info(info: *mut raw::RedisModuleInfoCtx, is_crash_report: c_int) {
    contain(|| {
        // In a crash the module's state may be half changed, and the allocator broken.
        // SAFETY: the context is the server's for this call. An empty name stands for the module's own.
        if is_crash_report != 0 || unsafe { api!(RedisModule_InfoAddSection)(info, c"".as_ptr()) } != OK {
            return;
        }
        let mut field = |name: &str, value: u64| {
            // SAFETY: the context is live, and the server copies the name.
            unsafe { api!(RedisModule_InfoAddFieldULongLong)(info, printable(name).as_ptr(), value) };
        };
        let module = Module::get();
        if let Ok(engine) = module.engine.try_borrow() {
            engine.report(module.detached_ctx().has_any(raw::REDISMODULE_CTX_FLAGS_SLAVE), &mut field);
        }
        field("contained_panics", contained_panics());
        module.warnings.report(&mut field);
    });
}
