//! The cost of passing a lock on, with a short queue and with a long one.

use harness::{Client, Server, wait_until};

use super::Section;
use crate::run::{Run, in_turn, processor_seconds, progress};
use crate::samples::{Record, Samples};
use crate::table::{Bound, Table, count, verdict};
use crate::wire::{Batch, Wire};
use crate::workload::{GRANTED, RELEASED};

pub const SECTION: Section = Section { name: "handover", measure, table, chart: None };

/// The two must cost the same, and this allows for noise.
const TARGET: Bound = Bound::AtMost(1.2);

fn measure(run: &Run) -> Samples {
    let (rounds, handovers, most) = (run.size(21, 2), run.size(2500, 300), run.size(5000, 200));
    let mut rings =
        [("short", 10), ("long", most)].map(|(name, waiters)| (name, Ring::new(run, most, waiters)));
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
    wires: Vec<Wire>,
    holder: usize,
    waiters: usize,
}

impl Ring {
    fn new(run: &Run, others: usize, waiters: usize) -> Self {
        let server = run.server().start();
        let mut client = server.client();
        let open = |_| {
            let mut wire = Wire::to(&server);
            wire.exchange(&Batch::of("PING", "+PONG"));
            wire
        };
        let mut ring = Self { wires: (0..=others).map(open).collect(), server, holder: 0, waiters };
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
        self.wires[index]
            .send(&Batch::of(format!("SECKILL.LOCK lock 3600000 TOKEN t{index} BLOCK 0"), GRANTED));
    }

    fn hand_over(&mut self) {
        self.wires[self.holder]
            .exchange(&Batch::of(format!("SECKILL.UNLOCK lock t{}", self.holder), RELEASED));
        self.holder = (self.holder + 1) % self.wires.len();
        self.wires[self.holder].receive(GRANTED);
        self.enqueue(self.waiters);
    }
}

fn wait_for_waiters(client: &mut Client, waiters: usize) {
    wait_until("the queue is full", || {
        client.call("SECKILL.INFO lock").field("waiters").int() == waiters as i64
    });
}

fn table(records: &[Record]) -> Table {
    let mut table =
        Table::new(&["server", "waiters", "server µs a hand-over", "× the short queue", "target"]);
    for Record { server, samples, .. } in records {
        let waiters = |name| count(samples.median(&[name, "waiters"]) as usize);
        let (short, long) = (&["short", "us"], &["long", "us"]);
        let ratio = samples.ratio(long, short);
        table.row(&[server, &waiters("short"), &samples.spread(short), &"", &""]);
        table.row(&[
            server,
            &waiters("long"),
            &samples.spread(long),
            &ratio,
            &verdict(Some(TARGET), ratio.median),
        ]);
    }
    table
}
