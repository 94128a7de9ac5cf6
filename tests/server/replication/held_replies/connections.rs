//! What happens on a connection, and to it, while its reply is held.

use harness::wait_until;

use super::{AWAITING, assert_at_rest, assert_unknown, held, held_on, pair};
use crate::support::commands::error_code;
use crate::support::steps::{only_reply, prepare, stat, wait_for_stat, waiting};

#[test]
fn a_pipeline_keeps_its_order_and_its_later_commands_wait() {
    let (primary, replica, mut client) = pair();
    replica.freeze();
    let mut buyer = held(&primary, "SECKILL.DECR s ORDER first");
    let later = [
        ("SECKILL.DECR s 99", "[SOLDOUT 9 0]"),
        ("SECKILL.DECR s 2 ORDER second", "[OK 7 2]"),
        ("ECHO between", "between"),
        ("SECKILL.REFUND s first", "[OK 1]"),
        ("SECKILL.REFUND s first", "[OK 0]"),
    ];
    later.iter().for_each(|(line, _)| buyer.send(line));
    assert_eq!(client.call("SECKILL.INFO s").field("orders"), "1");
    replica.thaw();
    assert_eq!(buyer.read(), "[OK 9 1]");
    later.iter().for_each(|(_, reply)| assert_eq!(buyer.read(), *reply));
    assert_eq!(buyer.call("ECHO next"), "next");
}

#[test]
fn a_client_that_leaves_is_forgotten_and_its_write_stays() {
    let (primary, replica, mut client) = pair();
    prepare(&mut client, ["SELECT 1", "SECKILL.CREATE s 10"]);
    replica.freeze();
    let [closed, _killed, mut stays] = ["closed", "killed", "stays"].map(|name| {
        let mut buyer = primary.client();
        prepare(&mut buyer, ["SELECT 1", &format!("CLIENT SETNAME {name}")]);
        held_on(&primary, buyer, &format!("SECKILL.DECR s ORDER {name}"))
    });
    drop(closed);
    let clients = client.call("CLIENT LIST").text();
    let id = clients
        .lines()
        .find(|line| line.contains("name=killed"))
        .and_then(|line| line[3..].split(' ').next());
    assert_eq!(client.call(format!("CLIENT KILL ID {}", id.unwrap())), "1");
    wait_for_stat(&mut client, AWAITING, 1);
    replica.thaw();
    assert_eq!(only_reply(&mut stays), "[OK 7 1]");
    assert_eq!(client.call("SECKILL.DECR s ORDER closed"), "[OK 7 0]");
    assert_eq!(stat(&mut client, "replies_timed_out"), 0);
    assert_at_rest(&primary);
}

#[test]
fn client_unblock_never_lets_the_reply_out() {
    let (primary, replica, mut client) = pair();
    for way in ["TIMEOUT", "ERROR"] {
        prepare(&mut client, ["SET l other"]);
        let [mut buyer, mut waiter] = [primary.client(), primary.client()];
        let [buyer_id, waiter_id] = [buyer.call("CLIENT ID"), waiter.call("CLIENT ID")];
        let waiter = waiting(&primary, waiter, "SECKILL.LOCK l 600000 BLOCK 0");
        replica.freeze();
        let mut buyer = held_on(&primary, buyer, "SECKILL.DECR s");
        prepare(&mut client, ["DEL l"]);
        wait_for_stat(&mut client, AWAITING, 2);

        assert_eq!(client.call(format!("CLIENT UNBLOCK {waiter_id} {way}")), "1");
        assert_unknown(waiter);
        assert_ne!(client.call(format!("CLIENT UNBLOCK {buyer_id} {way}")), "1");
        assert_eq!(stat(&mut client, AWAITING), 1);
        replica.thaw();
        assert_eq!(only_reply(&mut buyer)[0], "OK");
    }
    assert_at_rest(&primary);
}

