//! The two configs, and each way to set them.

use harness::{Client, Server, module_path};

use super::{builder, held, pair, replica_of};
use crate::support::commands::error_code;
use crate::support::steps::{only_reply, prepare, stat};

fn settings(client: &mut Client) -> [String; 2] {
    ["replicas", "timeout"].map(|name| client.call(format!("CONFIG GET seckill.wait-{name}"))[1].text())
}

/// A server with no replica takes a lock only if it waits for none.
fn waits(client: &mut Client) -> bool {
    error_code(&client.call("SECKILL.LOCK lock 1")) == "NOREPLICAS"
}

#[test]
fn with_zero_nothing_waits_or_is_counted() {
    let primary = Server::builder().set("seckill.wait-replicas 0").start();
    let replica = replica_of(&primary, Server::builder());
    replica.freeze();
    let mut client = primary.client();
    assert_eq!(settings(&mut client), ["0", "1000"]);
    prepare(&mut client, ["SECKILL.CREATE s 9", "MULTI", "SECKILL.DECR s", "EXEC"]);
    assert_eq!(stat(&mut client, "unwaited_writes"), 0);
}

#[test]
fn config_set_takes_effect_at_once_and_refuses_bad_values() {
    let server = Server::start();
    let mut client = server.client();
    prepare(&mut client, ["CONFIG SET seckill.wait-replicas 2 seckill.wait-timeout 1"]);
    assert!(waits(&mut client));
    for bad in ["replicas -1", "replicas many", "timeout 0", "timeout -5", "timeout 99999999999999999999"] {
        assert!(client.call(format!("CONFIG SET seckill.wait-{bad}")).is_error(), "{bad}");
    }
    assert_eq!(settings(&mut client), ["2", "1"]);
    prepare(&mut client, ["CONFIG SET seckill.wait-replicas 0"]);
    assert!(!waits(&mut client));
    prepare(&mut client, ["CONFIG SET seckill.wait-replicas auto"]);
    assert_eq!(settings(&mut client), ["auto", "1"]);
    assert!(client.call("CONFIG SET seckill.replica-grace -1").is_error());
}

#[test]
fn the_configuration_file_sets_them_and_config_rewrite_keeps_them() {
    let mut server = builder().start();
    assert_eq!(settings(&mut server.client()), ["1", "3600000"]);
    prepare(&mut server.client(), ["CONFIG SET seckill.wait-timeout 250", "CONFIG REWRITE"]);
    server.restart();
    assert_eq!(settings(&mut server.client()), ["1", "250"]);
    assert!(waits(&mut server.client()));
    assert!(Server::builder().set("seckill.wait-timeout 0").try_start().is_err());
}

#[test]
fn module_loadex_sets_them() {
    let server = Server::builder().without_module().start();
    let mut client = server.client();
    let mut load = |timeout| {
        let configs = ["CONFIG", "seckill.wait-replicas", "1", "CONFIG", "seckill.wait-timeout", timeout];
        client.call_args(&[&["MODULE", "LOADEX", module_path().to_str().unwrap()], &configs[..]].concat())
    };
    assert_eq!(load("250"), "OK");
    assert_eq!(settings(&mut client), ["1", "250"]);
    assert!(waits(&mut client));
}

#[test]
fn a_reply_that_is_held_when_waiting_is_switched_off_still_comes() {
    let (primary, replica, mut client) = pair();
    replica.freeze();
    let mut buyer = held(&primary, "SECKILL.DECR s");
    prepare(&mut client, ["CONFIG SET seckill.wait-replicas 0"]);
    assert_eq!(client.call("SECKILL.DECR s"), "[OK 8 1]");
    replica.thaw();
    assert_eq!(only_reply(&mut buyer), "[OK 9 1]");
}

#[test]
fn the_aof_loads_whole_on_a_server_that_has_no_replica_yet() {
    let mut primary = builder().set("appendonly yes\nappendfsync always").start();
    let replica = replica_of(&primary, builder());
    prepare(&mut primary.client(), ["SECKILL.CREATE s 9", "SECKILL.DECR s ORDER o", "SECKILL.LOCK l 600000"]);
    drop(replica);
    let before = primary.client().call("DEBUG DIGEST");
    primary.restart();
    assert_eq!(primary.client().call("DEBUG DIGEST"), before);
    super::assert_at_rest(&primary);
}
