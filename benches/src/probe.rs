//! Measuring stalls from a connection of their own, so that the server's work can be told from noise.
//!
//! A long round trip may be the kernel running someone else. So the probe asks for the processor time of the
//! server's main thread, and counts as a stall no more of a round trip than that thread can have worked in it.

use std::thread;
use std::time::{Duration, Instant};

use harness::Server;

use crate::run::{Run, used_seconds};
use crate::samples::{Record, Samples};
use crate::table::{Table, count, figure};
use crate::wire::{Batch, Wire};

/// A stall can be underestimated by this much. Without a pause, the probe would take a whole core.
const PAUSE: Duration = Duration::from_micros(200);

/// The server runs a pipeline without a break, so a deep one would be the longest stall.
pub const SHALLOW_PIPELINE: usize = 100;

/// A row of a table of stalls.
pub struct Phase(pub &'static str);

pub const IDLE: Phase = Phase("an idle server");

/// Measures the row that the others are to be compared with.
pub fn idle(run: &Run, server: &Server, samples: &mut Samples) {
    IDLE.probe(server, samples, || {
        thread::sleep(Duration::from_millis(run.size(2000, 50) as u64));
        0
    });
}

impl Phase {
    /// Probes `server` while `work` runs, which gives the number of things that it worked on.
    pub fn probe(&self, server: &Server, samples: &mut Samples, work: impl FnOnce() -> usize + Send) {
        let (mut wire, ask) = (Wire::to(server), Batch::of("INFO cpu", "$"));
        let mut round_trip = || {
            let sent = Instant::now();
            wire.send(&ask);
            let worked_so_far = used_seconds(&String::from_utf8_lossy(wire.receive("$")), "_main_thread");
            Trip { seconds: sent.elapsed().as_secs_f64(), worked_so_far }
        };
        let (start, mut trips) = (Instant::now(), vec![round_trip()]);
        let size = thread::scope(|scope| {
            let worker = scope.spawn(work);
            while !worker.is_finished() {
                trips.push(round_trip());
                thread::sleep(PAUSE);
            }
            worker.join().expect("the work is done")
        });
        trips.push(round_trip());
        samples.add(&[self.0, "size"], size as f64);
        samples.add(&[self.0, "seconds"], start.elapsed().as_secs_f64());
        samples.add(&[self.0, "trip_ms"], trips.iter().map(|trip| trip.seconds).fold(0.0, f64::max) * 1e3);
        samples.add(&[self.0, "stall_ms"], longest_stall(&trips) * 1e3);
    }
}

struct Trip {
    seconds: f64,
    worked_so_far: f64,
}

/// The server runs its timers between a command and its reply, so that work shows only in the next trip's reading.
fn longest_stall(trips: &[Trip]) -> f64 {
    let stall = |around: &[Trip]| around[1].seconds.min(around[2].worked_so_far - around[0].worked_so_far);
    trips.windows(3).map(stall).fold(0.0, f64::max)
}

pub fn table(records: &[Record], phases: &[Phase]) -> Table {
    let mut table = Table::new(&[
        "server",
        "during",
        "how many",
        "seconds",
        "longest round trip, ms",
        "longest stall, ms",
    ]);
    for Record { server, samples, .. } in records {
        for phase in phases {
            let value = |metric| samples.median(&[phase.0, metric]);
            let size = value("size") as usize;
            table.row(&[
                server,
                &phase.0,
                &if size == 0 { String::new() } else { count(size) },
                &figure(value("seconds")),
                &figure(value("trip_ms")),
                &figure(value("stall_ms")),
            ]);
        }
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_before_or_after_the_reading_is_a_stall_and_an_idle_wait_is_not() {
        let stall_with = |readings: [f64; 3]| {
            let trips = [1.0, 25.0, 1.0].into_iter().zip(readings);
            longest_stall(
                &trips.map(|(seconds, worked_so_far)| Trip { seconds, worked_so_far }).collect::<Vec<_>>(),
            )
        };
        assert_eq!(stall_with([0.0, 25.0, 26.0]), 25.0);
        assert_eq!(stall_with([0.0, 1.0, 26.0]), 25.0);
        assert_eq!(stall_with([0.0, 1.0, 2.0]), 2.0);
    }
}
