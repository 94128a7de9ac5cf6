//! Measuring stalls from a connection of their own, so that the server's work can be told from noise.
//!
//! A long round trip may be the kernel running someone else. So the probe asks for the processor time of the
//! server's main thread, and counts as a stall no more of a round trip than that thread can have worked in it.

use std::thread;
use std::time::{Duration, Instant};

use harness::{Client, Server};

use crate::run::used_seconds;
use crate::wire::{Batch, Wire};

/// A stall can be underestimated by this much. Without a pause, the probe would take a whole core.
const PAUSE: Duration = Duration::from_micros(200);

pub struct Probe {
    server: Server,
    pub longest_stall_ms: f64,
}

impl Probe {
    pub fn new(server: Server) -> Self {
        Self { server, longest_stall_ms: 0.0 }
    }

    pub fn connect(&self) -> (Client, Wire) {
        (self.server.client(), Wire::to(&self.server))
    }

    /// Probes the server while `work` runs, and gives the seconds that it took.
    pub fn during(&mut self, phase: &str, work: impl FnOnce() + Send) -> f64 {
        let (mut wire, ask) = (Wire::to(&self.server), Batch::of("INFO cpu", "$"));
        let mut round_trip = || {
            let sent = Instant::now();
            wire.send(&ask);
            let worked_so_far = used_seconds(&String::from_utf8_lossy(wire.receive("$")), "_main_thread");
            Trip { seconds: sent.elapsed().as_secs_f64(), worked_so_far }
        };
        let (start, mut trips) = (Instant::now(), vec![round_trip()]);
        thread::scope(|scope| {
            let worker = scope.spawn(work);
            while !worker.is_finished() {
                trips.push(round_trip());
                thread::sleep(PAUSE);
            }
        });
        trips.push(round_trip());
        let (seconds, stall_ms) = (start.elapsed().as_secs_f64(), longest_stall(&trips) * 1e3);
        eprintln!("  {stall_ms:>6.2} ms in {seconds:>4.1} s of {phase}");
        self.longest_stall_ms = self.longest_stall_ms.max(stall_ms);
        seconds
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
