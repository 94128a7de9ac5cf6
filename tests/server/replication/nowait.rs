//! One wait for many writes: `NOWAIT`, `SECKILL.SYNC`, and `CANTWAIT` where no reply can wait.

use harness::{Client, Server};

use crate::support::commands::{WRITES, error_code, in_every_context};
use crate::support::replicas::*;
use crate::support::steps::{digest, numbered, only_reply, prepare, stat, wait_for_stat};

fn with_nowait(line: &str) -> String {
    match line.split_once(" PURCHASES ") {
        Some((options, purchases)) => format!("{options} NOWAIT PURCHASES {purchases}"),
        None => format!("{line} NOWAIT"),
    }
}

#[test]
fn every_write_answers_at_once_with_nowait_and_as_it_would_without() {
    let (primary, replica, mut client) = pair_in_step(patient());
    let lone = Server::start();
    let mut plain = lone.client();
    replica.freeze();
    for (number, write) in WRITES.iter().enumerate() {
        let key = format!("k{number}");
        let setup: &[&str] = if write.contains("LOCK") || write.contains("RENEW") {
            &["SECKILL.LOCK KEY 600000 TOKEN token"]
        } else {
            &["SECKILL.CREATE KEY 9", "SECKILL.DECR KEY ORDER order HOLD 600000"]
        };
        for line in setup.iter().chain([write]).map(|line| line.replace("KEY", &key)) {
            // Times and fences differ between the two servers.
            let first_word = |reply: String| reply.split(' ').next().map(str::to_owned);
            let (got, expected) = (client.call(with_nowait(&line)), plain.call(&line));
            assert_eq!(first_word(got.to_string()), first_word(expected.to_string()), "{line}: {got}");
        }
    }
    assert_eq!(stat(&mut client, AWAITING), 0);
    replica.thaw();
    primary.assert_replica_matches(&replica);
}

#[test]
fn every_way_to_take_from_a_counter_reaches_the_replica_and_the_aof() {
    let (mut primary, replica, mut client) =
        pair_in_step(patient().set("appendonly yes\nappendfsync always"));
    prepare(&mut client, ["SET c 100", "SECKILL.LOCK l 600000 TOKEN t"]);
    for line in
        ["DECR c", "DECR c 1", "DECR c 2", "DECR c LOCK l t", "MDECR 1 c 2", "BATCH c PURCHASES 1 3   "]
    {
        let line = format!("SECKILL.{line}");
        for line in [with_nowait(&line), line] {
            assert!(!client.call_args(&Vec::from_iter(line.split(' '))).is_error(), "{line}");
        }
    }
    assert_eq!(client.call("GET c"), "80");
    primary.assert_replica_matches(&replica);
    wait_for_stat(&mut client, "aof_behind", 0);
    primary.restart();
    assert_eq!(primary.client().call("GET c"), "80");
}

#[test]
fn sync_waits_until_every_write_so_far_is_on_the_replica() {
    let (primary, replica, mut client) = pair_in_step(patient());
    replica.freeze();
    assert_eq!(client.call("SECKILL.DECR s ORDER o NOWAIT"), "[OK 9 1]");
    // A repeat on another connection is covered too, though it writes nothing new.
    let mut other = primary.client();
    assert_eq!(other.call("SECKILL.DECR s ORDER o NOWAIT"), "[OK 9 0]");
    let mut clients = [client, other].map(|client| held_on(&primary, client, "SECKILL.SYNC"));
    replica.thaw();
    assert_eq!(clients.each_mut().map(only_reply), ["OK", "OK"]);
    assert_eq!(replica.client().call("SECKILL.ORDER s o").field("state"), "sold");
    assert_eq!(clients[0].call("XLEN {s}:events"), "1");
}

#[test]
fn a_thousand_confirmations_take_a_few_round_trips_to_the_replica() {
    let (_primary, replica, mut client) = pair_in_step(patient());
    let pipeline = |line| numbered(1000, line).chain(["SECKILL.SYNC".into()]);
    prepare(&mut client, ["SECKILL.RESTOCK s 990 more"]);
    prepare(&mut client, pipeline("SECKILL.DECR s ORDER o# HOLD 600000 NOWAIT"));
    let acknowledgements = |client: &mut Client| {
        let stats = client.info("commandstats", "cmdstat_replconf");
        stats["calls=".len()..].split(',').next().unwrap().parse::<u32>().unwrap()
    };
    let before = acknowledgements(&mut client);
    let replies = client.pipeline(pipeline("SECKILL.CONFIRM s o# NOWAIT"));
    assert!(replies[..1000].iter().all(|reply| *reply == "[OK 1]") && replies[1000] == "OK");
    assert!(acknowledgements(&mut client) - before < 20);
    assert_eq!(replica.client().call("SECKILL.INFO s").field("sold"), "1000");
}

#[test]
fn sync_fails_when_the_replica_is_silent_or_missing() {
    let (_primary, replica, mut client) = pair_in_step(patient());
    prepare(&mut client, ["CONFIG SET seckill.wait-timeout 100"]);
    replica.freeze();
    let replies = client.pipeline(["SECKILL.DECR s ORDER o NOWAIT", "SECKILL.SYNC"]);
    assert_eq!((&*replies[0].to_string(), error_code(&replies[1])), ("[OK 9 1]", "UNREPLICATED"));
    wait_for_stat(&mut client, "replicas_missing", 1);
    assert_eq!(error_code(&client.call("SECKILL.DECR s NOWAIT")), "NOREPLICAS");
    assert_eq!(error_code(&client.call("SECKILL.SYNC")), "UNREPLICATED");
    replica.thaw();
    assert_eq!(resend(&mut client, "SECKILL.SYNC"), "OK");
}

