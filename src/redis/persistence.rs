//! Telling the engine what the server loads and saves.

use std::cell::{Cell, RefCell};
use std::io;

use redis_module::raw;

use super::acl::LentRights;
use super::call::ServerInfo;
use super::context::Ctx;
use super::host::HostState;
use super::log::warn;
use super::server_settings::ServerSettings;
use super::state_file::{self, MappedFile};
use crate::engine::Engine;
use crate::engine::host::Host;
use crate::engine::safety::state_file::{InMemory, Storage};
use crate::engine::safety::{Safety, Start};

#[derive(Default)]
pub struct Persistence {
    pub has_state_file: Cell<bool>,
    /// The RDB file when the running save began. A save for a replica may leave it alone.
    snapshot_before: Cell<Option<(u64, i64, i64)>>,
    /// How the running save began.
    first_step: Cell<u64>,
    is_loading_copy: Cell<bool>,
    lent_rights: RefCell<Option<LentRights>>,
}

/// Redis 7.0 has no flag for this. A server accepts no client before it begins to load its data.
fn is_start_up() -> bool {
    ServerInfo::read(c"clients").field(c"connected_clients") == Some("0")
}

pub fn find_start(ctx: &Ctx, settings: &ServerSettings) -> Start {
    Start {
        is_start_up: is_start_up(),
        boot_id: state_file::boot_id(),
        snapshot_id: settings.snapshot_id(),
        aof_position: ctx.has_any(raw::REDISMODULE_CTX_FLAGS_AOF).then(|| settings.aof_position()),
    }
}

pub fn shut_down(safety: &mut Safety, host: &mut impl Host, ctx: &Ctx, state: &HostState) {
    let settings = state.settings.borrow();
    let keeps_something = settings.saves_snapshots
        || settings.snapshot_id() != 0
        || ctx.has_any(raw::REDISMODULE_CTX_FLAGS_AOF);
    safety.shut_down(host, !keeps_something);
}

impl Persistence {
    pub fn use_state_file(
        &self,
        settings: &ServerSettings,
        file: io::Result<MappedFile>,
    ) -> Box<dyn Storage> {
        self.has_state_file.set(file.is_ok());
        match file {
            Ok(file) => Box::new(file),
            Err(cause) => {
                warn(&format!(
                    "WARNING cannot write {}: {cause}. Writes that a restart loses will go unnoticed. Make the \
                     folder writable and restart.",
                    settings.state_file.display()
                ));
                Box::<InMemory>::default()
            }
        }
    }

    /// These events come in the process that saves, which is often a forked child.
    pub fn on_saving(&self, safety: &mut Safety, settings: &ServerSettings, step: u64) {
        match step {
            raw::REDISMODULE_SUBEVENT_PERSISTENCE_ENDED => {
                let is_snapshot = match self.first_step.get() {
                    raw::REDISMODULE_SUBEVENT_PERSISTENCE_SYNC_RDB_START => true,
                    raw::REDISMODULE_SUBEVENT_PERSISTENCE_RDB_START => {
                        self.snapshot_before.get() != settings.snapshot_version()
                    }
                    _ => false,
                };
                if is_snapshot {
                    safety.note_snapshot(settings.snapshot_id());
                }
            }
            raw::REDISMODULE_SUBEVENT_PERSISTENCE_FAILED => {}
            _ => {
                self.first_step.set(step);
                self.snapshot_before.set(settings.snapshot_version());
            }
        }
    }

    pub fn on_loading<H: Host>(&self, engine: &mut Engine<H>, host: &mut H, state: &HostState, step: u64) {
        let (now_ms, safety) = (engine.now_ms(), &mut engine.shared.safety);
        let has_ended = [raw::REDISMODULE_SUBEVENT_LOADING_ENDED, raw::REDISMODULE_SUBEVENT_LOADING_FAILED]
            .contains(&step);
        safety.set_loading(!has_ended);
        self.lent_rights
            .replace((step == raw::REDISMODULE_SUBEVENT_LOADING_AOF_START).then(LentRights::lend).flatten());
        if !has_ended && step != raw::REDISMODULE_SUBEVENT_LOADING_REPL_START {
            safety.note_reload(host);
        }
        if step == raw::REDISMODULE_SUBEVENT_LOADING_RDB_START && !is_start_up() {
            safety.note_return_to_snapshot(host, state.settings.borrow().snapshot_id(), now_ms);
        }
        let was_copy = self.is_loading_copy.replace(step == raw::REDISMODULE_SUBEVENT_LOADING_REPL_START);
        if was_copy && step == raw::REDISMODULE_SUBEVENT_LOADING_ENDED {
            safety.note_full_copy(host, state.settings.borrow().snapshot_id());
        }
    }
}
