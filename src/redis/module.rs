//! The module's one static, and the way into the engine for every callback.

use std::cell::{Cell, RefCell};

use super::categories::Categories;
use super::context::Ctx;
use super::encoded::EncodedReplies;
use super::host::{HostState, Server};
use super::persistence::Persistence;
use super::string::Str;
use crate::engine::Engine;
use crate::engine::stored::TypeKind;

pub struct Module {
    pub engine: RefCell<Engine<Server>>,
    pub host: HostState,
    pub persistence: Persistence,
    pub categories: Categories,
    pub encoded: EncodedReplies,
    /// The text of a setting, which the server reads after the callback that gave it has returned.
    pub lent_setting: RefCell<Option<Str>>,
    pub hears_evictions: Cell<bool>,
    /// The value that last left its key, and the hash of that key. News of an eviction names only the key.
    pub last_removed: Cell<Option<(TypeKind, u64)>>,
}

struct Loaded(Cell<Option<&'static Module>>);

// SAFETY: the module starts no threads, and the server's lock lets one callback run at a time. The one
// callback without that lock, which frees a value, does not come here.
unsafe impl Sync for Loaded {}

static LOADED: Loaded = Loaded(Cell::new(None));

impl Module {
    /// It is never freed, as a module with types is never unloaded.
    pub fn install(self) -> &'static Self {
        let module = Box::leak(self.into());
        LOADED.0.set(Some(module));
        module
    }

    #[inline]
    pub fn get() -> &'static Self {
        LOADED.0.get().expect("no callback is registered before the module is installed")
    }

    /// `None` if the engine is in use further up the stack, as when opening a key expires it.
    #[inline(always)]
    pub fn try_enter<R>(
        &'static self,
        ctx: Ctx,
        work: impl FnOnce(&mut Engine<Server>, &mut Server) -> R,
    ) -> Option<R> {
        let (mut engine, mut server) =
            (self.engine.try_borrow_mut().ok()?, Server { ctx, state: &self.host });
        let outcome = work(&mut engine, &mut server);
        engine.catch_up(&mut server);
        Some(outcome)
    }

    /// For callbacks that nothing in the engine can set off.
    pub fn enter<R>(&'static self, ctx: Ctx, work: impl FnOnce(&mut Engine<Server>, &mut Server) -> R) -> R {
        self.try_enter(ctx, work).expect("the server called back from within the engine")
    }

    /// For callbacks that get no context.
    pub fn detached_ctx(&self) -> Ctx {
        self.host.timer.borrow().ctx
    }
}
