//! The events that lose writes, and those that end the stop which follows.

use std::mem;

use super::leases::Leases;
use super::losses::{BY_REFUSAL, BY_RESTART, Losses, REPLICA_HAS_THEM};
use super::persistence::{Loss, Start, Subject};
use super::request::{Eviction, Request};
use super::state::Safety;
use super::state_file::{HIGHEST_FENCE, SENTINELS, StateFile, Storage, stable_hash};
use crate::engine::host::{Db, Host};
use crate::engine::reply::shown;
use crate::engine::stored::TypeKind;
use crate::model::lock::HIGHEST_PLAUSIBLE;

/// A power cut can lose the fences of about the last half minute. They count microseconds.
const FENCES_LOST_AT_MOST: u64 = 60_000_000;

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
        if self.file.get(HIGHEST_FENCE) > HIGHEST_PLAUSIBLE {
            self.file.set(HIGHEST_FENCE, 0);
        }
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
        // A reload comes in the same command as its flush.
        self.before_flush = None;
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
        self.persistence.is_aof_behind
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

    pub(in crate::engine) fn note_eviction(
        &mut self,
        host: &mut impl Host,
        kind: TypeKind,
        db: Db,
        name: &[u8],
    ) {
        let hash = stable_hash(db, name);
        let eviction = match kind {
            TypeKind::Lock => {
                Eviction::Lock { hash, lease_end_ms: Leases::recorded_end_ms(&mut self.file, hash) }
            }
            TypeKind::Sale => {
                let name = shown(name);
                host.log(&format!(
                    "The sale {name} was evicted. A new one of that name is stopped until SECKILL.RECOVER."
                ));
                Eviction::Sale(hash)
            }
        };
        self.record_eviction(eviction);
        self.next_request.evictions.push(eviction);
        (self.has_news_for_replicas, self.is_poll_due) = (true, true);
    }

    fn record_eviction(&mut self, eviction: Eviction) {
        match eviction {
            Eviction::Sale(hash) => self.losses.note_eviction(&mut self.file, hash),
            Eviction::Lock { hash, lease_end_ms } => self.leases.note_eviction(hash, lease_end_ms),
        }
    }

    /// On a replica.
    pub(in crate::engine) fn answer_request(&mut self, host: &mut impl Host, request: Request) {
        if request.follows_counter_write {
            self.count_write(host, Subject::Sales);
        }
        request.evictions.into_iter().for_each(|eviction| self.record_eviction(eviction));
        if !request.has_evicted_sales && mem::take(&mut self.losses.evicted_sales) != 0 {
            self.losses.save(&mut self.file);
        }
        host.acknowledge_to_primary();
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

    /// This replica has loaded a full copy of its primary, and now has this snapshot.
    pub fn note_full_copy(&mut self, host: &mut impl Host, snapshot_id: u64) {
        self.persistence.note_full_copy(&mut self.file, host, snapshot_id);
        self.losses.set(&mut self.file, BY_REFUSAL, false);
    }

    /// This replica follows its primary from where its own data ends.
    pub fn note_link_up(&mut self, host: &mut impl Host) {
        self.losses.set(&mut self.file, BY_RESTART | REPLICA_HAS_THEM, false);
        if !self.losses.has(BY_REFUSAL) {
            self.leases.end_stops();
            self.leases.save(&mut self.file);
        }
        self.publish(host);
    }

    /// `FLUSHALL`: nothing is left that could be wrong.
    pub fn note_flush(&mut self, host: &mut impl Host) {
        // When Valkey loads its own data again, it empties itself after the loading has begun.
        if !self.persistence.is_loading {
            self.before_flush = Some(self.end_stops());
            self.publish(host);
        }
    }

    /// The server loads its own data again, so the flush before that has made nothing right.
    pub fn note_reload(&mut self, host: &mut impl Host) {
        if let Some(before) = self.before_flush.take() {
            self.set_stops(before);
            self.publish(host);
        }
    }

    /// The running server loads this snapshot, which `DEBUG RELOAD NOSAVE` does without saving it first.
    pub fn note_return_to_snapshot(&mut self, host: &mut impl Host, snapshot_id: u64, now_ms: u64) {
        let [of_sales, of_locks] = self.persistence.go_back(&mut self.file, snapshot_id);
        let Some(loss) = of_sales.or(of_locks) else { return };
        if host.is_replica() {
            // Its offset stays, so its primary will not send those writes again.
            return self.note_unapplied_write(host, now_ms, None);
        }
        self.leases.start(&mut self.file, now_ms, of_locks.is_some());
        if of_sales.is_some() {
            self.losses.set(&mut self.file, BY_RESTART, true);
        }
        self.log_loss(host, Some(loss), now_ms);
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

    /// Gives the stops that there were.
    fn end_stops(&mut self) -> (Losses, Leases) {
        self.has_news_for_replicas |= self.losses.evicted_sales != 0;
        self.set_stops(Default::default())
    }

    fn set_stops(&mut self, (losses, leases): (Losses, Leases)) -> (Losses, Leases) {
        losses.save(&mut self.file);
        leases.save(&mut self.file);
        (mem::replace(&mut self.losses, losses), mem::replace(&mut self.leases, leases))
    }
}
