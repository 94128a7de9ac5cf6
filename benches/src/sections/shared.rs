//! The cost of a shared lock's grant, release and expiry, with few holders and with the most that it can have.

use std::thread::sleep;
use std::time::Duration;

use harness::{Client, wait_until};

use super::Section;
use crate::contrast::{self, Subject};
use crate::run::{Run, processor_seconds};
use crate::samples::Samples;
use crate::wire::Request;
use crate::workload::{GRANTED, PIPELINE_DEPTH, RELEASED};

pub const SECTION: Section = Section {
    name: "shared",
    measure,
    table: |records| contrast::table(records, "holders", &[GRANT, RELEASE, EXPIRE]),
    chart: None,
};

const GRANT: &str = "a grant, ns";
const RELEASE: &str = "a release, ns";
const EXPIRE: &str = "one holder's expiry, ns";

const FEW: usize = 16;
const LEASE_MS: u64 = 3_600_000;
const SHORT_LEASE_MS: u64 = 60;

/// Both servers have `holders` in all: one in a single lock, and the other in many locks of few.
fn measure(run: &Run) -> Samples {
    let holders = run.size(65_536, 256);
    let fill = |locks: &mut Subject| {
        locks
            .wire
            .exchange_all((0..holders).map(|holder| grant(holder, locks.size, LEASE_MS)), PIPELINE_DEPTH);
    };
    let play = |locks: &mut Subject, _: &mut (), round| {
        let (size, chosen) = (locks.size, (round % FEW..holders).step_by(FEW));
        let release = |holder| (format!("SECKILL.UNLOCK {} t{holder}", key(holder, size)), RELEASED);
        locks.time(RELEASE, chosen.clone().map(release));

        locks
            .wire
            .exchange_all(chosen.clone().map(|holder| grant(holder, size, SHORT_LEASE_MS)), PIPELINE_DEPTH);
        // Asking how far it has got would cost more than the work.
        let seconds =
            processor_seconds(&mut locks.client, || sleep(Duration::from_millis(2 * SHORT_LEASE_MS)));
        locks.note(EXPIRE, seconds * 1e9 / chosen.len() as f64);
        let last = key(holders - 1, size);
        wait_until("those holders are gone", || holders_of(&mut locks.client, &last) == size - size / FEW);

        locks.time(GRANT, chosen.map(|holder| grant(holder, size, LEASE_MS)));
        assert_eq!(holders_of(&mut locks.client, &last), size);
    };
    contrast::measure(run, [FEW, holders], run.size(15, 1), fill, play)
}

fn key(holder: usize, holders_each: usize) -> String {
    format!("lock:{}", holder / holders_each)
}

fn grant(holder: usize, holders_each: usize, lease_ms: u64) -> Request {
    (format!("SECKILL.LOCK {} {lease_ms} TOKEN t{holder} SHARED 0", key(holder, holders_each)), GRANTED)
}

fn holders_of(client: &mut Client, lock: &str) -> usize {
    client.call(format!("SECKILL.INFO {lock}")).field("holders").int() as usize
}
