//! Measuring stalls from a connection of their own, so that the server's work can be told from noise.
//!
//! A long round trip may be the kernel running someone else. So the probe asks for the processor time of the
//! server's main thread, and counts as a stall no more of a round trip than that thread worked since the last.

use std::thread;
use std::time::{Duration, Instant};

use harness::Server;

use crate::run::used_seconds;
use crate::samples::{Record, Samples};
use crate::table::{Bound, Table, count, figure, verdict};
use crate::wire::{Batch, Wire};

/// A stall can be underestimated by this much. Without a pause, the probe would take a whole core.
const PAUSE: Duration = Duration::from_micros(200);

/// A row of a table of stalls.
pub struct Phase {
    pub name: &'static str,
    /// False where the module has no work, and the row is for comparison.
    pub has_target: bool,
}

pub const IDLE: Phase = Phase { name: "an idle server", has_target: false };

impl Phase {
    /// Probes `server` while `work` runs, which gives the number of things that it worked on.
    pub fn probe(&self, server: &Server, samples: &mut Samples, work: impl FnOnce() -> usize + Send) {
        let (mut wire, ask) = (Wire::to(server), Batch::of("INFO cpu", "$"));
        let mut worked_so_far = || {
            wire.send(&ask);
            used_seconds(&String::from_utf8_lossy(wire.receive("$")), "_main_thread")
        };
        let (start, mut worked_before) = (Instant::now(), worked_so_far());
        let (mut longest_trip, mut longest_stall) = (0.0_f64, 0.0_f64);
        let size = thread::scope(|scope| {
            let worker = scope.spawn(work);
            while !worker.is_finished() {
                let sent = Instant::now();
                let worked = worked_so_far();
                let trip = sent.elapsed().as_secs_f64();
                longest_trip = longest_trip.max(trip);
                longest_stall = longest_stall.max(trip.min(worked - worked_before));
                worked_before = worked;
                thread::sleep(PAUSE);
            }
            worker.join().expect("the work is done")
        });
        samples.add(&[self.name, "size"], size as f64);
        samples.add(&[self.name, "seconds"], start.elapsed().as_secs_f64());
        samples.add(&[self.name, "trip_ms"], longest_trip * 1e3);
        samples.add(&[self.name, "stall_ms"], longest_stall * 1e3);
    }
}

pub fn table(records: &[Record], phases: &[Phase]) -> Table {
    let mut table = Table::new(&[
        "server",
        "during",
        "how many",
        "seconds",
        "longest round trip, ms",
        "longest stall, ms",
        "target",
    ]);
    for Record { server, samples, .. } in records {
        for phase in phases {
            let value = |metric| samples.median(&[phase.name, metric]);
            let size = value("size") as usize;
            table.row(&[
                server,
                &phase.name,
                &if size == 0 { String::new() } else { count(size) },
                &figure(value("seconds")),
                &figure(value("trip_ms")),
                &figure(value("stall_ms")),
                &verdict(phase.has_target.then_some(Bound::AtMost(10.0)), value("stall_ms")),
            ]);
        }
    }
    table
}
