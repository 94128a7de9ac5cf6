//! The cost of passing a lock on, with a short queue and with a long one.

use harness::Server;

use super::Section;
use crate::run::{Run, in_turn, processor_seconds, progress, wait_for_waiters};
use crate::samples::{Record, Samples};
use crate::table::{Table, count};
use crate::wire::{Batch, Wire};
use crate::workload::{GRANTED, RELEASED};

pub const SECTION: Section = Section { name: "handover", measure, table, chart: None };

#[derive(Clone, Copy)]
enum Baton {
    Lock,
    /// One element of a list: what the server itself charges to block and wake a client.
    List,
}

/// A name, what goes round, and whether the queue is long.
const RINGS: [(&str, Baton, bool); 3] =
    [("short", Baton::Lock, false), ("long", Baton::Lock, true), ("list", Baton::List, false)];

fn measure(run: &Run) -> Samples {
    let (rounds, handovers, most) = (run.size(15, 2), run.size(2500, 200), run.size(5000, 100));
    let mut rings = RINGS
        .map(|(name, baton, is_long)| (name, Ring::new(run, baton, most, if is_long { most } else { 10 })));
    let mut samples = Samples::default();
    for round in progress("rounds", rounds).wrap_iter(0..rounds) {
        for (name, ring) in in_turn(&mut rings, round) {
            let mut client = ring.server.client();
            let seconds = processor_seconds(&mut client, || (0..handovers).for_each(|_| ring.hand_over()));
            wait_for_waiters(&mut client, ring.waiters);
            samples.add(&[name, "us"], seconds * 1e6 / handovers as f64);
            samples.add(&[name, "waiters"], ring.waiters as f64);
        }
    }
    samples
}

/// Connections that take a lock in turn. The holder is followed by the waiters, and the rest are idle, so
/// that rings of one size differ in nothing but the length of the queue.
struct Ring {
    server: Server,
    baton: Baton,
    wires: Vec<Wire>,
    holder: usize,
    waiters: usize,
}

impl Ring {
    fn new(run: &Run, baton: Baton, others: usize, waiters: usize) -> Self {
        let server = run.server().start();
        let mut client = server.client();
        assert_eq!(client.call("LPUSH list baton"), "1");
        let mut ring = Self { wires: Wire::many(&server, others + 1), server, baton, holder: 0, waiters };
        ring.enqueue(0);
        ring.wires[0].receive(GRANTED);
        for place in 1..=waiters {
            ring.enqueue(place);
            wait_for_waiters(&mut client, place);
        }
        ring
    }

    fn enqueue(&mut self, place: usize) {
        let index = (self.holder + place) % self.wires.len();
        let take = match self.baton {
            Baton::Lock => format!("SECKILL.LOCK lock 3600000 TOKEN t{index} BLOCK 0"),
            Baton::List => "BLPOP list 0".into(),
        };
        self.wires[index].send(&Batch::of(take, GRANTED));
    }

    fn hand_over(&mut self) {
        let give = match self.baton {
            Baton::Lock => format!("SECKILL.UNLOCK lock t{}", self.holder),
            Baton::List => "LPUSH list baton".into(),
        };
        self.wires[self.holder].exchange(&Batch::of(give, RELEASED));
        self.holder = (self.holder + 1) % self.wires.len();
        self.wires[self.holder].receive(GRANTED);
        self.enqueue(self.waiters);
    }
}

fn table(records: &[Record]) -> Table {
    let mut table = Table::new(&["server", "way", "waiters", "server µs a hand-over", "× the first row"]);
    for Record { server, samples, .. } in records {
        for (name, baton, _) in RINGS {
            let (cost, first) = (&[name, "us"], &[RINGS[0].0, "us"]);
            table.row(&[
                server,
                &if matches!(baton, Baton::Lock) { "SECKILL.LOCK BLOCK" } else { "BLPOP and LPUSH" },
                &count(samples.median(&[name, "waiters"]) as usize),
                &samples.spread(cost),
                &if cost == first { String::new() } else { samples.ratio(cost, first).to_string() },
            ]);
        }
    }
    table
}
