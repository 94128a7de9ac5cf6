//! Redirections in a cluster, compared with those of Redis's own commands.

use harness::{Client, Cluster, Reply, Server};

use crate::support::commands::{READS, WRITES, asking, error_code, every_command, in_every_context};

/// Two primaries, with a client of the owner of `{a}` and one of the other.
fn two_nodes() -> (Cluster, Client, Client) {
    let cluster = Cluster::start(2);
    let owner = cluster.owner("{a}");
    let (here, there) = (cluster.client(owner), cluster.client(1 - owner));
    (cluster, here, there)
}

#[test]
fn the_list_of_commands_is_complete() {
    let server = Server::start();
    let registered = server.client().call("COMMAND LIST FILTERBY MODULE seckill");
    let mut registered: Vec<_> = registered.items().iter().map(|name| name.text().to_uppercase()).collect();
    let listed = WRITES.iter().chain(&READS).filter_map(|line| line.split(' ').next());
    let mut listed: Vec<_> = listed.chain(["SECKILL.APPLY", "SECKILL.RECOVER", "SECKILL.SYNC"]).collect();
    registered.sort();
    listed.sort();
    assert_eq!(registered, listed);
}

#[test]
fn another_nodes_key_is_moved() {
    let (_cluster, _, mut there) = two_nodes();
    let moved = there.call("GET {a}");
    assert_eq!(error_code(&moved), "MOVED");
    for line in every_command("{a}") {
        let [alone, in_multi, in_script] = in_every_context(&mut there, &line);
        assert_eq!([&alone, &in_multi], [&moved; 2], "{line}");
        assert!(in_script.error().contains("non local key"), "{line}: {in_script}");
    }
    assert_eq!(there.call("DBSIZE"), "0");
}

#[test]
fn a_replica_serves_reads_on_request_and_redirects_writes() {
    let cluster = Cluster::start_with(&Server::builder(), 1, 1);
    cluster.client(0).pipeline([
        "SECKILL.CREATE sale 0 SEATS",
        "SECKILL.ADDUNITS sale row UNITS 1 seat",
        "SECKILL.DECR sale BUYER buyer ORDER order",
    ]);
    cluster.wait_until_settled();
    let mut replica = cluster.client(1);
    let moved = replica.call("GET sale");
    assert_eq!(error_code(&moved), "MOVED");
    for line in every_command("sale") {
        assert_eq!(replica.call(&line), moved, "{line}");
    }

    replica.call("READONLY");
    for line in WRITES {
        assert_eq!(replica.call(line.replace("KEY", "sale")), moved, "{line}");
    }
    for line in READS {
        assert!(
            matches!(replica.call(line.replace("KEY", "sale")), Reply::Array(_) | Reply::Text(_)),
            "{line}"
        );
    }
}

#[test]
fn a_key_that_has_left_a_moving_slot_is_asked_for_on_the_new_node() {
    let (cluster, mut source, mut target) = two_nodes();
    source.pipeline(["SECKILL.CREATE {a}:left 5", "SECKILL.CREATE {a}:stays 5"]);
    let moving = cluster.begin_move("{a}", 1 - cluster.owner("{a}"));
    cluster.move_key(moving, "{a}:left");

    let (ask, moved) = (source.call("GET {a}"), target.call("GET {a}"));
    assert_eq!([error_code(&ask), error_code(&moved)], ["ASK", "MOVED"]);
    for line in every_command("{a}:left").chain(every_command("{a}:never-made")) {
        assert_eq!(source.call(&line), ask, "{line}");
        assert_eq!(target.call(&line), moved, "{line}");
    }
    for (left, stays) in every_command("{a}:left").zip(every_command("{a}:stays")) {
        for reply in [asking(&mut target, &left), source.call(&stays)] {
            // The lock commands do run, and find a sale. So do those for named units, and find a plain one.
            assert!(["", "WRONGTYPE", "ERR"].contains(&error_code(&reply)), "{left}: {reply}");
        }
    }
    assert_eq!(cluster.keys_in_slot(moving.from, moving.slot), ["{a}:stays"]);
    cluster.finish_move(moving);
    for key in ["{a}:left", "{a}:stays"] {
        assert_eq!(target.call(format!("SECKILL.INFO {key}")).field("sold"), "3");
    }
}

