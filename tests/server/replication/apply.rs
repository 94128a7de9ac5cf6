//! `SECKILL.APPLY` is for replication and the AOF alone, and believes nothing that it is given.
//!
//! The payloads are real ones, read from a server's AOF, so that these tests need not know their format.

use std::fs;

use harness::{Client, Reply, Server, wait_until};

use crate::support::steps::prepare;

/// Touches every kind of effect on a sale. No deadline is near, so no timer changes what is compared.
const SALE_LIFE: [&str; 11] = [
    "SECKILL.CREATE key 9 LIMIT 5",
    "SECKILL.ALTER key RETAIN 86400000 HOLD 86400000",
    "SECKILL.RESTOCK key -2 delivery",
    "SECKILL.DECR key 2 BUYER ann ORDER paid",
    "SECKILL.EXTEND key paid 96400000",
    "SECKILL.CONFIRM key paid",
    "SECKILL.DECR key 3 BUYER bob ORDER dropped",
    "SECKILL.CANCEL key dropped",
    "SECKILL.CANCEL key unknown",
    "SECKILL.DECR key 5 BUYER bob HOLD 0",
    "SECKILL.REFUND key paid",
];
const LOCK_LIFE: [&str; 3] = [
    "SECKILL.LOCK key 86400000 TOKEN t",
    "SECKILL.LOCK key 86400000 TOKEN t ENTRY inner",
    "SECKILL.UNLOCK key t ENTRY inner",
];
/// The same for what format 2 added.
const QUEUE_LIFE: [&str; 8] = [
    "SECKILL.CREATE key 5 LIMIT 5 LATE 86400000 MAXQUEUE 9",
    "SECKILL.BATCH key HOLD 86400000 QUEUE PURCHASES 3 4 a o1 d 2 b o2 d 3 c o3 d",
    "SECKILL.AMEND key o1 -1 a NORESTOCK",
    "SECKILL.SETSTOCK key 6 1",
    "SECKILL.ALTER key START 4102444800000 DRAW",
    "SECKILL.DECR key 2 BUYER d ORDER o4 QUEUE",
    "SECKILL.CANCEL key o3",
    "SECKILL.ALTER key START 0",
];
const SHARED_LIFE: [&str; 6] = [
    "SECKILL.LOCK key 86400000 TOKEN t",
    "SECKILL.LOCK key 86400000 TOKEN t ENTRY read SHARED 0",
    "SECKILL.UNLOCK key t",
    "SECKILL.LOCK key 86400000 TOKEN u SHARED 0",
    "SECKILL.RENEW key u 96400000",
    "SECKILL.UNLOCK key t ENTRY read",
];
const LIVES: [&[&str]; 4] = [&SALE_LIFE, &LOCK_LIFE, &QUEUE_LIFE, &SHARED_LIFE];

type Payload = Vec<u8>;

fn applies_in(mut aof: &[u8]) -> Vec<Reply> {
    let mut parser = redis::Parser::new();
    let commands = std::iter::from_fn(|| parser.parse_value(&mut aof).ok().map(Reply::from));
    commands.filter(|command| command[0].text().eq_ignore_ascii_case("SECKILL.APPLY")).collect()
}

/// The payloads that `lines` replicate, in order.
fn payloads_of(lines: &[&str]) -> Vec<Payload> {
    let server = Server::builder().set("appendonly yes").set("appendfsync always").start();
    assert!(!server.client().pipeline(lines).iter().any(Reply::is_error));
    let aof = fs::read(server.dir().join("appendonlydir/appendonly.aof.1.incr.aof")).unwrap();
    let payloads: Vec<_> = applies_in(&aof).iter().map(|command| command[2].bytes().to_vec()).collect();
    assert_eq!(payloads.len(), lines.len());
    payloads
}

/// An AOF that gives each history of payloads a key of its own.
#[derive(Default)]
struct CraftedAof {
    content: Vec<u8>,
    keys: usize,
}

impl CraftedAof {
    fn add<'a>(&mut self, history: impl IntoIterator<Item = &'a Payload>) -> String {
        self.keys += 1;
        let key = format!("key-{}", self.keys);
        history.into_iter().for_each(|payload| self.push(redis::cmd("SECKILL.APPLY").arg(&key).arg(payload)));
        key
    }

    fn push(&mut self, command: &redis::Cmd) {
        self.content.extend(command.get_packed_command());
    }

    fn load(self) -> Server {
        self.try_load().unwrap()
    }

    fn try_load(self) -> Result<Server, String> {
        let builder = Server::builder().set("appendonly yes").set("appendfsync no");
        let server = builder.file("appendonly.aof", self.content).try_start()?;
        assert_eq!(server.client().info_int("seckill", "seckill_contained_panics"), 0, "{}", server.log());
        Ok(server)
    }
}

