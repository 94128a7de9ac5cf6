//! What the module hears from the server besides commands.
//!
//! Of the keyspace events it subscribes only to evictions. The others would tax every command, and on
//! Valkey 9 they leave a client that runs `MOVE` or `COPY` in the wrong database.

use std::ffi::{c_char, c_int, c_void};

use redis_module::raw;

use super::call::ServerInfo;
use super::context::{Ctx, OK};
use super::guard::{contain, contained_panics};
use super::log::printable;
use super::module::Module;
use super::persistence;
use super::server_settings::ServerSettings;
use super::state_file::MappedFile;
use super::string::bytes_of;
use crate::engine::host::{ClientId, Host};
use crate::engine::reply::Reply;
use crate::engine::safety::state_file::stable_hash;

pub fn subscribe(ctx: &Ctx) -> Result<(), String> {
    let events = [
        raw::REDISMODULE_EVENT_CRON_LOOP,
        raw::REDISMODULE_EVENT_CONFIG,
        raw::REDISMODULE_EVENT_FLUSHDB,
        raw::REDISMODULE_EVENT_SWAPDB,
        raw::REDISMODULE_EVENT_REPLICATION_ROLE_CHANGED,
        raw::REDISMODULE_EVENT_REPLICA_CHANGE,
        raw::REDISMODULE_EVENT_CLIENT_CHANGE,
        raw::REDISMODULE_EVENT_MASTER_LINK_CHANGE,
        raw::REDISMODULE_EVENT_PERSISTENCE,
        raw::REDISMODULE_EVENT_LOADING,
        raw::REDISMODULE_EVENT_SHUTDOWN,
    ];
    // SAFETY: the context is live, and `on_event` reads version 1 of each event's data.
    let is_subscribed = unsafe {
        let subscribe = api!(RedisModule_SubscribeToServerEvent);
        events
            .iter()
            .all(|&id| subscribe(ctx.raw(), raw::RedisModuleEvent { id, dataver: 1 }, Some(on_event)) == OK)
            && api!(RedisModule_RegisterInfoFunc)(ctx.raw(), Some(on_info)) == OK
    };
    hear_evictions_if_any(Module::get(), ctx);
    if is_subscribed { Ok(()) } else { Err("the server refused to report its events".to_owned()) }
}

/// Any subscriber slows every write a little, so a server that never evicts gets none.
fn hear_evictions_if_any(module: &Module, ctx: &Ctx) {
    if module.host.settings.borrow().may_evict && !module.hears_evictions.replace(true) {
        let evicted = raw::REDISMODULE_NOTIFY_EVICTED;
        // SAFETY: the context is live. The call cannot fail.
        unsafe { api!(RedisModule_SubscribeToKeyspaceEvents)(ctx.raw(), evicted, Some(on_eviction)) };
    }
}

fn look_for_listeners(module: &Module, ctx: &Ctx) {
    let is_unheard = !ctx.has_any(raw::REDISMODULE_CTX_FLAGS_AOF)
        && ServerInfo::read(c"replication").field(c"repl_backlog_active") == Some("0");
    module.host.keyspace.is_unheard.set(is_unheard);
}

