//! All that decides whether a write may be made and answered, and how that is shown to operators.

use super::config::{Config, WaitReplicas};
use super::demotions::Demotions;
use super::held_replies::HeldReplies;
use super::leases::Leases;
use super::losses::Losses;
use super::persistence::Persistence;
use super::replicas::{Demand, Replicas};
use super::request::Request;
use super::rounds::Rounds;
use super::state_file::StateFile;
use crate::engine::host::Host;

#[derive(Default)]
pub struct Safety {
    pub config: Config,

    pub(super) replicas: Replicas,
    /// A replica has come or gone since `replicas` was last told who is online.
    pub(super) is_outdated: bool,
    /// The timer has to look at the replicas although nothing waits.
    pub(super) is_poll_due: bool,
    /// What the next request will tell replicas, and whether to send it even if no write needs one.
    pub(super) next_request: Request,
    pub(super) has_news_for_replicas: bool,
    pub(super) rounds: Rounds,
    pub(super) held: HeldReplies,
    pub(super) demotions: Demotions,
    /// Time that stands still while the server is stalled, and the monotonic time at which it was read.
    pub(super) running_us: u64,
    pub(super) polled_us: u64,
    pub(super) last_cron_us: u64,
    pub(super) most_sentinels: u64,
    pub(super) replies_timed_out: u64,
    pub(super) unwaited_writes: u64,

    pub(super) file: StateFile,
    pub(super) persistence: Persistence,
    pub(super) losses: Losses,
    pub(super) leases: Leases,
    /// What the last flush has ended. `DEBUG RELOAD` flushes too, and then loads the same data.
    pub(super) before_flush: Option<(Losses, Leases)>,

    /// What the log last said.
    was_stopped: bool,
    had_lost_writes: bool,
}

impl Safety {
    #[inline(always)]
    pub(super) fn last_demand(&self) -> Demand {
        match self.config.wait_replicas {
            WaitReplicas::Auto => self.replicas.demand,
            WaitReplicas::Count(0) => Demand::Nothing,
            WaitReplicas::Count(count) if self.replicas.online < count => Demand::Refuse,
            WaitReplicas::Count(_) => Demand::Wait,
        }
    }

    pub(super) fn has_lost_writes(&self) -> bool {
        self.losses.are_sales_lost() || self.leases.stopped_until_ms() != 0
    }

    #[inline(always)]
    pub(super) fn are_sales_stopped(&self) -> bool {
        self.losses.are_sales_lost() && self.config.stops_after_loss
    }

    /// Why purchases are refused, if they are.
    fn stop_cause(&self, is_replica: bool) -> Option<&'static str> {
        if self.are_sales_stopped() {
            Some("this server has lost writes")
        } else {
            (!is_replica && self.last_demand() == Demand::Refuse).then_some("it has too few replicas")
        }
    }

    /// Tells the log, the state file and the server of whatever has changed.
    pub(super) fn publish(&mut self, host: &mut impl Host) {
        if !self.replicas.news.is_empty() {
            self.replicas.news.drain(..).for_each(|line| host.log(&line));
            self.file.set_replicas(self.replicas.promotable());
        }
        let (is_replica, has_lost_writes) = (host.is_replica(), self.has_lost_writes());
        if self.had_lost_writes && !has_lost_writes {
            host.log("This server no longer lacks any write.");
        }
        let cause = self.stop_cause(is_replica);
        match cause {
            Some(cause) if !self.was_stopped => host.log(&format!("Selling has stopped: {cause}.")),
            None if self.was_stopped => host.log("Selling has resumed."),
            _ => {}
        }
        (self.was_stopped, self.had_lost_writes) = (cause.is_some(), has_lost_writes);
        let refuses_copies = has_lost_writes && self.config.stops_after_loss && !is_replica;
        host.refuse_peers(refuses_copies, refuses_copies && self.has_better_replica());
    }

    pub(super) fn has_better_replica(&self) -> bool {
        self.losses.has(super::losses::REPLICA_HAS_THEM)
    }

    pub(in crate::engine) fn report(&self, is_replica: bool, now_ms: u64, field: &mut dyn FnMut(&str, u64)) {
        let locks_wait_ms = self.leases.stopped_until_ms().saturating_sub(now_ms);
        field("replies_timed_out", self.replies_timed_out);
        field("unwaited_writes", self.unwaited_writes);
        field("replies_awaiting_replicas", self.held.len() as u64);
        field("selling", self.stop_cause(is_replica).is_none().into());
        field("lost_writes", (self.losses.are_sales_lost() || locks_wait_ms != 0).into());
        field("aof_behind", self.is_aof_behind().into());
        field("replicas_in_step", self.replicas.in_step() as u64);
        field("replicas_missing", self.replicas.missing() as u64);
        field("evicted_sales", self.losses.evicted_sales);
        field("locks_wait_ms", locks_wait_ms);
    }
}