fn digest(client: &mut Client, key: &str) -> Reply {
    client.call(format!("DEBUG DIGEST-VALUE {key}"))
}

/// Whatever the key holds must balance, and pass the checks of loading.
#[track_caller]
fn assert_sound(client: &mut Client, key: &str) {
    let replies = client.pipeline(["MULTI", &format!("SECKILL.INFO {key}"), &format!("DUMP {key}"), "EXEC"]);
    let (info, dump) = (&replies[3][0], &replies[3][1]);
    if info.is_nil() {
        return;
    }
    if info.field("type") == "sale" {
        let parts = ["available", "held", "sold"].map(|field| info.field(field).int());
        assert!(parts.iter().all(|&part| part >= 0), "{key}: {info}");
        assert_eq!(parts.iter().sum::<i64>(), info.field("stock").int(), "{key}: {info}");
    } else {
        assert!(info.field("ttl").int() >= 0, "{key}: {info}");
    }
    assert_eq!(
        client.call_args(&[b"RESTORE", &b"copy"[..], b"0", dump.bytes(), b"REPLACE"]),
        "OK",
        "{key}: {info}"
    );
}

#[test]
fn scripts_are_refused_a_valid_payload() {
    let payload = &payloads_of(&SALE_LIFE[..1])[0][..];
    let server = Server::start();
    let mut client = server.client();
    let library = "#!lua name=lib\nredis.register_function('apply', \
                   function(keys, args) return redis.call('SECKILL.APPLY', keys[1], args[1]) end)";
    assert_eq!(client.call_args(&["FUNCTION", "LOAD", library]), "lib");
    let script = b"return redis.call('SECKILL.APPLY', KEYS[1], ARGV[1])";

    assert!(client.call_args(&[b"EVAL", &script[..], b"1", b"key", payload]).is_error());
    assert!(client.call_args(&[b"FCALL", &b"apply"[..], b"1", b"key", payload]).is_error());
    assert_eq!(client.call("DBSIZE"), "0");
}

/// So `redis-cli --pipe` of an AOF fails, where it would count no error inside a transaction.
#[test]
fn a_client_that_sends_a_valid_payload_is_disconnected() {
    let apply = vec![b"SECKILL.APPLY".to_vec(), b"key".to_vec(), payloads_of(&SALE_LIFE[..1]).remove(0)];
    let primary = Server::start();
    let replica = primary.start_replica();
    replica.client().call("CONFIG SET replica-read-only no");
    for server in [&primary, &replica] {
        for commands in [vec![apply.clone()], vec![vec!["MULTI".into()], apply.clone(), vec!["EXEC".into()]]]
        {
            let mut client = server.client();
            client.send_all(&commands);
            let end = std::iter::repeat_with(|| client.try_read()).find_map(Result::err).unwrap();
            assert!(!end.is_timeout(), "the connection stayed open");
            assert_eq!(server.client().call("DBSIZE"), "0");
        }
    }
}

#[test]
fn whole_payloads_rebuild_a_sale_and_a_lock() {
    let mut aof = CraftedAof::default();
    let (sale, lock) = (aof.add(&payloads_of(&SALE_LIFE)), aof.add(&payloads_of(&LOCK_LIFE)));
    let server = aof.load();
    let info = server.client().call(format!("SECKILL.INFO {sale}"));
    assert_eq!(["stock", "available", "sold"].map(|field| info.field(field).int()), [7, 2, 5]);
    assert_eq!(server.client().call(format!("SECKILL.INFO {lock}")).field("token"), "t");
}

#[test]
fn a_payload_that_is_cut_short_or_padded_changes_nothing() {
    let mut aof = CraftedAof::default();
    let mut pairs = Vec::new();
    for life in [payloads_of(&SALE_LIFE), payloads_of(&LOCK_LIFE)] {
        for (step, payload) in life.iter().enumerate() {
            let untouched = aof.add(&life[..step]);
            let cuts = (0..payload.len()).map(|length| payload[..length].to_vec());
            for damaged in cuts.chain([[payload, &[0xff][..]].concat()]) {
                pairs.push((untouched.clone(), aof.add(life[..step].iter().chain([&damaged])), damaged));
            }
        }
    }
    let server = aof.load();
    let mut client = server.client();
    for (untouched, key, damaged) in pairs {
        assert_eq!(digest(&mut client, &key), digest(&mut client, &untouched), "{damaged:?}");
    }
}

