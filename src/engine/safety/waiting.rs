//! What becomes of a write's reply: it is sent, held for its round, or replaced by an error.

use std::mem;

use super::config::WaitReplicas;
use super::replicas::Demand;
use super::state::Safety;
use crate::engine::host::{ClientId, Host};
use crate::engine::reply::{Answer, Error, Reply};
use crate::engine::scheduler::Scheduler;

pub fn unreplicated(cause: &str) -> Reply {
    Reply::Error(Error::new(
        "UNREPLICATED",
        format_args!("{cause}: the outcome is unknown, so resend with the same id"),
    ))
}

const TOO_FEW: &str = "too few replicas are online";

/// Sends a blocked client its reply now.
pub fn answer(scheduler: &mut Scheduler, host: &mut impl Host, client: ClientId, reply: Reply) {
    scheduler.count_reply();
    host.unblock(client, reply);
}

impl Safety {
    /// Gives the replication offset.
    #[inline(never)]
    pub(super) fn observe_replicas(&mut self, host: &mut impl Host) -> u64 {
        self.is_outdated = false;
        let replication = host.replication();
        if self.config.wait_replicas == WaitReplicas::Count(0) {
            self.replicas.forget_all("seckill.wait-replicas is 0");
        } else if !host.is_replica() {
            self.replicas.observe(&replication);
        }
        replication.offset
    }

    #[inline(always)]
    fn demand(&mut self, host: &mut impl Host) -> Demand {
        if self.is_outdated {
            self.observe_replicas(host);
            self.publish(host);
        }
        self.last_demand()
    }

    /// Whether a command that would take something must be refused.
    #[inline(always)]
    pub fn lacks_replicas(&mut self, host: &mut impl Host) -> bool {
        self.demand(host) == Demand::Refuse && !host.is_replay()
    }

    /// The round that a write's events must wait for, or 0 if they can go out at once.
    #[inline(always)]
    pub(in crate::engine) fn round_for_events(&mut self, host: &mut impl Host) -> u64 {
        if self.demand(host) == Demand::Nothing || host.is_replay() { 0 } else { self.rounds.current() }
    }

    /// Events of rounds up to this one may go out. With too few replicas none may, since those that a
    /// restart has loaded belong to no round.
    pub(in crate::engine) fn safe_round(&self) -> Option<u64> {
        (self.last_demand() != Demand::Refuse).then_some(self.rounds.safe)
    }

    /// For a command whose reply a shop acts on: fails if the reply would have to wait and cannot.
    #[inline(always)]
    pub(in crate::engine) fn check_can_wait(
        &mut self,
        scheduler: &mut Scheduler,
        host: &mut impl Host,
    ) -> Result<(), Error> {
        if self.demand(host) == Demand::Nothing
            || self.config.wait_replicas != WaitReplicas::Auto
            || host.can_block()
            || host.is_replay()
        {
            return Ok(());
        }
        self.ask_newcomers(scheduler, host);
        Err(Error::new(
            "CANTWAIT",
            "a reply in MULTI or a script cannot wait for replicas: send the command by itself, or add NOWAIT \
             and send SECKILL.SYNC afterwards, or accept the risk with seckill.wait-replicas 0",
        ))
    }

    /// Has the timer close the current round in this turn of the event loop.
    #[inline]
    pub(in crate::engine) fn open_round(&mut self, scheduler: &mut Scheduler, host: &mut impl Host) {
        if !mem::replace(&mut self.rounds.is_open, true) {
            host.report_wakes();
            host.set_timer(Some(0));
            scheduler.note_armed_now();
        }
    }

    /// For a write whose reply does not wait.
    #[inline(always)]
    pub(in crate::engine) fn ask_newcomers(&mut self, scheduler: &mut Scheduler, host: &mut impl Host) {
        if self.replicas.has_unasked {
            self.open_round(scheduler, host);
        }
    }

    /// Whether a reply that reports a write cannot simply be sent.
    #[inline(always)]
    pub(in crate::engine) fn must_hold(&mut self, scheduler: &mut Scheduler, host: &mut impl Host) -> bool {
        let demand = self.demand(host);
        self.ask_newcomers(scheduler, host);
        demand != Demand::Nothing
    }

    /// Answers a blocked client with a reply that reports a write.
    pub(in crate::engine) fn answer_waiter(
        &mut self,
        scheduler: &mut Scheduler,
        host: &mut impl Host,
        client: ClientId,
        reply: Reply,
    ) {
        if !self.must_hold(scheduler, host) {
            answer(scheduler, host, client, reply);
        } else if self.last_demand() == Demand::Refuse {
            answer(scheduler, host, client, unreplicated(TOO_FEW));
        } else {
            self.hold(scheduler, host, client, reply);
        }
    }

    /// Blocks the caller and holds its reply, or gives a reply to send now if it cannot wait.
    #[inline(never)]
    pub(in crate::engine) fn hold_for_caller(
        &mut self,
        scheduler: &mut Scheduler,
        host: &mut impl Host,
        reply: Reply,
    ) -> Option<Reply> {
        if !host.can_block() {
            self.unwaited_writes += 1;
            return Some(reply);
        }
        if self.last_demand() == Demand::Refuse {
            return Some(unreplicated(TOO_FEW));
        }
        // On no key, since a client that a cluster redirected would send the write again by itself.
        host.block(None);
        self.hold(scheduler, host, host.client_id(), reply);
        None
    }

    fn hold(&mut self, scheduler: &mut Scheduler, host: &mut impl Host, client: ClientId, reply: Reply) {
        self.open_round(scheduler, host);
        self.held.hold(self.rounds.current(), client, reply);
    }

    /// `SECKILL.SYNC`.
    pub fn sync(&mut self, host: &mut impl Host) -> Result<Answer, Error> {
        if host.is_in_transaction() {
            return Err(Error::syntax("SECKILL.SYNC cannot wait in MULTI or a script: send it afterwards"));
        }
        Ok(match (self.demotions.restart(host.client_id()), host.is_replica()) {
            (false, false) => Answer::OnceReplicated(Reply::Ok),
            (true, _) => Answer::Now(unreplicated("this server has been demoted")),
            (_, true) => Answer::Now(unreplicated("this server is a replica")),
        })
    }
}
