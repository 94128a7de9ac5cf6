//! The cost of the same operations on a small thing and on a large one, each on a server of its own, in turns.

use harness::{Client, Server};

use crate::run::{Run, in_turn, processor_seconds, progress};
use crate::samples::{Record, Samples};
use crate::table::{Table, count, figure};
use crate::wire::{Request, Wire, batches};
use crate::workload::PIPELINE_DEPTH;

const SIDES: [&str; 2] = ["small", "large"];

/// One of the two servers.
pub struct Subject {
    /// How many orders or holders the thing has.
    pub size: usize,
    pub client: Client,
    pub wire: Wire,
    results: Vec<(&'static str, f64)>,
    _server: Server,
}

impl Subject {
    pub fn note(&mut self, row: &'static str, value: f64) {
        self.results.push((row, value));
    }

    /// Notes the server's nanoseconds for each of the pipelined requests.
    pub fn time(&mut self, row: &'static str, requests: impl Iterator<Item = Request>) {
        let encoded: Vec<_> = batches(requests, PIPELINE_DEPTH).collect();
        let requests: usize = encoded.iter().map(|batch| batch.expected.len()).sum();
        let seconds = processor_seconds(&mut self.client, || {
            encoded.iter().for_each(|batch| self.wire.exchange(batch))
        });
        self.note(row, seconds * 1e9 / requests as f64);
    }
}

/// `fill` makes the thing, and gives what the rounds need to remember about it.
pub fn measure<T>(
    run: &Run,
    sizes: [usize; 2],
    rounds: usize,
    fill: impl Fn(&mut Subject) -> T,
    play: impl Fn(&mut Subject, &mut T, usize),
) -> Samples {
    let mut subjects = sizes.map(|size| {
        let server = run.server().start();
        let (client, wire) = (server.client(), Wire::to(&server));
        let mut subject =
            Subject { size, client, wire, results: vec![("size", size as f64)], _server: server };
        (fill(&mut subject), subject)
    });
    for round in progress("rounds", rounds).wrap_iter(0..rounds) {
        in_turn(&mut subjects, round).for_each(|(state, subject)| play(subject, state, round));
    }
    let mut samples = Samples::default();
    for (side, (_, subject)) in SIDES.into_iter().zip(subjects) {
        subject.results.into_iter().for_each(|(row, value)| samples.add(&[side, row], value));
    }
    samples
}

/// `things` names what the sizes count.
pub fn table(records: &[Record], things: &str, rows: &[&str]) -> Table {
    let [small, large] = SIDES
        .map(|side| format!("with {} {things}", count(records[0].samples.median(&[side, "size"]) as usize)));
    let mut table = Table::new(&["server", "cost", &small, &large, "× the smaller"]);
    for Record { server, samples, .. } in records {
        for &row in rows {
            let [small, large] = &SIDES.map(|side| [side, row]);
            table.row(&[
                server,
                &row,
                &figure(samples.median(small)),
                &figure(samples.median(large)),
                &samples.ratio(large, small),
            ]);
        }
    }
    table
}