#[test]
fn no_flipped_bit_leaves_a_broken_value() {
    let mut aof = CraftedAof::default();
    let mut keys = Vec::new();
    for life in LIVES.map(payloads_of) {
        for step in 0..life.len() {
            for bit in 0..life[step].len() * 8 {
                let mut damaged = life.clone();
                damaged[step][bit / 8] ^= 1 << (bit % 8);
                keys.push(aof.add(&damaged));
            }
        }
    }
    let server = aof.load();
    let mut client = server.client();
    keys.iter().for_each(|key| assert_sound(&mut client, key));
    assert_eq!(client.info_int("seckill", "seckill_contained_panics"), 0);
}

#[test]
fn effects_that_are_repeated_missing_or_out_of_order_leave_no_broken_value() {
    let [sale, lock, queue, shared] = LIVES.map(payloads_of);
    let all = [&sale[..], &lock, &queue, &shared].concat();
    let (mut aof, mut rng) = (CraftedAof::default(), fastrand::Rng::with_seed(1));
    let mut shuffled = |start| {
        let rest: Vec<_> = (0..12).map(|_| &all[rng.usize(1..all.len())]).collect();
        aof.add([start].into_iter().chain(rest))
    };
    let keys: Vec<_> = [&sale[0], &sale[0], &sale[3], &lock[0], &queue[0], &shared[0]]
        .repeat(200)
        .into_iter()
        .map(&mut shuffled)
        .collect();
    let server = aof.load();
    let mut client = server.client();
    keys.iter().for_each(|key| assert_sound(&mut client, key));
}

#[test]
fn no_change_is_applied_to_a_key_of_another_type() {
    let (sale, lock) = (payloads_of(&SALE_LIFE), payloads_of(&LOCK_LIFE));
    let mut aof = CraftedAof::default();
    aof.push(redis::cmd("RPUSH").arg("list").arg("item"));
    // The first payload of each makes the key anew, as `SET` would.
    for payload in sale[1..].iter().chain(&lock[1..]) {
        aof.push(redis::cmd("SECKILL.APPLY").arg("list").arg(payload));
    }
    assert_eq!(aof.load().client().call("LRANGE list 0 -1"), "[item]");
}

#[test]
fn words_after_the_payload_are_ignored() {
    let mut aof = CraftedAof::default();
    aof.push(
        redis::cmd("SECKILL.APPLY").arg("key").arg(&payloads_of(&SALE_LIFE[..1])[0]).arg(&["LIMIT", "1"]),
    );
    assert_eq!(aof.load().client().call("SECKILL.INFO key").field("limit"), "5");
}

#[test]
fn too_few_arguments_are_refused() {
    let mut aof = CraftedAof::default();
    aof.push(redis::cmd("SECKILL.APPLY").arg("short"));
    // Valkey checks the number itself and stops loading; Redis leaves it to the module.
    match aof.try_load() {
        Ok(server) => assert_eq!(server.client().call("DBSIZE"), "0"),
        Err(log) => assert!(log.contains("wrong number of arguments"), "{log}"),
    }
}

/// Until the next cron the module takes it that nobody listens, and sends payloads in the client's own words.
#[test]
fn writes_that_come_with_the_first_listener_reach_it() {
    for life in LIVES {
        let mut server = Server::start();
        let mut client = server.client();
        assert_eq!(client.call("BLPOP first-cron 0.01"), "nil");
        prepare(&mut client, ["CONFIG SET appendonly yes"].iter().chain(life));
        wait_until("the AOF is on", || client.info_int("persistence", "aof_rewrite_in_progress") == 0);
        let before = digest(&mut client, "key");
        server.shut_down("SHUTDOWN");
        server.configure("appendonly yes");
        server.restart();
        assert_eq!(digest(&mut server.client(), "key"), before);
        let aof = fs::read(server.dir().join("appendonlydir/appendonly.aof.1.incr.aof")).unwrap();
        assert!(applies_in(&aof).iter().any(|command| command.items().len() > 3));
    }
}