#[test]
fn keys_of_two_slots_are_refused_even_on_one_node() {
    let cluster = Cluster::start(1);
    let mut client = cluster.client(0);
    client.pipeline(["SECKILL.CREATE {a} 5", "SECKILL.CREATE {b} 5", "SECKILL.LOCK {b}:lock 60000 TOKEN t"]);
    let (crossslot, digest) = (client.call("MGET {a} {b}"), client.call("DEBUG DIGEST"));
    assert_eq!(client.call("SECKILL.MDECR 2 {a} {b} 1 1"), crossslot);
    for line in [
        "SECKILL.DECR {a} LOCK {b}:lock t",
        "SECKILL.DECR {a} LOCK {b}:absent t",
        "SECKILL.DECR {a}:absent LOCK {b}:lock t",
        "SECKILL.CREATE {a}:new 5 STREAM {b}:events",
        "SECKILL.ALTER {a} STREAM {b}:events",
    ] {
        for reply in in_every_context(&mut client, line) {
            assert_eq!(error_code(&reply), "CROSSSLOT", "{line}: {reply}");
        }
    }
    assert_eq!(client.call("DEBUG DIGEST"), digest);
}

#[test]
fn undeclared_keys_are_hashed_as_the_server_hashes_them() {
    let cluster = Cluster::start(1);
    let mut client = cluster.client(0);
    client.call("SET a 1000");
    for lock in
        ["{a}", "x{a}y", "{a}{b}", "{b}{a}", "{}a", "{}{a}", "{{a}}", "{a", "}a{", "}{a}", "\u{4e00}{a}"]
    {
        let expected = if cluster.slot(lock) == cluster.slot("a") { "" } else { "CROSSSLOT" };
        assert_eq!(error_code(&client.call(format!("SECKILL.DECR a LOCK {lock} t"))), expected, "{lock}");
    }
}

#[test]
fn a_carts_other_arguments_are_not_taken_for_keys() {
    let (_cluster, mut client, _) = two_nodes();
    client.pipeline(["SECKILL.CREATE {a}:1 5", "SECKILL.CREATE {a}:2 5"]);
    assert_eq!(client.call("SECKILL.MDECR 2 {a}:1 {a}:2 1 2 BUYER b ORDER o"), "[OK nil 3]");
    for count in ["0", "-1", "3", "129", "x", "9223372036854775807", "99999999999999999999"] {
        let reply = client.call(format!("SECKILL.MDECR {count} {{a}}:1 {{a}}:2"));
        assert_eq!(error_code(&reply), "ERR", "{count}: {reply}");
    }
}

#[test]
fn a_cart_split_over_two_nodes_is_tried_again() {
    let (cluster, mut source, mut target) = two_nodes();
    source.pipeline(["SECKILL.CREATE {a}:1 5", "SECKILL.CREATE {a}:2 5"]);
    let moving = cluster.begin_move("{a}", 1 - cluster.owner("{a}"));
    cluster.move_key(moving, "{a}:1");

    let (cart, own) = ("SECKILL.MDECR 2 {a}:1 {a}:2 1 1", "MGET {a}:1 {a}:2");
    assert_eq!(error_code(&asking(&mut target, own)), "TRYAGAIN");
    assert_eq!(asking(&mut target, cart), asking(&mut target, own));
    // Some servers route a cart by its first key, and leave the others to the module.
    assert!([source.call(own), source.call("GET {a}:1")].contains(&source.call(cart)));
    assert_eq!(source.call("SECKILL.MDECR 2 {a}:2 {a}:1 1 1"), source.call(own));
    cluster.move_key(moving, "{a}:2");
    assert_eq!(asking(&mut target, cart), "[OK nil 2]");
    assert_eq!(asking(&mut target, "SECKILL.INFO {a}:1").field("sold"), "1");
}

