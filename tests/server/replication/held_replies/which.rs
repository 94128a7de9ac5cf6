//! Which replies wait, which do not, and what is refused while too few replicas are online.

use harness::{Client, Protocol, Reply, Server, wait_until};

use super::{AWAITING, assert_at_rest, builder, held, held_on, pair, replica_of};
use crate::support::commands::error_code;
use crate::support::steps::{digest, only_reply, prepare, stat};

/// The sales `a` and `b` have an order in each state, named after it.
fn stock_the_shop(client: &mut Client) {
    prepare(
        client,
        [
            "SET counter 10",
            "SET plain t PX 600000",
            "SECKILL.LOCK mine 600000 TOKEN t",
            "SECKILL.LOCK mine2 600000 TOKEN t",
            "SECKILL.CREATE a 100",
            "SECKILL.CREATE b 100",
            "SECKILL.MDECR 2 a b 1 1 ORDER expired HOLD 1",
            "SECKILL.MDECR 2 a b 2 2 ORDER held HOLD 600000",
            "SECKILL.MDECR 2 a b 2 2 ORDER sold",
            "SECKILL.MDECR 2 a b 1 1 ORDER refunded",
            "SECKILL.MREFUND 2 a b refunded",
            "SECKILL.MCANCEL 2 a b cancelled",
            "SECKILL.CREATE empty 0 MAXQUEUE 2",
            "SECKILL.DECR empty ORDER queued QUEUE",
            "SECKILL.CREATE full 0 MAXQUEUE 1",
            "SECKILL.DECR full ORDER queued QUEUE",
            "SECKILL.SETSTOCK full 0 5",
            "SECKILL.CREATE paused 1 PAUSE",
            "SECKILL.CREATE limited 9 LIMIT 1",
            "SECKILL.CREATE early 1 START 4102444800000",
            "SECKILL.CREATE over 1 END 1000000000000",
        ],
    );
    wait_until("the brief holds expire", || stat(client, "expired_holds") == 2);
}

/// Purchases and locks that take something, each with how its reply starts.
const TAKING: [(&str, &str); 11] = [
    ("DECR counter", "[OK 9 1]"),
    ("DECR a", "[OK 95 1]"),
    ("DECR a ORDER new HOLD 600000", "[OK 94 1]"),
    ("DECR a ORDER guarded DATA note LOCK mine t", "[OK 93 1]"),
    ("MDECR 2 a b 1 1 ORDER cart HOLD 600000", "[OK nil 2]"),
    ("BATCH a PURCHASES 2 1000 ann many note 1 ann one note", "[[SOLDOUT 92 0] [OK 91 1]]"),
    ("AMEND a held 1 more", "[OK 3 1]"),
    ("MAMEND 2 a b held 1 1 both", "[OK nil 2]"),
    ("LOCK free 600000 TOKEN t", "[t "),
    ("LOCK shared 600000 TOKEN t SHARED 2 WATCHDOG 600000", "[t "),
    ("MLOCK 2 free1 free2 600000 TOKEN t", "[t "),
];

/// Every other kind of write. Each changes something.
const OTHER_WRITES: [(&str, &str); 19] = [
    ("CREATE made 5 STREAM events", "1"),
    ("ALTER made LIMIT 3", "OK"),
    ("RESTOCK made 1 delivery", "[OK 6 1]"),
    ("SETSTOCK made 8 1", "[OK 8 0]"),
    ("EXTEND a held 700000", "[OK 1"),
    ("MEXTEND 2 a b held 800000", "[OK nil 1"),
    ("AMEND a sold -1 return", "[OK 1 1]"),
    ("MAMEND 2 a b held -1 -1 fewer", "[OK nil 2]"),
    ("CONFIRM a held", "[OK "),
    ("MCONFIRM 2 a b held", "[OK nil "),
    ("REFUND a held NORESTOCK", "[OK "),
    ("MREFUND 1 b held", "[OK nil "),
    ("CANCEL a unknown", "[OK 0]"),
    ("MCANCEL 2 a b unseen", "[OK nil 0]"),
    ("RENEW mine t 700000", "1"),
    ("MRENEW 2 mine mine2 t 800000", "1"),
    ("UNLOCK plain t", "1"),
    ("UNLOCK mine2 t KEEP 600000", "1"),
    ("MUNLOCK 1 mine t", "1"),
];

