//! The faults, and which of them each topology can suffer.

mod hiccups;
mod outages;
mod restarts;
mod slots;

use fastrand::Rng;

use crate::history::Episode;
use crate::topology::{Layout, Topology};
use crate::traffic::Traffic;
pub use outages::Loss;
use outages::Outage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Crash,
    RewriteAsSnapshot,
    RewriteAsCommands,
    CrashDuringRewrite,
    Primary(Loss),
    PrimaryRestart { has_aof: bool },
    ForcedFailover,
    Handover,
    Replica(Loss),
    ReplicaBriefly(Loss),
    Reshard,
    AtomicMigration,
    Pause,
    DroppedReplies,
    OutOfMemory,
}

use Fault::*;
use Loss::*;

impl Fault {
    pub fn possible_in(layout: Layout, migrates_atomically: bool) -> Vec<Self> {
        let mut faults = vec![Pause, DroppedReplies, OutOfMemory];
        if layout == Layout::Single {
            faults.extend([Crash, RewriteAsSnapshot, RewriteAsCommands, CrashDuringRewrite]);
            return faults;
        }
        let replica_cut_off = if layout == Layout::Pair { CutOff } else { CutOffInCompany };
        faults.extend([Killed, Frozen, CutOff].map(Primary));
        faults.extend([Killed, Frozen, replica_cut_off].map(Replica));
        faults.extend([false, true].map(|has_aof| PrimaryRestart { has_aof }));
        faults.extend([ForcedFailover, ReplicaBriefly(Killed), ReplicaBriefly(CutOff)]);
        faults.extend(match layout {
            Layout::Sentinel => &[Primary(CutOffInCompany)][..],
            Layout::Cluster => &[Primary(CutOffInCompany), Handover, Reshard, Reshard],
            _ => &[Handover],
        });
        if layout == Layout::Cluster && migrates_atomically {
            faults.extend([AtomicMigration; 2]);
        }
        faults
    }

    pub fn is_possible_with(self, has_aof: bool) -> bool {
        self != PrimaryRestart { has_aof: !has_aof }
    }

    /// Roughly, so that the faults can be shared out evenly.
    pub fn seconds_in(self, layout: Layout) -> usize {
        match self {
            Replica(_) => 18,
            Primary(CutOff | CutOffInCompany) if layout != Layout::Pair => 20,
            Primary(_) | PrimaryRestart { .. } | ForcedFailover => 6,
            _ => 2,
        }
    }

    pub fn name(self) -> String {
        let how = |loss| match loss {
            Killed => "killed",
            Frozen => "frozen",
            CutOff => "cut off",
            CutOffInCompany => "cut off with a minority",
        };
        match self {
            Crash => "kill -9 and restart from the AOF".into(),
            RewriteAsSnapshot => "AOF rewrite as a snapshot, then kill -9".into(),
            RewriteAsCommands => "AOF rewrite as commands, then kill -9".into(),
            CrashDuringRewrite => "kill -9 during an AOF rewrite".into(),
            Primary(loss) => format!("primary {}", how(loss)),
            PrimaryRestart { has_aof: true } => "primary killed and restarted at once, from the AOF".into(),
            PrimaryRestart { has_aof: false } => {
                "primary killed and restarted at once, without its data".into()
            }
            ForcedFailover => "forced failover of a live primary".into(),
            Handover => "planned failover".into(),
            Replica(loss) => format!("replica {}", how(loss)),
            ReplicaBriefly(loss) => format!("replica {} for up to 2.5 s", how(loss)),
            Reshard => "key-by-key resharding".into(),
            AtomicMigration => "atomic slot migration".into(),
            Pause => "CLIENT PAUSE".into(),
            DroppedReplies => "dropped replies and connections".into(),
            OutOfMemory => "maxmemory".into(),
        }
    }
}

/// Returns once the servers have recovered and every client is served again.
pub fn inject(fault: Fault, topology: &mut Topology, traffic: &Traffic, rng: &mut Rng) -> Episode {
    let shop = topology.shops()[rng.usize(..topology.shops().len())];
    let (began, mut failover) = (traffic.now(), 0);
    match fault {
        Crash => restarts::crash(topology.server_mut(0), traffic, rng),
        RewriteAsSnapshot | RewriteAsCommands => {
            restarts::rewrite_aof(topology.primary_for(shop), fault == RewriteAsSnapshot);
            restarts::crash(topology.server_mut(0), traffic, rng);
        }
        CrashDuringRewrite => {
            restarts::begin_slow_rewrite(topology.primary_for(shop));
            restarts::crash(topology.server_mut(0), traffic, rng);
        }
        Primary(loss) => failover = Outage::of(shop, topology, traffic, rng).lose_primary(loss),
        PrimaryRestart { .. } => failover = Outage::of(shop, topology, traffic, rng).restart_primary(),
        ForcedFailover => failover = Outage::of(shop, topology, traffic, rng).force_failover(),
        Handover => Outage::of(shop, topology, traffic, rng).hand_over(),
        Replica(loss) => Outage::of(shop, topology, traffic, rng).lose_replica(loss, false),
        ReplicaBriefly(loss) => Outage::of(shop, topology, traffic, rng).lose_replica(loss, true),
        Reshard | AtomicMigration => {
            let move_slot = if fault == Reshard { slots::reshard } else { slots::migrate_atomically };
            move_slot(topology.cluster().expect("only a cluster has slots"), &shop.stream(), traffic, rng);
        }
        Pause => hiccups::pause(topology.primary_for(shop), traffic, rng),
        DroppedReplies => hiccups::drop_replies(topology.primary_for(shop), traffic),
        OutOfMemory => hiccups::exhaust_memory(topology.primary_for(shop), traffic, rng),
    }
    topology.wait_until_settled();
    traffic.wait_for_every_client();
    topology.wait_until_in_step();
    Episode { fault: fault.name(), began, ended: traffic.now(), failover }
}
