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

pub struct Timer {
    /// A context that lives for good, since type callbacks have none.
    pub ctx: Ctx,
    on_fire: raw::RedisModuleTimerProc,
    on_turn: raw::RedisModuleEventCallback,
    id: Option<raw::RedisModuleTimerID>,
    is_due_now: bool,
    /// The time between two crons, once the first has run. Until then there is no timer, because a cluster's
    /// replica that has just started counts as a primary, and would delete any expired key that a task opens.
    cron_ms: Option<u64>,
    /// Hearing of each turn taxes it, so that is only while clients are blocked, and only if need be.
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
            cron_ms: None,
            hears_turns: false,
            is_about_to_sleep: false,
            sleeps_past_new_timers: server_version() < (7, 2, 0),
        }
    }

    /// Replaces the timer, or with `None` stops it. Each cron sets it afresh, so one that is due well after
    /// the next is not made at all. That saves work, and Redis 7.0 spins on a timer that is very far off.
    pub fn set(&mut self, delay_ms: Option<u64>) {
        let Some(cron_ms) = self.cron_ms else { return };
        let (ctx, delay_ms) = (self.ctx.raw(), delay_ms.filter(|&ms| ms <= 2 * cron_ms));
        // SAFETY: a timer whose id is kept has not fired. Neither call runs a callback.
        unsafe {
            if let Some(id) = self.id.take() {
                api!(RedisModule_StopTimer)(ctx, id, ptr::null_mut());
            }
            self.id = delay_ms
                .map(|ms| api!(RedisModule_CreateTimer)(ctx, ms as i64, self.on_fire, ptr::null_mut()));
        }
        self.is_due_now = delay_ms == Some(0);
        if self.is_due_now && self.sleeps_past_new_timers && (self.is_about_to_sleep || !self.hears_turns) {
            wake_server();
        }
    }

    pub fn has_fired(&mut self) {
        (self.id, self.is_due_now) = (None, false);
    }

    pub fn note_cron(&mut self, hz: u64, has_blocked_clients: bool) {
        self.cron_ms = Some(1000 / hz.max(1));
        self.hear_turns(self.hears_turns && has_blocked_clients);
    }

    /// Where every timer for now would otherwise have to wake the server, hearing of turns is cheaper.
    pub fn note_waiter(&mut self) {
        self.hear_turns(self.hears_turns || self.sleeps_past_new_timers);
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
