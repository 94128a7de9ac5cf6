//! One lock with many holders, and many watched locks on one connection.

use std::thread::sleep;
use std::time::Duration;

use harness::{Client, wait_until};

use super::{Probe, SHALLOW_PIPELINE};
use crate::run::Run;
use crate::workload::GRANTED;

const LEASE: Duration = Duration::from_secs(3);

pub fn shared(run: &Run, probe: &mut Probe) {
    let holders = run.size(65_536, 1000);
    let (mut client, mut wire) = probe.connect();
    probe.during("holders joining a lock", || {
        let join = |_| ("SECKILL.LOCK lock 600000 SHARED 0".to_owned(), GRANTED);
        wire.exchange_all((0..holders).map(join), SHALLOW_PIPELINE);
    });
    probe.during("DEL of that lock", || assert_eq!(client.call("DEL lock"), "1"));
}

pub fn watched(run: &Run, probe: &mut Probe) {
    let locks = run.size(100_000, 1000);
    let (mut client, mut holder) = probe.connect();
    probe.during("taking watched locks", || {
        let lock =
            |index| (format!("SECKILL.LOCK lock:{index} {} WATCHDOG 600000", LEASE.as_millis()), GRANTED);
        holder.exchange_all((0..locks).map(lock), SHALLOW_PIPELINE);
    });
    probe.during("their renewals", || sleep(LEASE * run.size(20, 11) as u32 / 10));
    assert_eq!(count_watched(&mut client), locks);
    assert_eq!(client.call("KEYS lock:*").items().len(), locks, "a watched lock lapsed");
    probe.during("their connection's closing", || {
        drop(holder);
        wait_until("no lock is watched", || count_watched(&mut client) == 0);
        // The last renewals may follow the count, and no key can expire this soon.
        sleep(LEASE / 3);
    });
}

fn count_watched(client: &mut Client) -> usize {
    client.info_int("seckill", "seckill_watched_locks") as usize
}
