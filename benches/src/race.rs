//! The server's processor time for pipelined workloads that take turns.

use crate::run::{Run, in_turn, processor_seconds, progress};
use crate::samples::Samples;
use crate::wire::{Batch, Wire};
use crate::workload::{Way, Work, Workload};

/// A workload, and the size of its batches if it has any.
pub type Entrant = (Work, Way, Option<usize>);

/// Gives the nanoseconds for each of `steps` commands, or purchases in batches, under the work and `label`.
pub fn race(run: &Run, rounds: usize, steps: usize, contests: impl Iterator<Item = Vec<Entrant>>) -> Samples {
    let server = run.server().start();
    let (mut client, mut wire) = (server.client(), Wire::to(&server));
    let mut encode = |(work, way, batch)| {
        let workload = Workload::new(&mut client, work, way, batch)?;
        Some((workload.pipelined(0..steps).collect(), label(way, batch), workload))
    };
    let mut contests: Vec<Vec<(Vec<Batch>, String, Workload)>> =
        contests.map(|entrants| entrants.into_iter().filter_map(&mut encode).collect()).collect();
    let mut samples = Samples::default();
    for round in progress("rounds", rounds).wrap_iter(0..rounds) {
        for (batches, label, workload) in contests.iter_mut().flat_map(|entrants| in_turn(entrants, round)) {
            workload.prepare(&mut client);
            let seconds =
                processor_seconds(&mut client, || batches.iter().for_each(|batch| wire.exchange(batch)));
            workload.verify(&mut client, steps);
            samples.add(&[workload.work.label(), label], seconds * 1e9 / steps as f64);
        }
    }
    samples
}

pub fn label(way: Way, batch: Option<usize>) -> String {
    batch.map_or_else(|| way.label().to_owned(), |size| format!("{}, {size} a batch", way.label()))
}
