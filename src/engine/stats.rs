//! What `INFO seckill` counts. It is since the module was loaded, and of what this server itself decided.

use crate::model::sale::Outcome;
use crate::model::status::Status;

#[derive(Default)]
pub struct Stats {
    purchases: [u64; 32],
    pub expired_holds: u64,
    pub confirmations_too_late: u64,
    pub grants: u64,
    pub unlocks_of_lost_locks: u64,
    pub renewals_of_lost_locks: u64,
    pub timed_out_waits: u64,
    pub unapplied_replicated_writes: u64,
}

impl Stats {
    #[inline]
    pub fn count_purchase(&mut self, outcome: &Outcome) {
        let status = if outcome.is_repeat { Status::Repeat } else { outcome.status };
        self.purchases[status as usize] += 1;
    }

    pub(super) fn report(&self, field: &mut dyn FnMut(&str, u64)) {
        for status in Status::OF_PURCHASES {
            let name = if status == Status::Repeat { "repeated" } else { status.word() };
            field(&format!("purchases_{}", name.to_lowercase()), self.purchases[status as usize]);
        }
        field("expired_holds", self.expired_holds);
        field("confirmations_too_late", self.confirmations_too_late);
        field("grants", self.grants);
        field("unlocks_of_lost_locks", self.unlocks_of_lost_locks);
        field("renewals_of_lost_locks", self.renewals_of_lost_locks);
        field("timed_out_waits", self.timed_out_waits);
        field("unapplied_replicated_writes", self.unapplied_replicated_writes);
    }
}
