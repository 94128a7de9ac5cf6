//! Sharing the faults out among topologies that run side by side, since each spends most of its time waiting.

use fastrand::Rng;

use crate::faults::Fault;
use crate::topology::Layout;

/// The faults of each topology with this layout. A run of `count` faults takes shuffled rounds of all that are
/// possible. Without a count it takes one round, but only one of the faults that keep a replica away for the whole
/// grace: `turn` says which.
pub fn lanes(
    possible: &[Fault],
    layout: Layout,
    count: Option<usize>,
    turn: usize,
    rng: &mut Rng,
) -> Vec<Vec<Fault>> {
    let mut faults = Vec::new();
    if let Some(count) = count {
        while faults.len() < count {
            let start = faults.len();
            faults.extend(possible);
            rng.shuffle(&mut faults[start..]);
        }
        faults.truncate(count.max(possible.len()));
    } else {
        let slow: Vec<_>;
        (slow, faults) = possible.iter().partition(|fault| matches!(fault, Fault::Replica(_)));
        faults.extend(slow.get(turn % slow.len().max(1)));
    }

    let mut lanes = vec![Vec::new(); if layout >= Layout::Sentinel { 2 } else { 1 }];
    let seconds = |fault: &Fault| fault.seconds_in(layout);
    rng.shuffle(&mut faults);
    faults.sort_by_key(seconds);
    for fault in faults.into_iter().rev() {
        let shortest = lanes.iter_mut().min_by_key(|lane| lane.iter().map(seconds).sum::<usize>());
        shortest.expect("there is a lane").push(fault);
    }
    lanes.iter_mut().for_each(|lane| rng.shuffle(lane));
    lanes
}
