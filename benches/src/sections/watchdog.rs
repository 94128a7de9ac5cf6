//! The longest stall with 100,000 watched locks, all on one connection.

use std::thread::sleep;
use std::time::Duration;

use harness::{Client, wait_until};

use super::Section;
use crate::probe::{self, IDLE, Phase, SHALLOW_PIPELINE};
use crate::run::Run;
use crate::samples::Samples;
use crate::wire::Wire;
use crate::workload::GRANTED;

pub const SECTION: Section = Section {
    name: "watchdog",
    measure,
    table: |records| probe::table(records, &[IDLE, TAKE, RENEW, CLOSE, LAPSE]),
    chart: None,
};

const TAKE: Phase = Phase("taking the locks");
const RENEW: Phase = Phase("their renewals");
const CLOSE: Phase = Phase("their connection's closing");
const LAPSE: Phase = Phase("the server's own expiry of their keys");

const LEASE: Duration = Duration::from_secs(3);

fn measure(run: &Run) -> Samples {
    let locks = run.size(100_000, 1000);
    let server = run.server().start();
    let (mut client, mut holder) = (server.client(), Wire::to(&server));
    let mut samples = Samples::default();
    probe::idle(run, &server, &mut samples);
    TAKE.probe(&server, &mut samples, || {
        let lock =
            |index| (format!("SECKILL.LOCK lock:{index} {} WATCHDOG 600000", LEASE.as_millis()), GRANTED);
        holder.exchange_all((0..locks).map(lock), SHALLOW_PIPELINE)
    });
    RENEW.probe(&server, &mut samples, || {
        sleep(LEASE * run.size(20, 11) as u32 / 10);
        locks
    });
    assert_eq!(watched(&mut client), locks);
    assert_eq!(client.call("KEYS lock:*").items().len(), locks, "a watched lock lapsed");
    CLOSE.probe(&server, &mut samples, || {
        drop(holder);
        wait_until("no lock is watched", || watched(&mut client) == 0);
        // The last renewals may follow the count, and no key can expire this soon.
        sleep(LEASE / 3);
        locks
    });
    LAPSE.probe(&server, &mut samples, || {
        wait_until("the locks are gone", || client.call("DBSIZE") == "0");
        locks
    });
    samples
}

fn watched(client: &mut Client) -> usize {
    client.info_int("seckill", "seckill_watched_locks") as usize
}
