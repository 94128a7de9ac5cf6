//! The timer's part in waiting for replicas: closing rounds, asking, releasing replies and running the grace.

use std::mem;

use super::config::WaitReplicas;
use super::request::Request;
use super::state::Safety;
use super::state_file::{HIGHEST_FENCE, SENTINELS};
use super::waiting::unreplicated;
use crate::engine::host::{ClientId, Host};
use crate::engine::reply::Reply;

/// A replica's acknowledgement normally wakes the server. This is for one that an I/O thread reads.
const POLL_MS: u64 = 2;
/// A longer time between two crons means that the server was frozen. At the lowest `hz` it is a second.
const LONGEST_CRON_GAP_MS: u64 = 2000;
const TOO_LATE: &str = "too few replicas acknowledged the write in time";

impl Safety {
    /// Comes first in the timer's callback, when every earlier write is in the replication stream.
    pub(in crate::engine) fn poll(&mut self, now_us: u64, host: &mut impl Host, may_replicate: bool) {
        if self.poll_delay_ms().is_none() {
            return;
        }
        // A stall of this server is not the replicas' fault, so little of it counts against them.
        let timeout_us = self.config.wait_timeout_ms * 1000;
        self.running_us += (now_us - mem::replace(&mut self.polled_us, now_us)).min(timeout_us / 4 + 5000);
        let offset = self.observe_replicas(host);
        let timed_out_us = self.running_us.checked_sub(timeout_us);
        timed_out_us.into_iter().for_each(|asked_us| self.replicas.time_out(asked_us));
        if self.rounds.is_open {
            self.rounds.close(offset, self.running_us);
            self.replicas.is_request_due = true;
        }
        // Replicating during a pause crashes the server.
        if may_replicate {
            self.ask_replicas(host, offset);
        } else if host.is_replica() {
            (self.replicas.is_request_due, self.has_news_for_replicas) = (false, false);
        }
        let acknowledged = match self.config.wait_replicas {
            WaitReplicas::Auto => self.replicas.offset_of_all(),
            WaitReplicas::Count(count) => self.replicas.offset_of(count),
        };
        acknowledged.into_iter().for_each(|offset| self.rounds.acknowledge(offset));
        timed_out_us.into_iter().for_each(|closed_us| self.rounds.time_out(closed_us));
        self.is_poll_due = false;
        if !self.replicas.news.is_empty() {
            self.publish(host);
        }
    }

    fn ask_replicas(&mut self, host: &mut impl Host, offset: u64) {
        let is_asking = mem::take(&mut self.replicas.is_request_due) && self.replicas.is_worth_asking(offset);
        if is_asking {
            self.replicas.note_request(offset, self.running_us);
        }
        if mem::take(&mut self.has_news_for_replicas) || is_asking {
            let (highest_fence, has_evicted_sales) =
                (self.file.get(HIGHEST_FENCE), self.losses.evicted_sales != 0);
            Request { highest_fence, has_evicted_sales, ..mem::take(&mut self.next_request) }.send(host);
        }
    }

    /// Sends the replies of rounds that have ended. Those of a safe round wait until the events up to that
    /// round are `in_streams`.
    pub(in crate::engine) fn release(&mut self, host: &mut impl Host, in_streams: u64) {
        let (safe, ended) = (self.rounds.safe, self.rounds.ended);
        let is_due = |&round: &u64| if round <= safe { round <= in_streams } else { round <= ended };
        while let Some(round) = self.held.oldest_round().filter(is_due) {
            let Some((client, reply)) = self.held.pop() else { continue };
            let has_failed = round > safe || round <= self.rounds.abandoned;
            self.replies_timed_out += u64::from(has_failed);
            host.unblock(client, if has_failed { unreplicated(TOO_LATE) } else { reply });
        }
    }

    /// How long the timer may sleep, if safety needs it at all.
    pub(in crate::engine) fn poll_delay_ms(&self) -> Option<u64> {
        if self.rounds.is_open || self.is_outdated || self.is_poll_due {
            return Some(0);
        }
        (self.is_waiting() || self.replicas.has_unanswered() || self.replicas.is_request_due)
            .then_some(POLL_MS)
    }

    /// Whether an acknowledgement would let something go out.
    pub(in crate::engine) fn is_waiting(&self) -> bool {
        self.rounds.is_waiting() || self.held.oldest_round().is_some()
    }

    /// Runs the grace of missing replicas, as long as no failover can be under way without this server.
    pub(in crate::engine) fn run_grace(&mut self, now_us: u64, host: &mut impl Host) {
        let elapsed_ms = now_us / 1000 - mem::replace(&mut self.last_cron_us, now_us) / 1000;
        let sentinels = host.sentinels_in_touch();
        self.most_sentinels = self.most_sentinels.max(sentinels);
        self.file.set_and_sync(SENTINELS, self.most_sentinels);
        self.is_poll_due |= !self.rounds.are_all_safe() || self.has_news_for_replicas;
        if self.replicas.missing() == 0 {
            return;
        }
        let (is_in_touch, grace_ms) = match host.cluster_peers() {
            Some(peers) => {
                (2 * peers.in_touch > peers.primaries, self.config.replica_grace_ms.max(peers.timeout_ms))
            }
            None => (
                2 * sentinels > self.most_sentinels || self.most_sentinels == 0,
                self.config.replica_grace_ms,
            ),
        };
        let was_running = elapsed_ms <= LONGEST_CRON_GAP_MS && !self.persistence.is_loading;
        let may_run = is_in_touch && was_running && !self.asks_to_be_replaced();
        self.replicas.run_grace(may_run.then_some(elapsed_ms), grace_ms);
    }

    /// Its errors tell an operator or the Sentinels to promote a replica, which they may do at any time.
    fn asks_to_be_replaced(&self) -> bool {
        self.config.stops_after_loss
            && self.has_better_replica()
            && (self.losses.are_sales_lost() || self.most_sentinels != 0)
    }

    /// A replica has come online, or gone.
    pub(in crate::engine) fn note_replica_change(&mut self) {
        (self.is_outdated, self.is_poll_due) = (true, true);
        // A new replica may get no lock from which to learn the fence.
        self.has_news_for_replicas |= self.file.get(HIGHEST_FENCE) != 0;
    }

    pub(in crate::engine) fn note_demotion(&mut self, host: &mut impl Host) {
        self.rounds.abandon();
        self.replicas.forget_all("this server is now a replica");
        self.demotions.note_demotion();
        self.publish(host);
    }

    pub fn note_connection(&mut self, client: ClientId) {
        self.demotions.restart(client);
    }

    pub(in crate::engine) fn note_disconnection(&mut self, client: ClientId) {
        self.demotions.forget(client);
    }

    /// Drops the client's held reply, if it has one, and gives the error that takes its place.
    pub(in crate::engine) fn give_up(&mut self, client: ClientId) -> Option<Reply> {
        self.held.take(client).map(|_| unreplicated(TOO_LATE))
    }
}