#[test]
fn sync_fails_once_if_the_server_was_demoted_in_between() {
    let (primary, replica, mut client) = pair_in_step(patient());
    let mut late_syncer = primary.client();
    cut_off(&primary, &replica);
    assert_eq!(late_syncer.call("SECKILL.DECR s ORDER lost NOWAIT"), "[OK 9 1]");
    prepare(&mut client, ["ACL SETUSER default -psync -sync", "CLIENT KILL TYPE replica"]);
    replica.thaw();
    promote(&replica);
    follow(&primary, &replica);
    promote(&primary);

    assert_eq!(client.call("SECKILL.ORDER s lost"), "nil");
    assert_eq!(error_code(&late_syncer.call("SECKILL.SYNC")), "UNREPLICATED");
    assert_eq!([late_syncer.call("SECKILL.SYNC"), primary.client().call("SECKILL.SYNC")], ["OK", "OK"]);
}

#[test]
fn sync_in_a_transaction_or_a_script_and_nowait_with_block_are_errors() {
    let server = Server::start();
    let mut client = server.client();
    let [alone, in_multi, in_script] = in_every_context(&mut client, "SECKILL.SYNC");
    assert!(alone == "OK" && in_multi.is_error() && in_script.is_error(), "{in_multi} {in_script}");
    for line in ["LOCK l 1000 BLOCK 1 NOWAIT", "MLOCK 1 l 1000 NOWAIT BLOCK 0"] {
        let reply = client.call(format!("SECKILL.{line}"));
        assert!(["ERR", "NOWAIT", "BLOCK"].iter().all(|word| reply.error().contains(word)), "{reply}");
    }
    for line in ["SYNC key", "INFO l NOWAIT", "DECR s NOWAIT NOWAIT"] {
        assert_eq!(error_code(&client.call(format!("SECKILL.{line}"))), "ERR", "{line}");
    }
    assert_eq!(client.call("DBSIZE"), "0");
}

#[test]
fn an_order_or_a_token_may_be_named_nowait() {
    let (primary, replica, _) = pair_in_step(patient());
    replica.freeze();
    let lines = ["DECR s ORDER NOWAIT HOLD 600000", "CONFIRM s NOWAIT", "BATCH s PURCHASES 1 1 b o NOWAIT"];
    let mut clients = lines.map(|line| held(&primary, &format!("SECKILL.{line}")));
    replica.thaw();
    assert_eq!(clients.each_mut().map(only_reply), ["[OK 9 1]", "[OK 1]", "[[OK 8 1]]"]);
}

fn shop() -> (Server, Server, Client) {
    let (primary, replica, mut client) = pair_in_step(patient());
    let setup = ["SECKILL.RESTOCK s 90 r", "SECKILL.DECR s 9 ORDER o HOLD 600000", "SET counter 9"];
    prepare(&mut client, setup.into_iter().chain(["SECKILL.LOCK l 600000 TOKEN t"]));
    (primary, replica, client)
}

/// The replies to `line` in `MULTI` and in a script.
fn where_nothing_waits(client: &mut Client, line: &str) -> [harness::Reply; 2] {
    let script = format!("EVAL return(redis.pcall(unpack(ARGV))) 0 {line}");
    let replies = client.pipeline(["MULTI", line, "EXEC", &script]);
    [replies[2][0].clone(), replies[3].clone()]
}

#[test]
fn what_a_client_would_act_on_is_refused_in_a_transaction_or_a_script_without_nowait() {
    let (primary, replica, mut client) = shop();
    for line in [
        "DECR s",
        "DECR counter",
        "DECR s 9 ORDER o",
        "MDECR 2 s counter 1 1",
        "BATCH s PURCHASES 1 1 b p d",
        "LOCK free 600000 TOKEN t",
        "LOCK l 600000 TOKEN t",
        "MLOCK 2 l other 600000 TOKEN t",
        "RENEW l t 700000",
        "MRENEW 1 l t 800000",
        "EXTEND s o 700000",
        "MEXTEND 1 s o 800000",
        "AMEND s o 1 more",
        "MAMEND 1 s o 1 most",
        "CONFIRM s o",
        "MCONFIRM 1 s o",
    ] {
        let (line, before) = (format!("SECKILL.{line}"), digest(&primary));
        for reply in where_nothing_waits(&mut client, &line) {
            assert!(error_code(&reply) == "CANTWAIT" && reply.error().contains("NOWAIT"), "{line}: {reply}");
        }
        assert_eq!(digest(&primary), before, "{line}");
        let replies = where_nothing_waits(&mut client, &with_nowait(&line));
        assert!(replies.iter().all(|reply| !reply.is_error()), "{line}: {replies:?}");
        assert_eq!(client.call("SECKILL.SYNC"), "OK");
    }
    primary.assert_replica_matches(&replica);
}

#[test]
fn setting_up_and_giving_back_need_no_nowait_in_a_transaction_or_a_script() {
    let (primary, replica, mut client) = shop();
    for line in [
        "CREATE t 1",
        "ALTER t LIMIT 1",
        "RESTOCK t 1 r",
        "SETSTOCK t 5 1",
        "AMEND s o -1 fewer",
        "MAMEND 1 s o -1 fewest",
        "CANCEL s o",
        "MCANCEL 1 s o",
        "REFUND s o",
        "MREFUND 1 s o",
        "UNLOCK l t",
        "MUNLOCK 1 l t",
    ] {
        let replies = where_nothing_waits(&mut client, &format!("SECKILL.{line}"));
        assert!(replies.iter().all(|reply| !reply.is_error()), "{line}: {replies:?}");
    }
    primary.assert_replica_matches(&replica);
}