fn on_config(module: &'static Module, ctx: &mut Ctx) {
    let before = module.host.settings.replace(ServerSettings::read(ctx));
    hear_evictions_if_any(module, ctx);
    let settings = module.host.settings.borrow();
    module.enter(*ctx, |engine, server| {
        if settings.state_file != before.state_file {
            let file = MappedFile::open(&settings.state_file);
            engine.shared.safety.move_state_file(module.persistence.use_state_file(&settings, file));
        }
        engine.on_change_of_setup(server);
    });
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
                module.categories.forget_writers();
                module.last_removed.set(None);
                look_for_listeners(module, &ctx);
                let hz = (*data.cast::<raw::RedisModuleCronLoopInfo>()).hz as u64;
                module.host.timer.borrow_mut().note_cron(hz, !module.host.blocked.is_empty());
                module.enter(ctx, |engine, server| engine.on_cron(server));
            }
            (raw::REDISMODULE_EVENT_CONFIG, _) => on_config(module, &mut ctx),
            (raw::REDISMODULE_EVENT_FLUSHDB, raw::REDISMODULE_SUBEVENT_FLUSHDB_END) => {
                let db = Some((*data.cast::<raw::RedisModuleFlushInfo>()).dbnum).filter(|&db| db >= 0);
                module.enter(ctx, |engine, server| {
                    engine.on_keys_replaced(db);
                    // A replica also empties itself before it loads a full copy, which may then fail.
                    if db.is_none() && !server.is_replica() {
                        engine.shared.safety.note_flush(server);
                    }
                });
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
                module.enter(ctx, |engine, server| engine.on_demotion(server));
            }
            (raw::REDISMODULE_EVENT_REPLICATION_ROLE_CHANGED | raw::REDISMODULE_EVENT_REPLICA_CHANGE, _) => {
                module.enter(ctx, |engine, server| engine.on_change_of_setup(server))
            }
            (raw::REDISMODULE_EVENT_MASTER_LINK_CHANGE, raw::REDISMODULE_SUBEVENT_MASTER_LINK_UP) => {
                module.enter(ctx, |engine, server| engine.shared.safety.note_link_up(server))
            }
            (raw::REDISMODULE_EVENT_CLIENT_CHANGE, _) => {
                let client = (*data.cast::<raw::RedisModuleClientInfo>()).id;
                on_client_change(
                    module,
                    ctx,
                    client,
                    detail == raw::REDISMODULE_SUBEVENT_CLIENT_CHANGE_CONNECTED,
                );
            }
            // Not through `enter`, since a forked child must set no timer.
            (raw::REDISMODULE_EVENT_PERSISTENCE, step) => {
                let safety = &mut module.engine.borrow_mut().shared.safety;
                module.persistence.on_saving(safety, &module.host.settings.borrow(), step);
            }
            (raw::REDISMODULE_EVENT_LOADING, step) => module.enter(ctx, |engine, server| {
                module.persistence.on_loading(engine, server, &module.host, step)
            }),
            (raw::REDISMODULE_EVENT_SHUTDOWN, _) => module.enter(ctx, |engine, server| {
                persistence::shut_down(&mut engine.shared.safety, server, &ctx, &module.host)
            }),
            _ => {}
        }
    });
}

/// From within the engine, only the clients of the server's own calls end.
fn on_client_change(module: &'static Module, ctx: Ctx, client: ClientId, has_connected: bool) {
    module.try_enter(ctx, |engine, _| {
        let Ok(mut sentinels) = module.host.sentinels.try_borrow_mut() else { return };
        if has_connected {
            sentinels.note_connection(client);
            engine.shared.safety.note_connection(client);
        } else {
            sentinels.note_disconnection(client);
            engine.on_disconnect(client);
        }
    });
}

unsafe extern "C" fn on_eviction(
    ctx: *mut raw::RedisModuleCtx,
    _: c_int,
    _: *const c_char,
    name: *mut raw::RedisModuleString,
) -> c_int {
    contain(|| {
        // SAFETY: the context and the name are the server's, for the length of this call.
        let (module, ctx, name) = unsafe { (Module::get(), Ctx::new(ctx), bytes_of(name)) };
        if let Some((kind, _)) =
            module.last_removed.take().filter(|&(_, hash)| hash == stable_hash(ctx.db(), name))
        {
            module.enter(ctx, |engine, server| engine.on_eviction(server, kind, ctx.db(), name));
        }
    });
    OK
}

pub unsafe extern "C" fn on_any_command(command: *mut raw::RedisModuleCommandFilterCtx) {
    contain(|| {
        let module = Module::get();
        let is_sentinel =
            |caller| module.host.sentinels.borrow_mut().is_caller(&mut module.detached_ctx(), caller);
        // SAFETY: the context is the server's, for the length of this call.
        unsafe { module.host.filter.apply(command, is_sentinel) };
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
        let state = if module.persistence.has_state_file.get() { c"ok" } else { c"unwritable" };
        // SAFETY: the context is live, and the server copies both texts.
        unsafe { api!(RedisModule_InfoAddFieldCString)(info, c"state_file".as_ptr(), state.as_ptr()) };
    });
}
