//! Recording writes, refusing commands once some are lost, and the ways in which such a stop ends.

use super::leases::Leases;
use super::losses::{BY_REFUSAL, BY_RESTART, Losses, REPLICA_HAS_THEM};
use super::persistence::{Loss, Start, Subject};
use super::state::Safety;
use super::state_file::{HIGHEST_FENCE, SENTINELS, StateFile, Storage, stable_hash};
use crate::engine::host::{Db, Host, Key};
use crate::engine::reply::{Error, shown};
use crate::engine::stored::TypeKind;
use crate::model::sale::Sale;

/// A power cut can lose the fences of about the last half minute. They count microseconds.
const FENCES_LOST_AT_MOST: u64 = 60_000_000;

/// What writes record and ask.
impl Safety {
    #[inline(always)]
    pub(in crate::engine) fn count_write(&mut self, host: &mut impl Host, subject: Subject) {
        self.persistence.count_write(&mut self.file, host, subject);
    }

    #[inline(always)]
    pub(in crate::engine) fn note_counter_write(&mut self) {
        self.has_taken_from_counter = true;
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
        self.file.numbers().raise(HIGHEST_FENCE, fence);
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

    fn way_out(&self, host: &impl Host) -> &'static str {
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
    pub(in crate::engine) fn may_be_held(&self, db: Db, name: &[u8], now_ms: u64) -> Result<bool, Error> {
        if (self.leases.stopped_until_ms() == 0 && !self.leases.has_evictions())
            || !self.config.stops_after_loss
        {
            return Ok(false);
        }
        self.look_for_lost_lease(stable_hash(db, name), now_ms)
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

/// What the server tells.
impl Safety {
    /// Reads what the last run has left. Gives a fence that is as high as any that it granted.
    pub(in crate::engine) fn start(
        &mut self,
        host: &mut impl Host,
        storage: Box<dyn Storage>,
        start: &Start,
        now_ms: u64,
    ) -> u64 {
        self.file = StateFile::open(storage);
        let [of_sales, of_locks] = self.persistence.start(&mut self.file, start);
        self.losses = Losses::read(&mut self.file);
        if of_locks == Some(Loss::MachineWentDown) {
            // The table of leases was not synced.
            self.leases.stop_all(&mut self.file, now_ms, None);
            let highest_fence = self.file.get(HIGHEST_FENCE);
            self.record_fence(highest_fence.saturating_add(FENCES_LOST_AT_MOST));
        }
        self.leases.start(&mut self.file, now_ms, of_locks.is_some());
        if of_sales.is_some() {
            self.losses.set(&mut self.file, BY_RESTART, true);
        }
        if start.is_start_up {
            self.most_sentinels = self.file.get(SENTINELS).min(u32::MAX.into());
            self.file.replicas().into_iter().for_each(|address| self.replicas.add_missing(address));
        } else {
            self.end_stops();
        }
        if host.is_replica() {
            self.replicas.forget_all("this server is a replica");
        }
        self.file.set_replicas(self.replicas.promotable());
        if self.has_lost_writes() {
            if self.replicas.missing() != 0 {
                self.losses.set(&mut self.file, REPLICA_HAS_THEM, true);
            }
            self.log_loss(host, of_sales.or(of_locks), now_ms);
        }
        self.persistence.follow_aof(&mut self.file, host);
        self.file.sync();
        self.is_outdated = true;
        self.publish(host);
        self.file.get(HIGHEST_FENCE)
    }

    fn log_loss(&self, host: &impl Host, loss: Option<Loss>, now_ms: u64) {
        let cause = loss.map_or("that was so before this restart", Loss::cause);
        let outlook = if host.is_replica() {
            "catching up with its primary will restore them".to_owned()
        } else if self.losses.are_sales_lost() {
            self.way_out(host).to_owned()
        } else {
            format!(
                "locks that it may have granted are refused for {} ms",
                self.leases.stopped_until_ms().saturating_sub(now_ms)
            )
        };
        host.log(&format!("This server has lost writes: {cause}. The way out: {outlook}."));
    }

    /// The server's folder or file name has changed.
    pub fn move_state_file(&mut self, storage: Box<dyn Storage>) {
        let old = self.file.move_to(storage);
        self.persistence.abandon(old);
    }

    /// Several times a second, and whenever the server's settings or role change.
    pub(in crate::engine) fn review(&mut self, host: &mut impl Host, now_ms: u64) {
        self.persistence.follow_aof(&mut self.file, host);
        self.leases.clear_ended(now_ms);
        if !self.has_lost_writes() {
            self.losses.set(&mut self.file, REPLICA_HAS_THEM, false);
        }
        self.publish(host);
    }

    pub(in crate::engine) fn begin_turn(&mut self, host: &mut impl Host) {
        self.persistence.begin_turn(&mut self.file, host);
    }

    /// Whether the server must soon wake, to write its AOF and to see that it has.
    pub(in crate::engine) fn is_aof_behind(&self) -> bool {
        self.persistence.is_aof_behind()
    }

    pub fn set_loading(&mut self, is_loading: bool) {
        self.persistence.set_loading(is_loading);
    }

    /// A snapshot of the data as this process has it is in place. The process may be a forked child.
    pub fn note_snapshot(&mut self, snapshot_id: u64) {
        self.persistence.note_snapshot(&mut self.file, snapshot_id);
    }

    /// `keeps_nothing` if the server has neither an AOF nor snapshots, and so is meant to start empty.
    pub fn shut_down(&mut self, host: &mut impl Host, keeps_nothing: bool) {
        if keeps_nothing && !host.is_replica() && self.replicas.promotable().next().is_none() {
            self.note_snapshot(0);
        }
        self.persistence.shut_down(&mut self.file, host);
    }

    pub fn note_eviction(&mut self, host: &mut impl Host, kind: TypeKind, db: Db, name: &[u8]) {
        match kind {
            TypeKind::Lock => self.leases.note_eviction(&mut self.file, stable_hash(db, name)),
            TypeKind::Sale => {
                self.losses.note_eviction(&mut self.file, stable_hash(db, name));
                host.log(&format!(
                    "The sale {} was evicted. A new sale of that name is stopped until SECKILL.RECOVER.",
                    shown(name)
                ));
            }
        }
    }

    /// A write from the primary or the AOF was refused. It may have been a lease that ends at `end_ms`.
    pub(in crate::engine) fn note_unapplied_write(
        &mut self,
        host: &mut impl Host,
        now_ms: u64,
        end_ms: Option<u64>,
    ) {
        if !self.losses.has(BY_REFUSAL) {
            host.log("This server has lost writes: it could not apply one. Only a full copy restores them.");
        }
        self.losses.set(&mut self.file, BY_REFUSAL, true);
        self.leases.stop_all(&mut self.file, now_ms, end_ms);
        self.publish(host);
    }

    /// This replica has loaded a full copy of its primary. Whatever it saved before is out of date.
    pub fn note_full_copy(&mut self, host: &mut impl Host) {
        self.persistence.follow_aof(&mut self.file, host);
        if self.persistence.has_ever_written() {
            [Subject::Sales, Subject::Locks].into_iter().for_each(|subject| self.count_write(host, subject));
        }
        self.losses.set(&mut self.file, BY_REFUSAL, false);
    }

    /// This replica follows its primary from where its own data ends.
    pub fn note_link_up(&mut self, host: &mut impl Host) {
        self.losses.set(&mut self.file, BY_RESTART | REPLICA_HAS_THEM, false);
        if !self.losses.has(BY_REFUSAL) {
            self.leases.end_stops(&mut self.file);
        }
        self.publish(host);
    }

    /// `FLUSHALL`: nothing is left that could be wrong.
    pub fn note_flush(&mut self, host: &mut impl Host) {
        self.end_stops();
        self.publish(host);
    }

    /// `SECKILL.RECOVER`.
    pub fn recover(&mut self, host: &mut impl Host) {
        if self.has_lost_writes() || self.losses.evicted_sales != 0 {
            host.log("An operator has declared the data right with SECKILL.RECOVER.");
        }
        self.end_stops();
        self.observe_replicas(host);
        self.replicas.go_on_without(0, "an operator sent SECKILL.RECOVER");
        self.most_sentinels = 0;
        self.publish(host);
    }

    fn end_stops(&mut self) {
        self.losses.set(&mut self.file, BY_RESTART | BY_REFUSAL | REPLICA_HAS_THEM, false);
        self.losses.forget_evictions(&mut self.file);
        self.leases.end_stops(&mut self.file);
        self.leases.forget_evictions();
    }
}
