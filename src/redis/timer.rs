//! The module's one timer, and making it fire at once when it is asked to.
//!
//! In a turn of the event loop the server wakes, reads from its clients, runs timers, runs the commands
//! of clients that it has unblocked, and sleeps. A timer that is set for now before the timers run fires
//! in the same turn. One that is set later could wait: up to 1 ms, and on Redis 7.0, which has by then
//! chosen how long to sleep, up to 100 ms. So the server is woken.

use std::ffi::c_void;
use std::ptr;

use redis_module::raw;

use super::context::{Ctx, server_version};

/// Redis 7.0 spins when its next timer is over half an hour away. One that fires early is just set again.
const LONGEST_MS: u64 = 60_000;

pub struct Timer {
    /// A context that lives for good, since type callbacks have none.
    pub ctx: Ctx,
    on_fire: raw::RedisModuleTimerProc,
    on_turn: raw::RedisModuleEventCallback,
    id: Option<raw::RedisModuleTimerID>,
    is_due_now: bool,
    /// Hearing of each turn taxes it, so that is only while clients are blocked.
    hears_turns: bool,
    is_about_to_sleep: bool,
    sleeps_past_new_timers: bool,
}

impl Timer {
    pub fn new(
        ctx: &Ctx,
        on_fire: raw::RedisModuleTimerProc,
        on_turn: raw::RedisModuleEventCallback,
    ) -> Self {
        Self {
            // SAFETY: the context is live. The new one is never freed, as a module with types is never unloaded.
            ctx: unsafe { Ctx::new(api!(RedisModule_GetDetachedThreadSafeContext)(ctx.raw())) },
            on_fire,
            on_turn,
            id: None,
            is_due_now: false,
            hears_turns: false,
            is_about_to_sleep: false,
            sleeps_past_new_timers: server_version() < (7, 2, 0),
        }
    }

    /// Replaces the timer, or with `None` stops it.
    pub fn set(&mut self, delay_ms: Option<u64>) {
        // SAFETY: a timer whose id is kept has not fired. Neither call runs a callback.
        unsafe {
            if let Some(id) = self.id.take() {
                api!(RedisModule_StopTimer)(self.ctx.raw(), id, ptr::null_mut());
            }
            self.id = delay_ms.map(|ms| {
                api!(RedisModule_CreateTimer)(
                    self.ctx.raw(),
                    ms.min(LONGEST_MS) as i64,
                    self.on_fire,
                    ptr::null_mut(),
                )
            });
        }
        self.is_due_now = delay_ms == Some(0);
        if self.is_due_now && self.sleeps_past_new_timers && (self.is_about_to_sleep || !self.hears_turns) {
            wake_server();
        }
    }

    pub fn has_fired(&mut self) {
        (self.id, self.is_due_now) = (None, false);
    }

    pub fn hear_turns(&mut self, is_wanted: bool) {
        if self.hears_turns != is_wanted {
            // It may be so already, and no event would say so before the next turn.
            (self.hears_turns, self.is_about_to_sleep) = (is_wanted, true);
            let event = raw::RedisModuleEvent { id: raw::REDISMODULE_EVENT_EVENTLOOP, dataver: 1 };
            // SAFETY: the context is live, and the callback reads no data. Without one, this unsubscribes.
            unsafe {
                api!(RedisModule_SubscribeToServerEvent)(
                    self.ctx.raw(),
                    event,
                    self.on_turn.filter(|_| is_wanted),
                )
            };
        }
    }

    pub fn before_sleep(&mut self) {
        self.is_about_to_sleep = true;
        if self.is_due_now {
            wake_server();
        }
    }

    pub fn after_sleep(&mut self) {
        self.is_about_to_sleep = false;
        if self.is_due_now {
            self.set(Some(0));
        }
    }
}

fn wake_server() {
    extern "C" fn do_nothing(_: *mut c_void) {}
    // SAFETY: the callback ignores its argument.
    unsafe { api!(RedisModule_EventLoopAddOneShot)(Some(do_nothing), ptr::null_mut()) };
}
