//! `LOCK`, `UNLOCK` and `RENEW`, with fences, entries and plain string locks.

use std::collections::HashSet;

use crate::support::{Pair, play, play_every_way};

#[test]
fn a_lock_has_one_holder_and_leaves_no_key() {
    play_every_way(
        "SECKILL.LOCK l 600000 TOKEN a => [a $fence]
         TYPE l => seckill-l
         PTTL l => 500000..600000
         SECKILL.INFO l ~> {type lock token a fence $fence ttl 500000..600000 entries 1 watchdog nil waiters 0}
         SECKILL.LOCK l 900000 TOKEN b ~> nil
         SECKILL.LOCK l 900000 ~> nil
         SECKILL.UNLOCK l b ~> 0
         SECKILL.UNLOCK l A ~> 0
         SECKILL.UNLOCK l aa ~> 0
         SECKILL.RENEW l b 900000 ~> 0
         SECKILL.UNLOCK l a => 1
         DBSIZE => 0
         SECKILL.UNLOCK l a ~> 0
         SECKILL.RENEW l a 600000 ~> 0
         SECKILL.INFO l => nil",
    );
}

#[test]
fn renewals_and_repeats_lengthen_the_lease_and_never_shorten_it() {
    play_every_way(
        "SECKILL.LOCK l 600000 TOKEN a => [a $fence]
         PEXPIRETIME l => $first
         SECKILL.LOCK l 1 TOKEN a => [a $fence]
         SECKILL.RENEW l a 1 => 1
         PEXPIRETIME l => $first
         replica: PEXPIRETIME l => $first
         SECKILL.RENEW l a 800000 => 1
         PTTL l => 700000..800000
         PEXPIRETIME l => $renewed
         replica: PEXPIRETIME l => $renewed
         SECKILL.LOCK l 1000000 TOKEN a => [a $fence]
         PTTL l => 900000..1000000
         PEXPIRETIME l => $repeated
         replica: PEXPIRETIME l => $repeated
         replica: SECKILL.INFO l => {token a fence $fence entries 1}",
    );
}

#[test]
fn del_and_the_end_of_the_lease_free_a_lock() {
    play_every_way(
        "SECKILL.LOCK l 600000 TOKEN a
         DEL l => 1
         SECKILL.RENEW l a 600000 ~> 0
         SECKILL.LOCK l 1 TOKEN b => [b _]
         pass 3
         SECKILL.RENEW l b 600000 => 0
         SECKILL.LOCK l 600000 TOKEN c => [c _]",
    );
}

#[test]
fn the_server_draws_distinct_random_uuids() {
    let pair = Pair::start();
    let mut client = pair.client();
    let grants = client.pipeline((0..500).map(|name| format!("SECKILL.LOCK l{name} 600000")));
    let tokens: HashSet<_> = grants.iter().map(|grant| grant[0].text()).collect();
    assert_eq!(tokens.len(), 500);
    for token in tokens {
        let uuid = uuid::Uuid::parse_str(&token).unwrap();
        assert_eq!((uuid.get_version_num(), uuid.hyphenated().to_string()), (4, token));
    }
    assert_eq!(client.call(format!("SECKILL.UNLOCK l0 {}", grants[0][0])), "1");
}

#[test]
fn fences_are_unix_microseconds_and_rise_with_every_grant() {
    let pair = Pair::start();
    let mut client = pair.client();
    let before_ms = client.now_ms();
    // One token throughout: after a release, the same token is a new grant.
    let round =
        |n| [format!("SECKILL.LOCK l{} 600000 TOKEN a", n % 3), format!("SECKILL.UNLOCK l{} a", n % 3)];
    let mut grants = client.pipeline((0..500).flat_map(round));
    // In a transaction the server's clock may stand still.
    client.call("MULTI");
    client.pipeline((0..500).flat_map(round));
    grants.extend_from_slice(client.call("EXEC").items());
    let fences: Vec<_> = grants.iter().step_by(2).map(|grant| grant[1].int()).collect();
    assert!(fences.is_sorted_by(|earlier, later| earlier < later));
    assert!(fences[0] >= before_ms * 1000 && fences[999] <= (client.now_ms() + 2) * 1000);
}