/// Repeats, and refusals that report an order's state. None changes anything.
const REPORTS: [(&str, &str); 24] = [
    ("CREATE a 100", "0"),
    ("DECR a 2 ORDER sold", "[OK 96 0]"),
    ("MDECR 2 a b 2 2 ORDER sold", "[OK nil 0]"),
    ("BATCH a PURCHASES 2 1000 ann many note 1 ann cancelled note", "[[SOLDOUT 96 0] [CANCELLED 96 0]]"),
    ("DECR empty ORDER queued QUEUE", "[QUEUED 0 0]"),
    ("SETSTOCK full 0 5", "[OK 0 0]"),
    ("CONFIRM a sold", "[OK 0]"),
    ("MCONFIRM 2 a b sold", "[OK nil 0]"),
    ("CANCEL a cancelled", "[OK 0]"),
    ("REFUND a refunded", "[OK 0]"),
    ("EXTEND a held 1", "[OK 1"),
    ("LOCK mine 1 TOKEN t", "[t "),
    ("MLOCK 2 mine mine2 1 TOKEN t", "[t "),
    ("RENEW mine t 1", "1"),
    ("CANCEL a sold", "[SOLD 0]"),
    ("MCANCEL 2 a b sold", "[SOLD a 0]"),
    ("EXTEND a sold 1", "[SOLD nil]"),
    ("AMEND a sold 1 more", "[SOLD 2 0]"),
    ("CONFIRM a expired", "[EXPIRED 0]"),
    ("MCONFIRM 2 a b expired", "[EXPIRED a 0]"),
    ("DECR a ORDER expired", "[EXPIRED 96 0]"),
    ("CONFIRM a cancelled", "[CANCELLED 0]"),
    ("MEXTEND 2 a b refunded 1", "[REFUNDED a nil]"),
    ("CONFIRM empty queued", "[QUEUED 0]"),
];

/// Reads, errors and the other refusals.
const AT_ONCE: [(&str, &str); 29] = [
    ("INFO a", "[type sale"),
    ("ORDER a held", "[order held"),
    ("BUYER a nobody", "nil"),
    ("SCAN a 0", "[0 "),
    ("STOCK a", "[[open 96]]"),
    ("DECR a 0", "ERR"),
    ("DECR mine", "WRONGTYPE"),
    ("ALTER missing PAUSE", "ERR"),
    ("DECR missing", "[NOTFOUND"),
    ("DECR a 1000", "[SOLDOUT"),
    ("DECR counter 1000", "[SOLDOUT"),
    ("MDECR 2 a empty 1 1", "[SOLDOUT"),
    ("BATCH paused PURCHASES 2 1 ann x note 1 bob y note", "[[PAUSED"),
    ("DECR early", "[NOTSTARTED"),
    ("DECR over", "[ENDED"),
    ("DECR limited 2 BUYER ann", "[LIMIT"),
    ("DECR a LOCK mine other", "[NOTOWNER"),
    ("DECR full ORDER late QUEUE", "[FULL"),
    ("RESTOCK a -1000 recall", "[SOLDOUT"),
    ("SETSTOCK full 1 4", "[STALE"),
    ("CONFIRM a unknown", "[NOTFOUND"),
    ("MREFUND 2 a b unknown", "[NOTFOUND"),
    ("AMEND a held -9 all", "[EXCEEDED"),
    ("LOCK mine 1000", "nil"),
    ("LOCK mine 1000 BLOCK 1", "nil"),
    ("MLOCK 2 free mine 1000", "nil"),
    ("UNLOCK mine other", "0"),
    ("RENEW mine other 1000", "0"),
    ("MRENEW 2 mine free t 1000", "0"),
];

#[track_caller]
fn assert_starts(reply: &Reply, (command, start): (&str, &str)) {
    assert!(reply.to_string().starts_with(start), "{command}: {reply}");
}

/// The shop is stocked after the replica froze, so that it lacks what even a repeat reports.
fn shop_with_a_frozen_replica() -> (Server, Server) {
    let primary = builder().set("seckill.wait-replicas 0").start();
    let replica = replica_of(&primary, builder());
    replica.freeze();
    let mut client = primary.client();
    stock_the_shop(&mut client);
    prepare(&mut client, ["CONFIG SET seckill.wait-replicas 1"]);
    (primary, replica)
}

fn assert_all_wait(protocol: Protocol, steps: &[(&str, &str)]) {
    let (primary, replica) = shop_with_a_frozen_replica();
    let hold = |(command, _): &(&str, &str)| {
        held_on(&primary, primary.client_speaking(protocol), &format!("SECKILL.{command}"))
    };
    let mut clients: Vec<_> = steps.iter().map(hold).collect();
    replica.thaw();
    for (client, step) in clients.iter_mut().zip(steps) {
        assert_starts(&only_reply(client), *step);
    }
    primary.assert_replica_matches(&replica);
    [&primary, &replica].into_iter().for_each(assert_at_rest);
}

