//! The worst failover: the primary dies with writes that its replica never got.

use std::thread::sleep;
use std::time::Duration;

use harness::SentinelGroup;

use crate::PHONES;

/// Time for the crowd to reach the lone primary. Without held replies, it would be promised phones meanwhile.
const TIME_ALONE: Duration = Duration::from_millis(300);

pub fn cut_off_replica_and_kill_primary(servers: &mut SentinelGroup) {
    let (mut primary, mut replica) = (servers.primary().client(), servers.replica().client());
    // The primary has no password, so a replica that offers one cannot connect again.
    assert_eq!(replica.call("CONFIG SET masterauth wrong"), "OK");
    assert_eq!(replica.call("CLIENT KILL TYPE master").int(), 1);
    sleep(TIME_ALONE);
    let sold = primary.call(format!("SECKILL.INFO {PHONES}")).field("sold").int();
    let missing = primary.info_int("replication", "master_repl_offset")
        - replica.info_int("replication", "slave_repl_offset");
    println!("  kill -9 of the primary, with {sold} phones sold and {missing} bytes that the replica lacks");
    servers.crash_and_fail_over();
    println!("  The Sentinel has promoted the replica, and the old primary follows it.");
}
