//! What each write records in the state file, and refusing commands once writes are lost.

use super::leases::Leases;
use super::persistence::Subject;
use super::state::Safety;
use super::state_file::{HIGHEST_FENCE, stable_hash};
use crate::engine::host::{Db, Host, Key};
use crate::engine::reply::{Error, shown};
use crate::model::lock::HIGHEST_PLAUSIBLE;
use crate::model::sale::Sale;

impl Safety {
    #[inline(always)]
    pub(in crate::engine) fn count_write(&mut self, host: &mut impl Host, subject: Subject) {
        self.persistence.count_write(&mut self.file, host, subject);
    }

    #[inline(always)]
    pub(in crate::engine) fn note_counter_write(&mut self) {
        self.next_request.follows_counter_write = true;
    }

    /// A lease was granted or lengthened. The caller also counts the write.
    #[inline(always)]
    pub(in crate::engine) fn record_lease(
        &mut self,
        (db, name): (Db, &[u8]),
        fence: u64,
        now_ms: u64,
        end_ms: u64,
    ) {
        Leases::record(&mut self.file, stable_hash(db, name), fence, now_ms, end_ms);
    }

    pub(in crate::engine) fn record_fence(&mut self, fence: u64) {
        self.file.numbers().raise(HIGHEST_FENCE, fence.min(HIGHEST_PLAUSIBLE));
    }

    /// Whether any sale may be stopped.
    #[inline(always)]
    pub(in crate::engine) fn may_stop_sales(&self) -> bool {
        self.losses.are_sales_lost() || self.losses.evicted_sales != 0
    }

    /// Whether the sale in this key must not sell, settle, expire holds or serve its queue.
    pub(in crate::engine) fn is_sale_stopped(&mut self, db: Db, name: &[u8]) -> bool {
        self.are_sales_stopped()
            || (self.config.stops_after_loss
                && self.losses.was_evicted(&mut self.file, stable_hash(db, name)))
    }

    /// For a command that buys from these keys, or settles an order in them.
    #[cold]
    pub(in crate::engine) fn check_sales<H: Host>(
        &mut self,
        host: &mut H,
        names: &[H::Str],
    ) -> Result<(), Error> {
        if host.is_replay() {
            return Ok(());
        }
        if self.are_sales_stopped() {
            return Err(Error::new(
                "LOSTWRITES",
                format_args!("this server has lost writes: {}", self.way_out(host)),
            ));
        }
        for name in names {
            if self.is_sale_stopped(host.db(), name.as_ref())
                && host.open_one(name, |key| key.value::<Sale>().is_some())
            {
                let cause = format!(
                    "a sale named {} was evicted with its orders: restore them with SECKILL.IMPORT, then send \
                     SECKILL.RECOVER",
                    shown(name.as_ref())
                );
                return Err(Error::new("LOSTWRITES", cause));
            }
        }
        Ok(())
    }

    pub(super) fn way_out(&self, host: &impl Host) -> &'static str {
        match (self.has_better_replica(), host.is_cluster()) {
            (false, _) => "repair sales with SECKILL.IMPORT and counters with SET, then send SECKILL.RECOVER",
            (true, false) => {
                "promote a replica, which has them; SECKILL.RECOVER would discard what the replicas have"
            }
            (true, true) => {
                "promote a replica, which has them, with CLUSTER FAILOVER FORCE; SECKILL.RECOVER would discard \
                 what the replicas have"
            }
        }
    }

    /// Whether someone may still hold a lock that is gone. It is an error if a restart has lost the lock.
    #[inline(always)]
    pub(in crate::engine) fn may_be_held(
        &self,
        db: Db,
        name: &impl AsRef<[u8]>,
        now_ms: u64,
    ) -> Result<bool, Error> {
        if (self.leases.stopped_until_ms() == 0 && !self.leases.has_evictions())
            || !self.config.stops_after_loss
        {
            return Ok(false);
        }
        self.look_for_lost_lease(stable_hash(db, name.as_ref()), now_ms)
    }

    #[cold]
    fn look_for_lost_lease(&self, hash: u64, now_ms: u64) -> Result<bool, Error> {
        // A key is there until the clock has passed its expiry.
        match (self.leases.forgotten_end_ms(hash) + 1).saturating_sub(now_ms) {
            0 => Ok(now_ms <= self.leases.evicted_end_ms(hash)),
            left_ms => Err(Error::new(
                "LOSTWRITES",
                format_args!(
                    "this server may have forgotten a lease on this lock: try again in {left_ms} ms"
                ),
            )),
        }
    }
}
