//! Carries out the model's decisions on the server's keys, and does the work that no client asks for.

#![forbid(unsafe_code)]

mod clock;
pub mod counter;
mod errors;
mod handover;
mod journal;
mod key_id;
mod ledger;
pub mod locks;
mod outbox;
mod replay;
mod scheduler;
mod search;
pub mod stats;
mod stored;
mod undeclared;
mod upkeep;
pub mod waiters;
mod warnings;
pub mod watchdog;

pub use clock::now_ms;
pub use errors::wrong_type;
pub use journal::APPLY;
pub use ledger::Ledger;
pub use outbox::prepare_stream;
pub use replay::replay;
pub use stored::{StoredLock, StoredSale};
pub use warnings::check_server;

use crate::server::{Ctx, Hooks};
use scheduler::Task;

pub static HOOKS: Hooks = Hooks {
    on_timer: |ctx| scheduler::run_slice(ctx, perform),
    on_cron: |ctx| {
        upkeep::drop_freed();
        warnings::check_aof_user(ctx);
        scheduler::rearm();
    },
    on_config_change: warnings::check_eviction,
    on_keys_replaced: |db| {
        waiters::wake_all(db);
        watchdog::end_all(db);
    },
    on_demotion: || watchdog::end_all(None),
    on_disconnect: watchdog::connection_closed,
    on_stop_waiting: waiters::leave,
    on_info: stats::report,
};

fn perform(ctx: &Ctx, task: Task) {
    match task {
        Task::Serve(lock) => handover::serve(ctx, &lock),
        Task::Dismiss(client) => handover::dismiss(client),
        Task::Renew(lock) => watchdog::renew(ctx, &lock),
        Task::RenewLastTime(client) => watchdog::renew_last_time(ctx, client),
        Task::DiscardWatches => watchdog::discard_ended(),
        Task::Visit(sale) => upkeep::visit(ctx, sale),
        Task::Search => search::step(ctx),
    }
}
