//! Replicas that are frozen, gone or several, and a primary whose writes are paused.

use harness::wait_until;

use super::{AWAITING, assert_at_rest, builder, held, pair, replica_of, wait_until_online};
use crate::support::commands::error_code;
use crate::support::steps::{numbered, only_reply, prepare, stat};

#[test]
fn a_reply_times_out_and_the_same_order_can_be_sent_again() {
    let (primary, replica, mut client) = pair();
    replica.freeze();
    prepare(&mut client, ["CONFIG SET seckill.wait-timeout 20"]);
    for attempts in 1..=2 {
        client.send("SECKILL.DECR s ORDER o");
        assert_eq!(error_code(&only_reply(&mut client)), "UNREPLICATED");
        assert_eq!(stat(&mut client, "replies_timed_out"), attempts);
    }
    prepare(&mut client, ["CONFIG SET seckill.wait-timeout 3600000"]);
    replica.thaw();
    assert_eq!(client.call("SECKILL.DECR s ORDER o"), "[OK 9 0]");
    assert_eq!(replica.client().call("SECKILL.INFO s").field("sold"), "1");
    assert_eq!(stat(&mut client, "timed_out_waits"), 0);
    assert_at_rest(&primary);
}

#[test]
fn whatever_a_reply_reports_is_on_the_replica_already() {
    let (primary, replica, mut client) = pair();
    let mut there = replica.client();
    // Other databases too, since the prompt to acknowledge must not leave the stream in the wrong one.
    for (number, order) in numbered(100, "o#").enumerate() {
        let select = format!("SELECT {}", number % 3);
        prepare(&mut client, [&select, "SECKILL.CREATE big 100", &format!("SECKILL.DECR big ORDER {order}")]);
        assert_eq!(there.pipeline([select, format!("SECKILL.ORDER big {order}")])[1].field("state"), "sold");
    }
    primary.assert_replica_matches(&replica);
}

#[test]
fn as_many_replicas_must_acknowledge_as_the_config_says() {
    let (primary, first, mut client) = pair();
    let second = replica_of(&primary, builder());
    for (frozen, left) in [(&first, 9), (&second, 8)] {
        frozen.freeze();
        assert_eq!(client.call("SECKILL.DECR s"), format!("[OK {left} 1]"));
        frozen.thaw();
    }

    prepare(&mut client, ["CONFIG SET seckill.wait-replicas 2"]);
    first.freeze();
    let mut buyer = held(&primary, "SECKILL.DECR s");
    assert_eq!(client.pipeline(["SET later 1", "WAIT 1 0"])[1], "1");
    assert_eq!(stat(&mut client, AWAITING), 1);
    first.thaw();
    assert_eq!(only_reply(&mut buyer), "[OK 7 1]");

    drop(second);
    wait_until("one replica is left", || client.info_int("replication", "connected_slaves") == 1);
    assert_eq!(error_code(&client.call("SECKILL.DECR s")), "NOREPLICAS");
}

#[test]
fn a_replica_that_is_still_synchronising_does_not_count() {
    let primary = builder().set("rdb-key-save-delay 600000000").start();
    let mut client = primary.client();
    prepare(&mut client, ["SET counter 10"]);
    let replica = builder().set(format!("replicaof 127.0.0.1 {}", primary.port())).start();
    wait_until("the snapshot has begun", || client.info_int("persistence", "rdb_bgsave_in_progress") == 1);
    assert_eq!(client.info_int("replication", "connected_slaves"), 1);
    assert_eq!(error_code(&client.call("SECKILL.DECR counter")), "NOREPLICAS");

    // `FLUSHALL` ends the slow child, and the replica asks again.
    prepare(&mut client, ["CONFIG SET rdb-key-save-delay 0", "FLUSHALL", "SET counter 10"]);
    wait_until_online(&primary, &replica);
    assert_eq!(client.call("SECKILL.DECR counter"), "[OK 9 1]");
}

#[test]
fn a_reply_held_through_a_broken_link_is_true_if_it_comes() {
    let (primary, replica, mut client) = pair();
    super::cut_off(&primary, &replica);
    let mut buyer = held(&primary, "SECKILL.DECR s ORDER o");
    assert_eq!(client.call("CLIENT KILL TYPE replica"), "1");
    replica.thaw();
    let reply = only_reply(&mut buyer);
    if !super::is_unknown(Some(&reply)) {
        assert_eq!(reply, "[OK 9 1]");
        assert_eq!(replica.client().call("SECKILL.ORDER s o").field("state"), "sold");
    }
    assert_at_rest(&primary);
}

#[test]
fn replies_are_sent_and_time_out_during_a_write_pause() {
    let (primary, replica, mut client) = pair();
    replica.freeze();
    let mut patient = held(&primary, "SECKILL.DECR s");
    prepare(&mut client, ["CLIENT PAUSE 600000 WRITE"]);
    replica.thaw();
    assert_eq!(only_reply(&mut patient), "[OK 9 1]");

    prepare(&mut client, ["CLIENT UNPAUSE", "CONFIG SET seckill.wait-timeout 1500"]);
    replica.freeze();
    patient.send("SECKILL.DECR s");
    wait_until("it has bought", || client.call("SECKILL.INFO s").field("sold") == "2");
    prepare(&mut client, ["CLIENT PAUSE 600000 WRITE"]);
    assert_eq!(error_code(&only_reply(&mut patient)), "UNREPLICATED");
    assert_at_rest(&primary);
}

/// The server aborts if anything is replicated during a pause, even a prompt to acknowledge.
#[test]
fn a_pause_may_begin_in_the_same_turn_as_a_write() {
    let (primary, replica, mut client) = pair();
    let mut buyer = primary.client();
    wait_until("the write comes first", || {
        prepare(&mut buyer, ["SET counter 1"]);
        primary.freeze();
        buyer.send("SECKILL.DECR counter");
        client.send("CLIENT PAUSE 600000 WRITE");
        primary.thaw();
        assert_eq!(client.read(), "OK");
        let came_first = client.call("GET counter") == "0";
        if !came_first {
            prepare(&mut client, ["CLIENT UNPAUSE"]);
        }
        assert_eq!(only_reply(&mut buyer), "[OK 0 1]");
        came_first
    });
    prepare(&mut client, ["CLIENT UNPAUSE"]);
    primary.assert_replica_matches(&replica);
}
