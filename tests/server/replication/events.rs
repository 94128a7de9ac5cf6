//! An event reaches the stream only when its change is safe.

use harness::{Client, wait_until};

use crate::support::commands::error_code;
use crate::support::replicas::*;
use crate::support::steps::{atomically, numbered, only_reply, prepare, stat, wait_for_stat};

/// Each entry of the stream, as `event:order`.
fn events(client: &mut Client) -> Vec<String> {
    let entries = client.call("XRANGE {s}:events - +");
    entries.items().iter().map(|it| format!("{}:{}", it[1].field("event"), it[1].field("order"))).collect()
}

#[test]
fn an_event_comes_after_the_acknowledgement_and_before_the_reply() {
    let (primary, replica, mut client) = pair_in_step(patient());
    let mut reader = primary.client();
    prepare(&mut reader, ["XGROUP CREATE {s}:events workers 0"]);
    reader.send("XREADGROUP GROUP workers w BLOCK 0 STREAMS {s}:events >");
    replica.freeze();
    let mut buyer = held(&primary, "SECKILL.DECR s 2 BUYER b ORDER o DATA note");
    buyer.send("XLEN {s}:events");
    assert_eq!(client.call("XLEN {s}:events"), "0");
    assert_eq!(client.call("SECKILL.INFO s").field("backlog"), "0");
    assert_eq!(stat(&mut client, "event_backlog"), 0);

    replica.thaw();
    assert_eq!([buyer.read(), only_reply(&mut buyer)], ["[OK 8 2]", "1"]);
    let at = client.call("SECKILL.ORDER s o").field("created").int();
    let entry = format!("[event sold sale s order o buyer b quantity 2 at {at} data note]");
    assert_eq!(reader.read()[0][1][0][1], entry);
    primary.assert_replica_matches(&replica);
}

#[test]
fn a_reader_never_sees_an_order_that_a_failover_undoes() {
    for setting in ["auto", "1"] {
        let builder = patient().set(format!("seckill.wait-replicas {setting}"));
        let (mut primary, replica, mut client) = pair_in_step(builder);
        prepare(&mut client, ["SECKILL.DECR s ORDER kept HOLD 600000"]);
        cut_off(&primary, &replica);
        let _buyer = held(&primary, "SECKILL.DECR s ORDER lost");
        prepare(&mut client, ["SECKILL.DECR s ORDER unsynced NOWAIT", "CLIENT KILL TYPE replica"]);
        assert_eq!(error_code(&client.call("SECKILL.CANCEL s kept")), "UNREPLICATED");
        assert_eq!(events(&mut client), ["held:kept"]);

        primary.kill();
        replica.thaw();
        let mut client = promote(&replica);
        prepare(&mut client, ["CONFIG SET seckill.wait-replicas auto"]);
        assert_eq!(client.call("SECKILL.ORDER s lost"), "nil");
        wait_until("the event is there", || events(&mut client) == ["held:kept"]);
    }
}

#[test]
fn a_promoted_replica_sends_the_events_that_were_on_their_way_once_and_in_order() {
    let (mut primary, replica, mut client) = pair_in_step(patient());
    let slow = replica_of(&primary, patient());
    bring_in_step(&primary, 2);
    prepare(&mut client, ["SECKILL.RESTOCK s 2990 r", "SECKILL.DECR s ORDER o0"]);
    slow.freeze();
    prepare(&mut client, numbered(3000, "SECKILL.DECR s ORDER o# NOWAIT"));
    primary.wait_for_replica(&replica);
    assert_eq!(events(&mut replica.client()), ["sold:o0"]);

    primary.kill();
    let mut client = promote(&replica);
    wait_until("the events are out", || client.call("XLEN {s}:events").int() >= 3000);
    assert!(events(&mut client).into_iter().eq(numbered(3000, "sold:o#")));
}

#[test]
fn the_events_of_many_sales_in_one_round_each_reach_their_own_stream() {
    let (mut primary, mut replica, mut client) = pair_in_step(patient().set("appendonly yes"));
    prepare(&mut client, numbered(40, "SECKILL.CREATE own# 9 STREAM events#"));
    prepare(&mut client, numbered(40, "SECKILL.CREATE sharing# 9 STREAM {s}:events"));
    prepare(&mut client, ["SELECT 1", "SECKILL.CREATE own0 9 STREAM events0", "SELECT 0"]);
    replica.freeze();
    for order in ["a", "b"] {
        let buy = |sale| format!("SECKILL.DECR {sale} ORDER {order} NOWAIT");
        prepare(&mut client, (0..40).flat_map(|n| [format!("own{n}"), format!("sharing{n}")]).map(buy));
        prepare(&mut client, ["SELECT 1", &buy("own0".into()), "SELECT 0"]);
    }
    // A sale goes, a stream goes, and a sale takes the place of another's stream.
    prepare(&mut client, ["DEL own1 events2", "RENAME own3 events4"]);
    replica.thaw();
    prepare(&mut client, ["SECKILL.SYNC"]);

    let check = |client: &mut Client| {
        for number in [0].into_iter().chain(5..40) {
            assert_eq!(client.call(format!("XLEN events{number}")), "2");
        }
        let shared = client.call("XRANGE {s}:events - +");
        for sale in numbered(40, "sharing#") {
            let own = shared.items().iter().filter(|entry| *entry[1].field("sale") == sale);
            assert_eq!(Vec::from_iter(own.map(|entry| entry[1].field("order").text())), ["a", "b"]);
        }
        assert_eq!(client.pipeline(["XLEN events1", "EXISTS events2"]), ["0", "0"]);
        ["own2", "own4"]
            .iter()
            .for_each(|sale| assert_eq!(client.call(format!("SECKILL.INFO {sale}")).field("backlog"), "2"));
    };
    check(&mut client);
    assert_eq!(client.pipeline(["SELECT 1", "XLEN events0"])[1], "2");
    primary.assert_replica_matches(&replica);
    replica.shut_down("SHUTDOWN");
    replica.restart();
    check(&mut replica.client());
    primary.shut_down("SHUTDOWN");
    primary.restart();
    check(&mut primary.client());
}

