//! The sizes of the engine's tables, by which the simulator finds leaks. It only observes.

use super::host::Host;
use super::state::Engine;

impl<H: Host> Engine<H> {
    pub fn table_sizes(&self) -> Vec<(&'static str, usize)> {
        let own = vec![
            ("tasks", self.shared.scheduler.len()),
            ("sales with unsent events", self.sales.unsent.len()),
            ("locks that have arrived", self.locks.arrivals.len()),
            ("walks", self.walk.iter().count()),
        ];
        let locks = &self.locks;
        [own, locks.waiters.table_sizes(), locks.watchdogs.table_sizes(), self.shared.tracking.table_sizes()]
            .concat()
    }
}
