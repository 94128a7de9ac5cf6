//! Eviction loses one name.

use harness::{Client, Server, wait_for, wait_until};

use super::{WITH_AOF, assert_refused, in_mid_sale, with};
use crate::support::commands::error_code;
use crate::support::replicas::{pair_in_step, patient, promote};
use crate::support::steps::{prepare, stat, waiting};

/// Has `policy` evict all that it may, as a cache that fills the memory would in time.
fn evict(client: &mut Client, policy: &str, key: &str) {
    prepare(client, [format!("CONFIG SET maxmemory-policy {policy} maxmemory 1")]);
    wait_until("the key is evicted", || client.call(format!("EXISTS {key}")) == "0");
    prepare(client, ["CONFIG SET maxmemory 0"]);
}

#[track_caller]
fn assert_not_granted(client: &mut Client, line: &str) {
    let reply = client.call(line);
    assert!(reply.is_nil() || error_code(&reply) == "LOSTWRITES", "{line}: {reply}");
}

#[test]
fn an_evicted_lock_stays_taken_until_its_lease_would_have_ended() {
    for policy in ["volatile-lru", "allkeys-random"] {
        let server = Server::start();
        let mut client = server.client();
        prepare(&mut client, ["SECKILL.LOCK long 600000 TOKEN first"]);
        let end = client.pipeline(["SECKILL.LOCK short 1500", "PEXPIRETIME short"])[1].int();
        evict(&mut client, policy, "long short");
        for line in ["LOCK long 1000", "LOCK long 1000 SHARED 0 BLOCK 50", "MLOCK 2 other long 1000"] {
            assert_not_granted(&mut client, &format!("SECKILL.{line}"));
        }
        assert_eq!(client.call("SECKILL.LOCK other 1000 TOKEN t")[0], "t");
        wait_for("the short lease is over", || {
            Some(client.call("SECKILL.LOCK short 1000")).filter(|it| !it.is_nil() && !it.is_error())
        });
        assert!(client.now_ms() >= end);
    }
}

#[test]
fn a_waiter_is_not_handed_an_evicted_lock() {
    let server = Server::start();
    let mut client = server.client();
    prepare(&mut client, ["SECKILL.LOCK l 600000 TOKEN first"]);
    let mut waiter = waiting(&server, server.client(), "SECKILL.LOCK l 600000 BLOCK 1500");
    evict(&mut client, "volatile-lru", "l");
    let reply = waiter.read();
    assert!(reply.is_nil() || error_code(&reply) == "LOSTWRITES", "{reply}");
}

#[test]
fn a_sale_made_again_after_its_eviction_is_stopped_alone_until_recover() {
    let mut server = in_mid_sale(with(WITH_AOF));
    evict(&mut server.client(), "allkeys-lru", "s");
    assert_eq!(stat(&mut server.client(), "evicted_sales"), 1);
    for _ in 0..2 {
        let mut client = server.client();
        prepare(&mut client, ["SECKILL.CREATE s 10", "SECKILL.CREATE other 10"]);
        for line in ["DECR s", "MDECR 2 other s 1 1", "CONFIRM s early"] {
            assert!(assert_refused(&mut client, &format!("SECKILL.{line}")).contains("RECOVER"));
        }
        assert_eq!(client.call("SECKILL.DECR other")[0], "OK");
        server.restart();
    }
    let repair = ["SECKILL.IMPORT s early sold 4", "SECKILL.RECOVER", "SECKILL.DECR s"];
    assert_eq!(server.client().pipeline(repair), ["[OK 6 0]", "OK", "[OK 5 1]"]);
}

#[test]
fn an_eviction_is_remembered_through_a_failover() {
    let (primary, replica, mut client) = pair_in_step(patient());
    prepare(&mut client, ["SECKILL.DECR s 10", "SECKILL.LOCK l 600000"]);
    evict(&mut client, "allkeys-lru", "s l");
    prepare(&mut client, ["SECKILL.CREATE s 10"]);
    primary.wait_for_replica(&replica);
    let mut client = promote(&replica);
    assert_refused(&mut client, "SECKILL.DECR s");
    assert_not_granted(&mut client, "SECKILL.LOCK l 1000");
}

#[test]
fn a_sale_that_was_deleted_or_has_expired_can_be_made_again_under_an_evicting_policy() {
    let server = in_mid_sale(with("maxmemory-policy allkeys-lru"));
    let mut client = server.client();
    for removal in ["DEL s", "UNLINK s", "PEXPIREAT s 1"] {
        assert_eq!(
            client.pipeline([removal, "SECKILL.CREATE s 10", "SECKILL.DECR s"]),
            ["1", "1", "[OK 9 1]"]
        );
    }
}