#[test]
fn a_lock_on_the_other_side_of_a_moving_slot_is_tried_again() {
    let (cluster, mut source, mut target) = two_nodes();
    source.pipeline(["SET {a}:left 5", "SET {a}:stays 5"]);
    source
        .pipeline(["SECKILL.LOCK {a}:lock-left 60000 TOKEN t", "SECKILL.LOCK {a}:lock-stays 60000 TOKEN t"]);
    let moving = cluster.begin_move("{a}", 1 - cluster.owner("{a}"));
    cluster.move_key(moving, "{a}:left");
    cluster.move_key(moving, "{a}:lock-left");

    assert_eq!(error_code(&source.call("SECKILL.DECR {a}:stays LOCK {a}:lock-left t")), "TRYAGAIN");
    assert_eq!(error_code(&asking(&mut target, "SECKILL.DECR {a}:left LOCK {a}:lock-stays t")), "TRYAGAIN");
    assert_eq!(source.call("SECKILL.DECR {a}:stays LOCK {a}:lock-stays t"), "[OK 4 1]");
    assert_eq!(asking(&mut target, "SECKILL.DECR {a}:left LOCK {a}:lock-left t"), "[OK 4 1]");
    assert_eq!(asking(&mut target, "SECKILL.DECR {a}:left LOCK {a}:lock-left other"), "[NOTOWNER 4 0]");

    cluster.finish_move(moving);
    assert_eq!(target.call("SECKILL.DECR {a}:left LOCK {a}:lock-stays t"), "[OK 3 1]");
    assert_eq!(target.call("SECKILL.DECR {a}:left LOCK {a}:absent t"), "[NOTOWNER 3 0]");
}

#[test]
fn a_stream_on_the_other_side_of_a_moving_slot_is_not_made_again() {
    let (cluster, mut source, mut target) = two_nodes();
    source.call("SECKILL.CREATE {a}:left 5 STREAM {a}:events-stay");
    source.call("SECKILL.CREATE {a}:stays 5 STREAM {a}:events-left");
    let moving = cluster.begin_move("{a}", 1 - cluster.owner("{a}"));
    cluster.move_key(moving, "{a}:left");
    cluster.move_key(moving, "{a}:events-left");

    assert_eq!(error_code(&source.call("SECKILL.ALTER {a}:stays STREAM {a}:events-left")), "TRYAGAIN");
    for line in
        ["SECKILL.ALTER {a}:left STREAM {a}:events-stay", "SECKILL.CREATE {a}:new 5 STREAM {a}:events-stay"]
    {
        assert_eq!(error_code(&asking(&mut target, line)), "TRYAGAIN", "{line}");
    }
    assert_eq!([source.call("DBSIZE"), target.call("DBSIZE")], ["2", "2"]);
    assert_eq!(source.call("SECKILL.ALTER {a}:stays STREAM {a}:events-stay"), "OK");
    assert_eq!(asking(&mut target, "SECKILL.ALTER {a}:left STREAM {a}:events-left"), "OK");
}

#[test]
fn a_waiter_whose_timeout_meets_a_lost_slot_gets_one_reply() {
    let (cluster, mut here, _) = two_nodes();
    let mut waiter = cluster.client(cluster.owner("{a}"));
    here.call("SECKILL.LOCK {a} 600000");
    waiter.send("SECKILL.LOCK {a} 1000 BLOCK 1000");
    harness::wait_until("it waits", || here.call("SECKILL.INFO {a}").field("waiters") == "1");
    // The timeout and the server's cron then fall due in the same turn.
    let slot = here.call("CLUSTER KEYSLOT {a}");
    here.pipeline([format!("CLUSTER DELSLOTS {slot}"), "DEBUG SLEEP 1.2".into()]);
    waiter.read();
    assert_eq!(waiter.call("PING"), "PONG");
}
