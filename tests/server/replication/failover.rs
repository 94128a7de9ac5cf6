//! What a failover keeps, and what it loses without `WAIT`.

use harness::{Client, SentinelGroup, Server, wait_until};

use crate::support::commands::error_code;

const STOCK: usize = 10;

/// The replica stays as it is, as behind a broken network, while the primary goes on.
fn cut_link(primary: &Server, replica: &Server) {
    primary.wait_for_replica(replica);
    let replies = primary.client().pipeline(["ACL SETUSER default -psync -sync", "CLIENT KILL TYPE replica"]);
    assert_eq!(replies, ["OK", "1"]);
}

fn fail_over(primary: &mut Server, replica: &Server) -> Client {
    primary.kill();
    let mut client = replica.client();
    assert_eq!(client.call("REPLICAOF NO ONE"), "OK");
    client
}

/// The link breaks after four purchases, and the primary dies after eight. Gives the buyers who were told that
/// they have won, and those of them whose order the new primary lacks.
fn sell_through_a_failover(waits: bool) -> (Vec<usize>, Vec<usize>) {
    let mut primary = Server::start();
    let replica = primary.start_replica();
    let mut client = primary.client();
    client.call(format!("SECKILL.CREATE sale {STOCK}"));
    let buy =
        |client: &mut Client, buyer| client.call(format!("SECKILL.DECR sale ORDER o{buyer}"))[0] == "OK";

    let (mut winners, mut undecided) = (Vec::new(), Vec::new());
    for buyer in 0..8 {
        if buyer == 4 {
            cut_link(&primary, &replica);
        }
        assert!(buy(&mut client, buyer));
        let wait = if buyer < 4 { "WAIT 1 0" } else { "WAIT 1 10" };
        if !waits || client.call(wait) == "1" { &mut winners } else { &mut undecided }.push(buyer);
    }

    // New buyers get there before those whose purchase is sent again.
    let mut client = fail_over(&mut primary, &replica);
    winners.extend((8..12).chain(undecided).chain(12..20).filter(|&buyer| buy(&mut client, buyer)));
    let is_lost = |buyer: &usize| client.call(format!("SECKILL.ORDER sale o{buyer}")).is_nil();
    let lost = winners.iter().copied().filter(is_lost).collect();
    (winners, lost)
}

#[test]
fn without_wait_a_failover_loses_acknowledged_orders_and_oversells() {
    let (winners, lost) = sell_through_a_failover(false);
    assert_eq!(lost, [4, 5, 6, 7]);
    assert_eq!(winners.len(), STOCK + 4);
}

#[test]
fn with_wait_the_same_failover_loses_no_order_and_sells_the_stock_exactly() {
    let (winners, lost) = sell_through_a_failover(true);
    assert_eq!(lost, [0; 0]);
    assert_eq!(winners.len(), STOCK);
}

#[test]
fn without_wait_a_failover_makes_two_holders_whom_the_fence_tells_apart() {
    let mut primary = Server::start();
    let replica = primary.start_replica();
    cut_link(&primary, &replica);
    let first = primary.client().call("SECKILL.LOCK lock 600000 TOKEN first");
    let second = fail_over(&mut primary, &replica).call("SECKILL.LOCK lock 600000 TOKEN second");
    assert_eq!([&first[0], &second[0]], ["first", "second"]);
    assert!(second[1].int() > first[1].int());
}

#[test]
fn a_resent_lock_is_freed_by_one_unlock_after_sentinel_replaces_a_dead_primary() {
    let mut group = SentinelGroup::start(&Server::builder());
    let mut client = group.primary().client();
    let grants = client.pipeline(["SECKILL.LOCK lock 600000 TOKEN a"; 5]);
    client.pipeline(["SECKILL.CREATE sale 1 STREAM events", "SECKILL.DECR sale ORDER o HOLD 1000"]);
    assert_eq!(client.call("WAIT 1 0"), "1");
    group.crash_and_fail_over();

    let mut client = group.primary().client();
    assert_eq!(client.pipeline(["SECKILL.UNLOCK lock a", "EXISTS lock"]), ["1", "0"]);
    assert!(client.call("SECKILL.LOCK lock 600000")[1].int() > grants[4][1].int());
    wait_until("the hold expires", || client.call("SECKILL.ORDER sale o").field("state") == "expired");
    assert_eq!(client.call("XLEN events"), "2");
    group.primary().assert_replica_matches(group.replica());
}

#[test]
fn nothing_is_written_while_a_failover_waits_for_the_replica() {
    let old = Server::start();
    let new = old.start_replica();
    let (mut client, mut waiter) = (old.client(), old.client());
    client.call("SECKILL.LOCK lock 600000 TOKEN holder");
    waiter.send("SECKILL.LOCK lock 600000 TOKEN waiter BLOCK 0");
    wait_until("the client waits", || client.info_int("seckill", "seckill_waiters") == 1);

    // One write puts a hold, a lease and a watchdog's renewal due within the failover, which the paused
    // replica holds up.
    new.client().call("CLIENT PAUSE 600000 WRITE");
    let replies = client.pipeline([
        "SECKILL.CREATE sale 1 STREAM events",
        "SECKILL.DECR sale ORDER o HOLD 100",
        "SECKILL.LOCK watched 100 WATCHDOG 600000",
        "PEXPIRE lock 100",
        "FAILOVER",
    ]);
    assert_eq!(replies[4], "OK");
    let (offset, start) = (client.info("replication", "master_repl_offset"), client.now_ms());
    wait_until("everything is overdue", || client.now_ms() > start + 300);
    assert_eq!(client.info("replication", "master_repl_offset"), offset);

    new.client().call("CLIENT UNPAUSE");
    assert_eq!(error_code(&waiter.read()), "UNBLOCKED");
    let mut client = new.client();
    wait_until("the hold expires", || client.call("XLEN events") == "2");
    assert_eq!(client.call("EXISTS lock watched"), "0");
    new.assert_replica_matches(&old);
}