/// That is a usual way to move to a cluster, and one payload may then name keys of many slots.
#[test]
fn a_primary_restarts_as_a_cluster_node_on_its_aof() {
    let (mut primary, _replica, mut client) = pair_in_step(patient().set("appendonly yes"));
    prepare(&mut client, numbered(3, "SECKILL.CREATE {#} 9 STREAM {#}:events"));
    prepare(&mut client, atomically(numbered(3, "SECKILL.DECR {#} ORDER o NOWAIT")));
    prepare(&mut client, ["SECKILL.SYNC"]);
    primary.shut_down("SHUTDOWN");
    primary.configure("cluster-enabled yes\ncluster-require-full-coverage no");
    primary.restart();
    let mut client = primary.client();
    wait_until("the node serves", || client.call("CLUSTER INFO").text().contains("cluster_state:ok"));
    assert_eq!(client.pipeline(numbered(3, "XLEN {#}:events")), ["1"; 3]);
    assert_eq!(stat(&mut client, "unapplied_replicated_writes"), 0);
}

#[test]
fn events_on_their_way_survive_a_restart() {
    for upheaval in ["PING", "SAVE"] {
        let settings = if upheaval == "SAVE" { "" } else { "appendonly yes\nappendfsync always" };
        let (mut primary, replica, mut client) = pair_in_step(patient().set(settings));
        replica.freeze();
        prepare(&mut client, ["SECKILL.DECR s ORDER o NOWAIT", upheaval]);
        // With I/O threads, the reply can come before the AOF has the order.
        wait_for_stat(&mut client, "aof_behind", 0);
        primary.restart();
        let mut client = primary.client();
        assert_eq!(client.call("SECKILL.INFO s").field("sold"), "1");
        assert_eq!(events(&mut client), [""; 0]);
        replica.thaw();
        wait_until("the event is out", || events(&mut client) == ["sold:o"]);
        primary.assert_replica_matches(&replica);
    }
}

#[test]
fn events_of_timers_and_transactions_wait_too_and_come_with_no_client_calling() {
    let (primary, replica, mut client) = pair_in_step(patient());
    replica.freeze();
    let transaction = ["MULTI", "SECKILL.DECR s ORDER o HOLD 1 NOWAIT", "XLEN {s}:events", "EXEC"];
    assert_eq!(client.pipeline(transaction)[3], "[[OK 9 1] 0]");
    wait_until("the hold expires", || client.call("SECKILL.ORDER s o").field("state") == "expired");
    assert_eq!(events(&mut client), [""; 0]);
    replica.thaw();
    wait_until("the events are out", || events(&mut client) == ["held:o", "expired:o"]);
    primary.assert_replica_matches(&replica);
}

#[test]
fn events_on_their_way_follow_a_renamed_sale_and_outlast_a_pause() {
    let (primary, replica, mut client) = pair_in_step(patient());
    replica.freeze();
    let mut buyer = held(&primary, "SECKILL.DECR s ORDER o");
    prepare(&mut client, ["RENAME s t", "CLIENT PAUSE 600000 WRITE"]);
    replica.thaw();
    assert_eq!(only_reply(&mut buyer), "[OK 9 1]");
    assert_eq!(events(&mut client), [""; 0]);
    prepare(&mut client, ["CLIENT UNPAUSE"]);
    wait_until("the event is out", || events(&mut client) == ["sold:o"]);
    primary.assert_replica_matches(&replica);
}

#[test]
fn entries_keep_their_order_in_a_stream_that_sales_share_with_other_writers() {
    let (primary, replica, mut client) = pair_in_step(patient());
    prepare(&mut client, ["SECKILL.CREATE t 10 STREAM {s}:events", "SECKILL.DECR s ORDER a"]);
    prepare(&mut client, ["XADD {s}:events 9000000000000-5 event foreign order b", "SECKILL.DECR t ORDER c"]);
    prepare(&mut client, ["SECKILL.DECR s ORDER d"]);
    assert_eq!(events(&mut client), ["sold:a", "foreign:b", "sold:c", "sold:d"]);
    primary.assert_replica_matches(&replica);
}