#[test]
fn a_held_reply_outlives_its_key() {
    let (primary, replica, mut client) = pair();
    replica.freeze();
    let (mut buyer, mut holder) =
        (held(&primary, "SECKILL.DECR s"), held(&primary, "SECKILL.LOCK l 1 TOKEN t"));
    wait_until("the lease has run out meanwhile", || client.call("EXISTS l") == "0");
    prepare(&mut client, ["RENAME s other", "RPUSH s item", "SWAPDB 0 1", "FLUSHALL"]);
    assert_eq!(stat(&mut client, AWAITING), 2);
    replica.thaw();
    assert_eq!(only_reply(&mut buyer), "[OK 9 1]");
    assert_eq!(only_reply(&mut holder)[0], "t");
    primary.assert_replica_matches(&replica);
    assert_at_rest(&replica);
}

#[test]
fn a_waiters_grant_is_held_however_the_lock_came_free() {
    let (primary, replica, mut client) = pair();
    for (request, release) in
        [("LOCK l", "SECKILL.UNLOCK l first"), ("LOCK l", "PEXPIRE l 1"), ("MLOCK 2 l other", "DEL l")]
    {
        prepare(&mut client, ["FLUSHALL", "SECKILL.LOCK l 600000 TOKEN first"]);
        let line = format!("SECKILL.{request} 600000 TOKEN next BLOCK 0");
        let mut waiters = [(); 2].map(|()| waiting(&primary, primary.client(), &line));
        replica.freeze();
        prepare(&mut client, ["MULTI", release, "EXEC"]);
        wait_for_stat(&mut client, AWAITING, 2);
        assert_eq!(stat(&mut client, "waiters"), 0);
        replica.thaw();
        for waiter in &mut waiters {
            let grant = only_reply(waiter);
            assert_eq!(grant, format!("[next {}]", replica.client().call("SECKILL.INFO l").field("fence")));
        }
    }
    assert_at_rest(&primary);
}

#[test]
fn block_does_not_time_out_a_grant_that_is_held() {
    let (primary, replica, mut client) = pair();
    replica.freeze();
    // The lease ends before the wait does, however late the server sees either.
    prepare(&mut client, ["SET l first PX 200"]);
    let mut waiter = held(&primary, "SECKILL.LOCK l 600000 TOKEN next BLOCK 1500");
    assert_eq!(client.call("SECKILL.LOCK l 1000 BLOCK 1500"), "nil");
    assert_eq!(stat(&mut client, AWAITING), 1);
    replica.thaw();
    assert_eq!(only_reply(&mut waiter)[0], "next");
}

#[test]
fn a_grant_that_no_replica_acknowledges_is_unknown_and_can_be_claimed_again() {
    let (primary, replica, mut client) = pair();
    prepare(&mut client, ["SECKILL.LOCK l 600000", "CONFIG SET seckill.wait-timeout 20"]);
    let line = "SECKILL.LOCK l 600000 TOKEN next BLOCK 0";
    let mut waiter = waiting(&primary, primary.client(), line);
    replica.freeze();
    prepare(&mut client, ["DEL l"]);
    assert_eq!(error_code(&only_reply(&mut waiter)), "UNREPLICATED");
    let fence = client.call("SECKILL.INFO l").field("fence").int();
    prepare(&mut client, ["CONFIG SET seckill.wait-timeout 3600000"]);
    replica.thaw();
    assert_eq!(waiter.call(line), format!("[next {fence}]"));
}

#[test]
fn a_waiter_is_not_granted_while_no_replica_is_online() {
    let (primary, replica, mut client) = pair();
    prepare(&mut client, ["SECKILL.LOCK l 600000"]);
    let mut waiter = waiting(&primary, primary.client(), "SECKILL.LOCK l 600000 BLOCK 0");
    drop(replica);
    wait_until("the replica is gone", || client.info_int("replication", "connected_slaves") == 0);
    prepare(&mut client, ["DEL l"]);
    assert_eq!(error_code(&only_reply(&mut waiter)), "NOREPLICAS");
    assert_eq!(client.call("EXISTS l"), "0");
}
