//! Which replicas count, and when one is missing.

use std::io::Write;
use std::net::TcpStream;

use harness::{Server, wait_until};

use super::assert_refuses;
use crate::support::commands::error_code;
use crate::support::replicas::*;
use crate::support::steps::{only_reply, prepare, stat, wait_for_stat};

#[test]
fn a_lone_server_waits_for_nothing() {
    let server = Server::start();
    let mut client = server.client();
    let settings = ["wait-replicas", "wait-timeout", "replica-grace", "after-loss"]
        .map(|name| client.call(format!("CONFIG GET seckill.{name}"))[1].text());
    assert_eq!(settings, ["auto", "1000", "15000", "stop"]);
    let transaction = ["SECKILL.CREATE s 9 STREAM out", "MULTI", "SECKILL.DECR s", "XLEN out", "EXEC"];
    assert_eq!(client.pipeline(transaction)[4], "[[OK 8 1] 1]");
    assert_eq!(client.call("SECKILL.SYNC"), "OK");
    assert_eq!(standing(&mut client), [1, 0, 0]);
}

#[test]
fn the_first_write_asks_a_new_replica_and_waits_for_it() {
    let primary = patient().start();
    let replica = replica_of(&primary, patient());
    replica.freeze();
    let mut creator = held(&primary, "SECKILL.CREATE s 10");
    replica.thaw();
    assert_eq!(only_reply(&mut creator), "1");
    assert_eq!(standing(&mut creator), [1, 1, 0]);
}

#[test]
fn a_replica_that_has_never_answered_delays_one_reply_and_fails_none() {
    let primary = defaults().set("seckill.wait-timeout 200").start();
    let replica = replica_of(&primary, defaults());
    replica.freeze();
    let mut client = primary.client();
    assert_eq!(client.call("SECKILL.CREATE s 10"), "1");
    // A reply that waited would now never come.
    prepare(&mut client, ["CONFIG SET seckill.wait-timeout 3600000"]);
    assert_eq!(client.call("SECKILL.DECR s"), "[OK 9 1]");
    assert_eq!(standing(&mut client), [1, 0, 0]);
    replica.thaw();
    bring_in_step(&primary, 1);
}

#[test]
fn replies_wait_for_every_replica_in_step() {
    let (primary, first, mut client) = pair_in_step(patient());
    let second = replica_of(&primary, patient());
    bring_in_step(&primary, 2);
    for (frozen, left) in [(&first, 9), (&second, 8)] {
        frozen.freeze();
        let mut buyer = held(&primary, "SECKILL.DECR s");
        assert_eq!(client.pipeline(["SET later 1", "WAIT 1 0"])[1], "1");
        assert_eq!(stat(&mut client, AWAITING), 1);
        frozen.thaw();
        assert_eq!(only_reply(&mut buyer), format!("[OK {left} 1]"));
    }
    drop(second);
    wait_for_stat(&mut client, "replicas_missing", 1);
    assert_refuses(&mut client);
    assert_eq!(standing(&mut client), [0, 1, 1]);
}

#[test]
fn a_replica_that_disconnects_is_missing_until_it_is_in_step_again() {
    let (primary, replica, mut client) = pair_in_step(patient());
    prepare(&mut client, ["SECKILL.DECR s ORDER paid HOLD 600000"]);
    cut_link(&primary, &replica);
    assert_refuses(&mut client);
    assert_eq!(error_code(&client.call("SECKILL.CONFIRM s paid")), "UNREPLICATED");
    assert_eq!(client.call("SECKILL.ORDER s paid").field("state"), "sold");
    assert_eq!(standing(&mut client), [0, 0, 1]);
    wait_until("the log says why", || primary.log().contains("missing"));

    // Refused purchases write nothing, so the primary has to ask the replica by itself.
    mend_link(&primary, &replica);
    wait_for_stat(&mut client, "selling", 1);
    assert_eq!(client.pipeline(["SECKILL.CONFIRM s paid", "SECKILL.DECR s"]), ["[OK 0]", "[OK 8 1]"]);
    assert_eq!(standing(&mut client), [1, 1, 0]);
}

#[test]
fn a_replica_that_leaves_a_request_unanswered_is_missing_until_it_answers_in_time() {
    let (primary, replica, mut client) = pair_in_step(patient());
    prepare(&mut client, ["CONFIG SET seckill.wait-timeout 200"]);
    replica.freeze();
    assert_eq!(error_code(&client.call("SECKILL.DECR s ORDER o")), "UNREPLICATED");
    wait_for_stat(&mut client, "replicas_missing", 1);
    assert_refuses(&mut client);
    replica.thaw();
    assert_eq!(resend(&mut client, "SECKILL.DECR s ORDER o"), "[OK 9 0]");
    assert_at_rest(&primary);
}

#[test]
fn a_backup_tool_is_no_replica() {
    let server = patient().start();
    let mut client = server.client();
    prepare(&mut client, ["SECKILL.CREATE s 10"]);
    // This is what `redis-cli --replica` sends.
    let mut tool = TcpStream::connect(("127.0.0.1", server.port())).unwrap();
    tool.write_all(b"SYNC\r\n").unwrap();
    wait_until("it is online", || client.call("INFO replication").text().contains("port=0,state=online"));
    assert_eq!(client.call("SECKILL.DECR s"), "[OK 9 1]");
    prepare(&mut client, ["CONFIG SET seckill.wait-replicas 1"]);
    assert_refuses(&mut client);

    prepare(&mut client, ["CONFIG SET seckill.wait-replicas auto", "CLIENT KILL TYPE replica"]);
    assert_eq!(client.call("SECKILL.DECR s"), "[OK 8 1]");
    assert_eq!(standing(&mut client), [1, 0, 0]);
}