#[test]
fn fences_rise_across_a_flush_a_restart_and_a_failover() {
    let mut pair = Pair::start();
    for (index, upheaval) in
        ["PING", "FLUSHALL", "restart\nSECKILL.RECOVER", "failover"].into_iter().enumerate()
    {
        pair.play(&format!("{upheaval}\nSECKILL.LOCK l{index} 600000 => [_ $fence{index}]"));
    }
    assert!((0..4).map(|index| pair.number(&format!("fence{index}"))).is_sorted_by(|a, b| a < b));
}

#[test]
fn a_plain_string_lock_is_held_by_the_token_in_it() {
    play_every_way(
        "SET l old NX PX 600000
         SECKILL.LOCK l 900000 TOKEN new ~> nil
         SECKILL.UNLOCK l new ~> 0
         SECKILL.RENEW l new 900000 ~> 0
         SECKILL.LOCK l 900000 TOKEN new ENTRY e ~> nil
         SECKILL.LOCK l 900000 TOKEN old ENTRY e ~> ERR ENTRY
         SECKILL.UNLOCK l old ENTRY e ~> ERR ENTRY
         SECKILL.LOCK l 800000 TOKEN old => [old 0]
         PTTL l => 700000..800000
         SECKILL.RENEW l old 1000000 => 1
         SECKILL.RENEW l old 1 => 1
         PTTL l => 900000..1000000
         PEXPIRETIME l => $end
         replica: PEXPIRETIME l => $end
         GET l => old
         SECKILL.UNLOCK l old => 1
         EXISTS l => 0

         SECKILL.LOCK l 600000 TOKEN new
         SET l old NX PX 600000 => nil

         // The server stores these as a number, and without a lease.
         SET number 12345
         SECKILL.LOCK number 1000 TOKEN 012345 ~> nil
         SECKILL.RENEW number 12345 1000 => 1
         PTTL number => -1
         SECKILL.UNLOCK number 12345 => 1
         SET empty ''
         SECKILL.LOCK empty 1000 ~> nil",
    );
}

#[test]
fn entries_make_a_lock_reentrant_and_safe_to_resend() {
    play_every_way(
        "SECKILL.LOCK l 600000 TOKEN a ENTRY outer => [a $fence]
         SECKILL.LOCK l 600000 TOKEN a ENTRY inner => [a $fence]
         SECKILL.LOCK l 600000 TOKEN a ENTRY inner => [a $fence]
         SECKILL.LOCK l 600000 TOKEN b ENTRY inner ~> nil
         SECKILL.INFO l => {entries 2}
         SECKILL.UNLOCK l a ~> 0
         SECKILL.UNLOCK l a ENTRY other ~> 0
         SECKILL.UNLOCK l b ENTRY inner ~> 0
         SECKILL.LOCK l 600000 TOKEN a => [a $fence]
         replica: SECKILL.INFO l => {entries 3}
         SECKILL.UNLOCK l a ENTRY outer => 1
         SECKILL.UNLOCK l a ENTRY outer ~> 0
         SECKILL.UNLOCK l a => 1
         SECKILL.INFO l => {entries 1 fence $fence ttl 500000..600000}
         replica: SECKILL.INFO l => {entries 1 fence $fence ttl 500000..600000}
         SECKILL.UNLOCK l a ENTRY inner => 1
         EXISTS l => 0",
    );
}

#[test]
fn a_holder_has_at_most_1024_entries() {
    play(
        "times 1024 SECKILL.LOCK l 600000 TOKEN a ENTRY e#
         SECKILL.LOCK l 900000 TOKEN a ENTRY more ~> ERR ENTRY
         SECKILL.LOCK l 900000 TOKEN a ~> ERR
         SECKILL.LOCK l 600000 TOKEN a ENTRY e1024 => [a _]
         DEBUG RELOAD
         SECKILL.INFO l => {entries 1024}
         times 1024 SECKILL.UNLOCK l a ENTRY e# => 1
         EXISTS l => 0",
    );
}