#[test]
fn every_write_waits() {
    let joining_the_queue = [("DECR empty ORDER next QUEUE", "[QUEUED 0 0]")];
    for protocol in [Protocol::Resp2, Protocol::Resp3] {
        assert_all_wait(protocol, &[&TAKING[..], &joining_the_queue, &OTHER_WRITES].concat());
    }
}

#[test]
fn repeats_and_reports_of_an_orders_state_wait() {
    assert_all_wait(Protocol::Resp2, &REPORTS);
}

#[test]
fn a_repeat_waits_for_the_first_attempt() {
    let steps = ["RESTOCK a 1 delivery", "AMEND a held -1 edit", "BATCH a PURCHASES 1 1 ann o note"];
    assert_all_wait(Protocol::Resp2, &steps.map(|command| [(command, "["); 2]).concat());
}

#[test]
fn reads_errors_and_other_refusals_do_not_wait() {
    let (primary, _replica) = shop_with_a_frozen_replica();
    let _buyer = held(&primary, "SECKILL.DECR b");
    let mut client = primary.client();
    for step in AT_ONCE {
        assert_starts(&client.call(format!("SECKILL.{}", step.0)), step);
    }
    assert_eq!(client.call("INCR counter"), "11");
    assert_eq!(stat(&mut client, AWAITING), 1);
}

fn shop_with_no_replica() -> (Server, Client) {
    let server = Server::start();
    let mut client = server.client();
    stock_the_shop(&mut client);
    prepare(&mut client, ["CONFIG SET seckill.wait-replicas 1 seckill.wait-timeout 1"]);
    (server, client)
}

#[test]
fn with_no_replica_nothing_is_taken_and_no_repeat_is_vouched_for() {
    let (server, mut client) = shop_with_no_replica();
    let before = digest(&server);
    for (steps, code) in [(&TAKING[..], "NOREPLICAS"), (&REPORTS[..], "UNREPLICATED")] {
        for (command, _) in steps {
            let reply = client.call(format!("SECKILL.{command}"));
            assert_eq!(error_code(&reply), code, "{command}: {reply}");
        }
    }
    for step in AT_ONCE {
        assert_starts(&client.call(format!("SECKILL.{}", step.0)), step);
    }
    assert_eq!(digest(&server), before);
    assert_eq!(stat(&mut client, "watched_locks"), 0);
}

#[test]
fn with_no_replica_other_writes_are_made_and_not_vouched_for() {
    let (server, mut client) = shop_with_no_replica();
    for (command, _) in OTHER_WRITES {
        let before = digest(&server);
        let reply = client.call(format!("SECKILL.{command}"));
        assert_eq!(error_code(&reply), "UNREPLICATED", "{command}: {reply}");
        // A digest tells whether a key has a TTL, but not how long it is.
        assert!(digest(&server) != before || command.contains("RENEW"), "{command} was not made");
    }
    assert_at_rest(&server);
}

#[test]
fn transactions_and_scripts_do_not_wait_and_are_counted() {
    let (primary, replica, mut client) = pair();
    let library = "#!lua name=shop\nredis.register_function('buy', \
                   function(keys) return redis.call('SECKILL.DECR', keys[1]) end)";
    assert_eq!(client.call_args(&["FUNCTION", "LOAD", library]), "shop");
    replica.freeze();
    let transaction =
        ["MULTI", "SECKILL.DECR s", "SECKILL.DECR s", "SECKILL.DECR s 99", "SECKILL.INFO x", "EXEC"];
    assert_eq!(client.pipeline(transaction)[5], "[[OK 9 1] [OK 8 1] [SOLDOUT 8 0] nil]");
    assert_eq!(
        client.call_args(&["EVAL", "return redis.call('SECKILL.DECR', KEYS[1])", "1", "s"]),
        "[OK 7 1]"
    );
    assert_eq!(client.call("FCALL buy 1 s"), "[OK 6 1]");
    assert_eq!([stat(&mut client, "unwaited_writes"), stat(&mut client, AWAITING)], [4, 0]);

    assert_eq!(client.call("WAIT 1 1"), "0");
    replica.thaw();
    assert_eq!(client.call("WAIT 1 0"), "1");
    assert_eq!(replica.client().call("SECKILL.INFO s").field("sold"), "4");
    assert_eq!(client.call("SECKILL.DECR s"), "[OK 5 1]");
    assert_eq!(stat(&mut client, "unwaited_writes"), 4);
    assert_at_rest(&primary);
}
