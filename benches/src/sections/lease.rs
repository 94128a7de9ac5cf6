//! The delay from the end of a lease to the grant's arrival at the next client, on an idle server.

use std::time::UNIX_EPOCH;

use super::Section;
use crate::run::{Run, progress};
use crate::samples::{Record, Samples, quantiles};
use crate::table::{Table, figure};

pub const SECTION: Section = Section { name: "lease", measure, table, chart: None };

fn measure(run: &Run) -> Samples {
    let rounds = run.size(201, 5);
    let server = run.server().start();
    let (mut holder, mut waiter) = (server.client(), server.client());
    let mut samples = Samples::default();
    for round in progress("leases", rounds).wrap_iter(0..rounds) {
        // Varied, so that the ends do not fall in step with the server's own timers.
        let lease_ms = 10 + round % 13;
        let lock = format!("SECKILL.LOCK lock {lease_ms} TOKEN holder");
        let held = &holder.pipeline(["MULTI", &lock, "PEXPIRETIME lock", "EXEC"])[3];
        let grant = waiter.call("SECKILL.LOCK lock 60000 TOKEN waiter BLOCK 0");
        let arrived_ms = UNIX_EPOCH.elapsed().expect("the clock is set").as_secs_f64() * 1e3;
        assert!(grant[1].int() > held[0][1].int(), "the fence did not rise");
        assert_eq!(waiter.call("SECKILL.UNLOCK lock waiter"), "1");
        let delay_ms = arrived_ms - held[1].int() as f64;
        assert!(delay_ms >= 0.0, "the lock was granted before the lease's end");
        samples.add(&["delay_ms"], delay_ms);
    }
    samples
}

fn table(records: &[Record]) -> Table {
    let mut table = Table::new(&["server", "delay, ms", "p99, ms"]);
    for Record { server, samples, .. } in records {
        let delay = samples.spread(&["delay_ms"]);
        let [p99] = quantiles(&mut samples.values(&["delay_ms"]).to_vec(), [0.99]);
        table.row(&[server, &delay, &figure(p99)]);
    }
    table
}
