//! What docs/recipes.md promises beyond its exchanges, which `manual` replays.

use std::thread;

use harness::{Client, Server, wait_until};

use crate::manual::page;

fn counter_to_sale_script() -> String {
    let recipes = page("docs/recipes.md");
    recipes.split_once("> EVAL \"").unwrap().1.split_once('"').unwrap().0.to_owned()
}

#[test]
fn a_counter_becomes_a_sale_under_load_without_losing_a_purchase() {
    const STOCK: i64 = 1_000_000_000_000_000;
    let server = Server::start();
    let mut operator = server.client();
    operator.call(format!("SET stock {STOCK}"));
    // Each buyer goes on until it has bought from the sale.
    let buy = || {
        let (mut client, mut taken) = (server.client(), 0);
        wait_until("the counter is a sale", || {
            let replies = client.pipeline(["TYPE stock"].into_iter().chain(["SECKILL.DECR stock"; 50]));
            assert!(replies[1..].iter().all(|reply| reply[0] == "OK"), "{replies:?}");
            taken += 50;
            replies[0] == "seckill-s"
        });
        taken
    };
    let taken: i64 = thread::scope(|scope| {
        let buyers = [(); 4].map(|()| scope.spawn(buy));
        wait_until("the counter is selling", || operator.call("GET stock") != STOCK.to_string());
        assert_eq!(operator.call_args(&["EVAL", &counter_to_sale_script(), "1", "stock"]), "1");
        buyers.into_iter().map(|buyer| buyer.join().unwrap()).sum()
    });
    assert_eq!(operator.call("SECKILL.INFO stock").field("available").int(), STOCK - taken);
}

#[test]
fn the_counter_script_harms_nothing_that_is_not_a_counter() {
    let server = Server::start();
    let mut client = server.client();
    client.pipeline(["SECKILL.CREATE sale 5", "SET quoted \"50\"", "SET fraction 1.5", "SET overdrawn -3"]);
    let (script, before) = (counter_to_sale_script(), client.call("DEBUG DIGEST"));
    for key in ["sale", "quoted", "fraction", "missing"] {
        assert!(client.call_args(&["EVAL", &script, "1", key]).is_error(), "{key}");
        assert_eq!(client.call("DEBUG DIGEST"), before, "{key}");
    }
    assert_eq!(client.call_args(&["EVAL", &script, "1", "overdrawn"]), "1");
    assert_eq!(client.call("SECKILL.DECR overdrawn"), "[SOLDOUT 0 0]");
}

fn trim(client: &mut Client) {
    let groups = client.call("XINFO GROUPS events");
    let mut ids: Vec<_> =
        groups.items().iter().map(|group| group.field("last-delivered-id").clone()).collect();
    for group in groups.items() {
        ids.push(client.call(format!("XPENDING events {}", group.field("name")))[1].clone());
    }
    let parts = |id: &String| id.split('-').map(|part| part.parse().unwrap()).collect::<Vec<u64>>();
    let lowest = ids.iter().filter(|id| !id.is_nil()).map(|id| id.text()).min_by_key(parts).unwrap();
    while client.call(format!("XTRIM events MINID ~ {lowest}")) != "0" {}
}

/// Reads that many events for a group, and gives their ids.
fn read(client: &mut Client, group: &str, count: usize) -> Vec<String> {
    let streams = client.call(format!("XREADGROUP GROUP {group} worker COUNT {count} STREAMS events >"));
    streams[0][1].items().iter().map(|entry| entry[0].text()).collect()
}

fn acknowledge(client: &mut Client, group: &str, ids: &[String]) {
    assert_eq!(client.call(format!("XACK events {group} {}", ids.join(" "))), ids.len().to_string());
}

#[test]
fn trimming_keeps_what_any_group_has_not_acknowledged() {
    // With one entry in each node, `~` is exact.
    let server = Server::builder().set("stream-node-max-entries 1").start();
    let client = &mut server.client();
    client.call("SECKILL.CREATE sale 1000 STREAM events");
    client.pipeline(["XGROUP CREATE events database 0", "XGROUP CREATE events mail 0"]);
    client.pipeline(["SECKILL.DECR sale"; 1000]);
    let trimmed_length = |client: &mut Client| {
        trim(client);
        client.call("XLEN events").int()
    };

    let stored = read(client, "database", 800);
    acknowledge(client, "database", &stored[..300]);
    assert_eq!(trimmed_length(client), 1000, "one group has read nothing");

    let mailed = read(client, "mail", 600);
    acknowledge(client, "mail", &mailed);
    assert_eq!(trimmed_length(client), 700, "the other has events pending");

    acknowledge(client, "database", &stored[300..]);
    assert_eq!(trimmed_length(client), 401, "the slower group's last event stays, with those after it");
}
