//! What a stopped server does, and what ends the stop.

use harness::{Server, wait_until};

use super::{WITH_SNAPSHOTS, assert_goes_on, assert_refused, assert_stopped, in_mid_sale, with};
use crate::support::commands::{READS, error_code, in_every_context};
use crate::support::steps::{digest, prepare, shop_user, stat};

/// It has a snapshot with 6 units left, and has lost a later purchase.
fn stopped_server() -> Server {
    let mut server = in_mid_sale(with(WITH_SNAPSHOTS));
    prepare(&mut server.client(), ["SET counter 5", "SAVE", "SECKILL.DECR s ORDER lost"]);
    server.restart();
    server
}

#[test]
fn buying_and_settling_are_refused_in_every_context() {
    let server = stopped_server();
    let (mut client, before) = (server.client(), digest(&server));
    for line in [
        "DECR s",
        "DECR s 4 ORDER early",
        "DECR s NOWAIT",
        "DECR counter",
        "DECR missing",
        "MDECR 2 s counter 1 1",
        "BATCH s PURCHASES 1 1 b o d",
        "BATCH s EACH PURCHASES 1 1 b o d",
        "CONFIRM s lost",
        "CANCEL s lost",
        "REFUND s early",
        "EXTEND s lost 1000",
        "AMEND s early -1 a",
        "MCONFIRM 1 s lost",
        "MCANCEL 1 s lost",
        "MREFUND 1 s early",
        "MEXTEND 1 s lost 1000",
        "MAMEND 1 s early -1 a",
    ] {
        for reply in in_every_context(&mut client, &format!("SECKILL.{line}")) {
            assert_eq!(error_code(&reply), "LOSTWRITES", "{line}: {reply}");
        }
    }
    assert_eq!(digest(&server), before);
}

#[test]
fn reading_setting_up_importing_and_locks_work() {
    let server = stopped_server();
    let mut client = server.client();
    prepare(&mut client, ["SECKILL.CREATE hall 0 SEATS", "SECKILL.ADDUNITS hall A UNITS 1 A1"]);
    prepare(&mut client, READS.map(|line| line.replace("KEY", "hall")));
    let lines = ["CREATE t 1", "ALTER t LIMIT 1", "RESTOCK t 1 r", "SETSTOCK t 5 1", "IMPORT s lost sold 1"];
    let replies = client.pipeline(lines.map(|line| format!("SECKILL.{line}")));
    assert_eq!(replies, ["1", "OK", "[OK 2 1]", "[OK 5 0]", "[OK 5 0]"]);
    assert_eq!(client.pipeline(["PING", "SET other 1"]), ["PONG", "OK"]);
    assert_eq!(client.call("SECKILL.LOCK l 600000 TOKEN t")[0], "t");
    assert_stopped(&server);
}

#[test]
fn no_hold_expires_no_queue_is_served_and_no_draw_is_held_until_recover() {
    let mut server = in_mid_sale(Server::builder());
    let mut client = server.client();
    prepare(&mut client, ["SECKILL.CREATE line 0", "SECKILL.DECR line ORDER waiting QUEUE"]);
    prepare(&mut client, ["SECKILL.CREATE raffle 1 LIMIT 1 START 4102444800000 DRAW"]);
    prepare(&mut client, ["SECKILL.DECR raffle BUYER b ORDER entry QUEUE"]);
    // One write, so that the snapshot is taken before any timer runs.
    prepare(&mut client, ["SECKILL.DECR s ORDER unpaid HOLD 1", "SAVE", "SECKILL.DECR s ORDER lost"]);
    server.restart();

    let mut client = server.client();
    prepare(
        &mut client,
        ["SECKILL.RESTOCK line 1 r", "SECKILL.ALTER raffle START 0", "SECKILL.ALTER s RESUME"],
    );
    assert_eq!(client.call("BLPOP nothing 0.3"), "nil");
    let mut states = || {
        let orders = ["s unpaid", "line waiting", "raffle entry"];
        orders.map(|order| client.call(format!("SECKILL.ORDER {order}")).field("state").text())
    };
    assert_eq!(states(), ["held", "queued", "queued"]);
    assert_eq!(server.client().call("SECKILL.INFO raffle").field("seed"), "nil");
    prepare(&mut server.client(), ["SECKILL.RECOVER"]);
    wait_until("the work is done", || states() == ["expired", "sold", "sold"]);
}

#[test]
fn the_stop_lasts_through_saves_and_restarts() {
    let mut server = stopped_server();
    server.restart();
    assert_stopped(&server);
    prepare(&mut server.client(), ["SAVE", "DEBUG RELOAD"]);
    assert_stopped(&server);
    server.shut_down("SHUTDOWN");
    server.restart();
    assert_stopped(&server);
}

#[test]
fn recover_and_flushall_end_it_for_good_and_the_next_loss_is_noticed() {
    for (way_out, available) in [("SECKILL.RECOVER", 6), ("FLUSHALL", 10)] {
        let mut server = stopped_server();
        assert_eq!(server.client().call(way_out), "OK");
        assert_eq!(stat(&mut server.client(), "lost_writes"), 0);
        server.shut_down("SHUTDOWN");
        server.restart();
        assert_goes_on(&server, available);
        server.restart();
        assert_stopped(&server);
    }
}

#[test]
fn flushing_one_database_does_not_end_it() {
    let server = stopped_server();
    prepare(&mut server.client(), ["SELECT 1", "FLUSHDB"]);
    assert_stopped(&server);
}

#[test]
fn recover_is_for_admins_and_harmless_when_nothing_is_stopped() {
    let server = in_mid_sale(Server::builder());
    let before = digest(&server);
    assert_eq!(server.client().pipeline(["SECKILL.RECOVER"; 2]), ["OK"; 2]);
    assert_eq!(digest(&server), before);

    let server = stopped_server();
    assert!(server.client().call("SECKILL.RECOVER s").is_error());
    assert_eq!(error_code(&shop_user(&server, "+@all -@admin ~*").call("SECKILL.RECOVER")), "NOPERM");
    assert_stopped(&server);
}

#[test]
fn after_loss_continue_turns_the_refusals_off() {
    let mut server = stopped_server();
    let mut client = server.client();
    assert!(client.call("CONFIG SET seckill.after-loss maybe").is_error());
    assert_refused(&mut client, "SECKILL.DECR s");
    prepare(&mut client, ["CONFIG SET seckill.after-loss continue", "SECKILL.LOCK l 600000"]);
    assert_eq!(client.call("SECKILL.DECR s"), "[OK 5 1]");

    server.configure("seckill.after-loss continue");
    server.restart();
    let mut client = server.client();
    assert_eq!(client.call("SECKILL.DECR s"), "[OK 5 1]");
    assert_eq!(client.call("SECKILL.LOCK l 600000 TOKEN t")[0], "t");
    assert_eq!(stat(&mut client, "selling"), 1);
}
