//! Sharing the faults out among topologies that run side by side, since each spends most of its time waiting.

use fastrand::Rng;

use crate::faults::Fault;
use crate::topology::Layout;

/// About how long a topology lives. A longer life means fewer starts, but more to copy and to audit.
const SHORT_LANE_SECONDS: usize = 45;
const LONG_LANE_SECONDS: usize = 120;

/// The faults of one topology.
pub struct Lane {
    pub layout: Layout,
    pub has_aof: bool,
    pub faults: Vec<Fault>,
}

impl Lane {
    pub fn seconds(&self) -> usize {
        self.faults.iter().map(|fault| fault.seconds_in(self.layout)).sum()
    }
}

/// Takes `count` faults from shuffled rounds of all that are `possible`, and at least one whole round.
pub fn long(possible: &[Fault], layout: Layout, count: usize, rng: &mut Rng) -> Vec<Lane> {
    let mut faults = Vec::new();
    while faults.len() < count {
        let start = faults.len();
        faults.extend(possible);
        rng.shuffle(&mut faults[start..]);
    }
    faults.truncate(count.max(possible.len()));
    share_out(faults, layout, LONG_LANE_SECONDS, rng)
}

/// Takes each fault once, but only one of those that keep a replica away for the whole grace: `turn` says which.
pub fn short(possible: &[Fault], layout: Layout, turn: usize, rng: &mut Rng) -> Vec<Lane> {
    let (slow, mut faults): (Vec<_>, Vec<_>) =
        possible.iter().partition(|fault| matches!(fault, Fault::Replica(_)));
    faults.extend(slow.get(turn % slow.len().max(1)));
    share_out(faults, layout, SHORT_LANE_SECONDS, rng)
}

/// Where there are replicas, every second lane has the AOF.
fn share_out(mut faults: Vec<Fault>, layout: Layout, lane_seconds: usize, rng: &mut Rng) -> Vec<Lane> {
    let (is_single, seconds) = (layout == Layout::Single, |fault: &Fault| fault.seconds_in(layout));
    let count =
        faults.iter().map(seconds).sum::<usize>().div_ceil(lane_seconds).max(if is_single { 1 } else { 2 });
    let new_lane = |index| Lane { layout, has_aof: is_single || index % 2 == 1, faults: Vec::new() };
    let mut lanes: Vec<_> = (0..count).map(new_lane).collect();
    rng.shuffle(&mut lanes);
    rng.shuffle(&mut faults);
    faults.sort_by_key(seconds);
    for fault in faults.into_iter().rev() {
        let fitting = lanes.iter_mut().filter(|lane| fault.is_possible_with(lane.has_aof));
        fitting.min_by_key(|lane| lane.seconds()).expect("there is a lane of each kind").faults.push(fault);
    }
    lanes.iter_mut().for_each(|lane| rng.shuffle(&mut lane.faults));
    lanes
}
