//! What the module hears from the server besides commands.
//!
//! It subscribes to no keyspace events: they would tax every other command, and on Valkey 9 they leave
//! a client that runs `MOVE` or `COPY` in the wrong database.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use redis_module::raw;

use super::{ClientId, Ctx, Db, Info, OK, contain};

pub struct Hooks {
    pub on_timer: fn(&Ctx),
    /// `hz` times a second.
    pub on_cron: fn(&Ctx),
    pub on_config_change: fn(&Ctx),
    /// A database, or every one, was flushed or swapped with another.
    pub on_keys_replaced: fn(Option<Db>),
    pub on_demotion: fn(),
    pub on_disconnect: fn(ClientId),
    /// A blocked client was unblocked or disconnected by someone else.
    pub on_stop_waiting: fn(ClientId),
    pub on_info: fn(&Info),
}

static HOOKS: OnceLock<&Hooks> = OnceLock::new();

pub(super) fn get() -> &'static Hooks {
    HOOKS.get().expect("hooks are registered while loading")
}

impl Ctx {
    pub fn register_hooks(&self, hooks: &'static Hooks) -> Result<(), String> {
        HOOKS.get_or_init(|| hooks);
        let events = [
            raw::REDISMODULE_EVENT_CRON_LOOP,
            raw::REDISMODULE_EVENT_CONFIG,
            raw::REDISMODULE_EVENT_FLUSHDB,
            raw::REDISMODULE_EVENT_SWAPDB,
            raw::REDISMODULE_EVENT_REPLICATION_ROLE_CHANGED,
            raw::REDISMODULE_EVENT_CLIENT_CHANGE,
        ];
        // SAFETY: the context is live, and `on_event` reads version 1 of each event's data.
        let is_subscribed = unsafe {
            let subscribe = api!(RedisModule_SubscribeToServerEvent);
            events.iter().all(|&id| {
                subscribe(self.raw(), raw::RedisModuleEvent { id, dataver: 1 }, Some(on_event)) == OK
            }) && api!(RedisModule_RegisterInfoFunc)(self.raw(), Some(on_info)) == OK
        };
        if is_subscribed { Ok(()) } else { Err("the server refused to report its events".to_owned()) }
    }
}

unsafe extern "C" fn on_event(
    ctx: *mut raw::RedisModuleCtx,
    event: raw::RedisModuleEvent,
    detail: u64,
    data: *mut c_void,
) {
    // SAFETY: the context is the server's for this call, and `data` is the structure that goes with the event.
    contain(|| unsafe {
        let (ctx, hooks) = (Ctx::new(ctx), get());
        match (event.id, detail) {
            (raw::REDISMODULE_EVENT_CRON_LOOP, _) => (hooks.on_cron)(&ctx),
            (raw::REDISMODULE_EVENT_CONFIG, _) => (hooks.on_config_change)(&ctx),
            (raw::REDISMODULE_EVENT_FLUSHDB, raw::REDISMODULE_SUBEVENT_FLUSHDB_END) => {
                (hooks.on_keys_replaced)(
                    Some((*data.cast::<raw::RedisModuleFlushInfo>()).dbnum).filter(|&db| db >= 0),
                );
            }
            (raw::REDISMODULE_EVENT_SWAPDB, _) => {
                let swap = *data.cast::<raw::RedisModuleSwapDbInfo>();
                if swap.dbnum_first != swap.dbnum_second {
                    (hooks.on_keys_replaced)(Some(swap.dbnum_first));
                    (hooks.on_keys_replaced)(Some(swap.dbnum_second));
                }
            }
            (
                raw::REDISMODULE_EVENT_REPLICATION_ROLE_CHANGED,
                raw::REDISMODULE_EVENT_REPLROLECHANGED_NOW_REPLICA,
            ) => {
                (hooks.on_demotion)();
            }
            (raw::REDISMODULE_EVENT_CLIENT_CHANGE, raw::REDISMODULE_SUBEVENT_CLIENT_CHANGE_DISCONNECTED) => {
                (hooks.on_disconnect)((*data.cast::<raw::RedisModuleClientInfo>()).id);
            }
            _ => {}
        }
    });
}

unsafe extern "C" fn on_info(ctx: *mut raw::RedisModuleInfoCtx, is_crash_report: c_int) {
    // In a crash the module's state may be half changed, and the allocator broken.
    if is_crash_report == 0 {
        // SAFETY: the context is the server's, for the length of this call.
        contain(|| unsafe { Info::open(ctx) }.map(|info| (get().on_info)(&info)));
    }
}
