//! Losing a primary or a replica. With no module setting, each outage lasts until selling has resumed by itself.

use fastrand::Rng;
use harness::wait_until;

use super::restarts::has_lost_sales;
use crate::history::{GRACE, Micros};
use crate::shop::Shop;
use crate::topology::{Layout, Topology};
use crate::traffic::{Split, Traffic};

/// Long enough for a primary to notice that its replica is missing, and to sell if it wrongly goes on.
const LINGER: Micros = 2_500_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    Killed,
    Frozen,
    CutOff,
    /// With a Sentinel, or with other nodes of the cluster.
    CutOffInCompany,
}

pub struct Outage<'a> {
    topology: &'a mut Topology,
    traffic: &'a Traffic,
    rng: &'a mut Rng,
    primary: usize,
    replica: usize,
}

/// The faults that replace the primary give the time that the failover took.
impl<'a> Outage<'a> {
    pub fn of(shop: Shop, topology: &'a mut Topology, traffic: &'a Traffic, rng: &'a mut Rng) -> Self {
        let primary = topology.owner(shop);
        Self { primary, replica: topology.replica_of(primary), topology, traffic, rng }
    }

    pub fn lose_primary(mut self, loss: Loss) -> Micros {
        let side = self.side_of(self.primary, loss);
        self.topology.expect_failover(self.replica);
        // On loopback a replica hardly lags, so without this a failover would have nothing to lose.
        self.topology.network.cut(&[self.primary], &[self.replica]);
        self.traffic.pause(self.rng.u64(50..400));
        let began = self.traffic.now();
        self.strike(&side, loss);
        self.split_clients(&side, loss == Loss::Killed);
        self.topology.wait_for_failover(self.replica);
        self.topology.calm_down_without(&side);
        let failover = self.traffic.now() - began;

        self.wait_for_selling();
        if matches!(loss, Loss::CutOff | Loss::CutOffInCompany) {
            // A plain pair's primary cannot know that it was replaced, so its operator must be quicker.
            let outlasts_grace = self.topology.layout() != Layout::Pair && self.resumes_alone();
            self.traffic.pause_until(began + LINGER + if outlasts_grace { GRACE } else { 0 });
        }
        self.bring_back(self.primary, loss);
        self.finish_failover();
        failover
    }

    /// The primary is back before anyone has missed it. If it has lost writes, it must not be copied.
    pub fn restart_primary(self) -> Micros {
        let began = self.traffic.now();
        self.topology.server_mut(self.primary).kill();
        self.split_clients(&[self.primary], true);
        self.topology.server_mut(self.primary).restart();
        // One that has lost only locks goes on by itself when their leases end, and needs no failover.
        if has_lost_sales(&self.topology.servers()[self.primary]) {
            // Time for the replica to try.
            self.traffic.pause_until(self.traffic.now() + LINGER);
            if self.topology.layout() == Layout::Sentinel {
                self.topology.expect_failover(self.replica);
                self.topology.wait_for_failover(self.replica);
            } else {
                self.topology.force_failover(self.replica);
            }
            let failover = self.traffic.now() - began;
            self.wait_for_selling();
            self.finish_failover();
            failover
        } else {
            assert!(self.topology.setup.has_aof, "the primary did not notice that it has lost writes");
            self.traffic.split_clients(None);
            self.traffic.now() - began
        }
    }

    pub fn force_failover(self) -> Micros {
        let began = self.traffic.now();
        self.split_clients(&[self.primary], false);
        self.topology.force_failover(self.replica);
        let failover = self.traffic.now() - began;
        self.wait_for_selling();
        self.traffic.pause(self.rng.u64(200..1000));
        self.finish_failover();
        failover
    }

    /// The primary waits for the replica, and then hands over.
    pub fn hand_over(self) {
        if let Some(cluster) = self.topology.cluster() {
            return cluster.promote(self.replica);
        }
        let mut old = self.topology.servers()[self.primary].client();
        wait_until("the failover starts", || old.call("FAILOVER") == "OK");
        wait_until("the failover ends", || old.info("replication", "master_failover_state") == "no-failover");
    }

    pub fn lose_replica(mut self, loss: Loss, is_brief: bool) {
        let side = self.side_of(self.replica, loss);
        self.traffic.split_clients(Some(Split { unreachable: self.ports(&side), ..Split::default() }));
        self.strike(&side, loss);
        self.traffic.pause(self.rng.u64(300..2500));
        if !is_brief {
            self.wait_for_selling();
        }
        self.bring_back(self.replica, loss);
        self.traffic.split_clients(None);
    }

    /// The node that is lost, and then any that are cut off with it.
    fn side_of(&self, node: usize, loss: Loss) -> Vec<usize> {
        let company = (loss == Loss::CutOffInCompany).then(|| self.topology.minority_beside(node));
        [vec![node], company.unwrap_or_default()].concat()
    }

    fn strike(&mut self, side: &[usize], loss: Loss) {
        match loss {
            Loss::Killed => self.topology.server_mut(side[0]).kill(),
            Loss::Frozen => self.topology.servers()[side[0]].freeze(),
            Loss::CutOff | Loss::CutOffInCompany => self.topology.cut_off(side),
        }
    }

    fn bring_back(&mut self, node: usize, loss: Loss) {
        self.topology.network.heal();
        match loss {
            Loss::Killed => self.topology.server_mut(node).restart(),
            Loss::Frozen => self.topology.servers()[node].thaw(),
            Loss::CutOff | Loss::CutOffInCompany => {}
        }
    }

    fn split_clients(&self, side: &[usize], may_lack_data: bool) {
        let unreachable = self.ports(side);
        self.traffic.split_clients(Some(Split {
            old_primary: Some(unreachable[0]),
            unreachable,
            may_lack_data,
        }));
    }

    fn ports(&self, nodes: &[usize]) -> Vec<u16> {
        nodes.iter().filter_map(|&node| Some(self.topology.servers().get(node)?.port())).collect()
    }

    /// With a number for `seckill.wait-replicas`, a primary sells nothing until it has that many again.
    fn resumes_alone(&self) -> bool {
        self.topology.setup.wait_replicas.is_none_or(|count| count == 0)
    }

    fn wait_for_selling(&self) {
        if self.resumes_alone() {
            self.traffic.wait_for_selling();
        }
    }

    /// The old primary keeps its clients for as long as it thinks that it is one.
    fn finish_failover(&self) {
        self.topology.wait_for_demotion(self.primary, self.replica);
        self.traffic.split_clients(None);
    }
}
