//! RDB, AOF, `DUMP`, `COPY`, `MIGRATE` and the digest.

use std::collections::HashSet;
use std::fs;

use harness::Server;

use super::scenes::{KEPT_LOCK_AND_DRAW, SHARED_LOCK_AND_QUEUE};
use crate::support::Pair;

/// Transcripts that make a lock `l`, which ends at `$lease`, and a sale `s`, and that check them later.
pub struct Scene {
    pub fill: &'static str,
    pub check: &'static str,
}

const SCENES: [Scene; 3] = [Scene { fill: FILL, check: CHECK }, SHARED_LOCK_AND_QUEUE, KEPT_LOCK_AND_DRAW];

/// Keys with every feature of format 1, and enough orders for several chunks.
const FILL: &str = r"
    SECKILL.LOCK l 600000 TOKEN a\x00 ; SECKILL.LOCK l 600000 TOKEN a\x00 ENTRY <256>
    SECKILL.LOCK l 600000 TOKEN a\x00 ENTRY e
    SECKILL.CREATE s 99999 LIMIT 5 START 1000000000000 END 4102444800000 HOLD 600000 RETAIN 900000 STREAM out
    times 5000 SECKILL.DECR s 2 BUYER b# ORDER o# ; times 2000 SECKILL.CONFIRM s o# ; DEL out
    SECKILL.REFUND s o1 ; SECKILL.CANCEL s o3000 ; SECKILL.CANCEL s unknown ; SECKILL.EXTEND s o4000 800000
    SECKILL.DECR s 3 BUYER b2 HOLD 0 ; SECKILL.DECR s BUYER <256> ORDER <256> HOLD 1 ; SECKILL.RESTOCK s -9 r
    SECKILL.ORDER s <256> ..> {state expired}
    PEXPIREAT s 4102444800000
    SECKILL.INFO l ; PEXPIRETIME l => [{fence $fence} $lease]
    SECKILL.ORDER s o4000 ; SECKILL.BUYER s b1 ; SECKILL.ORDER s unknown => $orders
    DEBUG DIGEST-VALUE l s => $digests
";

/// Checks the keys of `FILL` by their behaviour too, since indexes are rebuilt on loading.
const CHECK: &str = r"
    DEBUG DIGEST-VALUE l s => $digests
    SECKILL.INFO l => {token a\x00 fence $fence entries 3}
    PEXPIRETIME l ; PEXPIRETIME s => [$lease 4102444800000]
    SECKILL.INFO s => {stock 99990 available 89991 held 5998 sold 4001 orders 5002 buyers 5001 backlog 6}
    SECKILL.INFO s => {limit 5 start 1000000000000 end 4102444800000 hold 600000 retain 900000 stream out}
    SECKILL.ORDER s o4000 ; SECKILL.BUYER s b1 ; SECKILL.ORDER s unknown => $orders
    times 2000 SECKILL.DECR s 2 BUYER b# ORDER o# => [OK 89991 0]
    SECKILL.DECR s BUYER b2 HOLD 0 => [LIMIT 89991 0]
    SECKILL.RESTOCK s -9 r => [OK 89991 0]
    SECKILL.LOCK l 1 TOKEN a\x00 ENTRY <256> => [_ $fence]
    DEBUG DIGEST-VALUE l s => $digests
";

fn assert_survives(settings: &str, upheaval: &str) {
    for scene in SCENES {
        Pair::with(settings).play(&[scene.fill, upheaval, scene.check].join("\n"));
    }
}

#[test]
fn keys_survive_an_rdb() {
    assert_survives("", "SAVE\nrestart");
}

#[test]
fn keys_survive_an_aof() {
    assert_survives("appendonly yes\nappendfsync always", "restart");
}

#[test]
fn keys_survive_both_kinds_of_aof_rewrite() {
    for preamble in ["yes", "no"] {
        assert_survives(&format!("appendonly yes\naof-use-rdb-preamble {preamble}"), "rewrite\nrestart");
    }
}

#[test]
fn keys_survive_a_failover() {
    assert_survives("", "failover");
}

#[test]
fn keys_survive_dump_and_restore() {
    assert_survives(
        "",
        "DUMP l ; DUMP s ; FLUSHALL => [$lock $sale _]
         RESTORE l $lease $lock ABSTTL ; RESTORE s 4102444800000 $sale ABSTTL",
    );
}

#[test]
fn keys_survive_rename_and_a_copy_is_independent() {
    assert_survives(
        "",
        r"COPY l l2 ; COPY s s2
          SECKILL.UNLOCK l a\x00 ENTRY e ; SECKILL.REFUND s2 o2 ; SECKILL.RESTOCK s2 1 other
          RENAME l2 l ; RENAME s s2 ; RENAME s2 s",
    );
}

#[test]
fn keys_survive_migrate() {
    SCENES.iter().for_each(migrate_and_back);
}

fn migrate_and_back(scene: &Scene) {
    let (mut pair, other) = (Pair::start(), Server::start());
    pair.play(scene.fill);
    pair.play(&format!("MIGRATE 127.0.0.1 {} '' 0 60000 KEYS l s => OK\nDBSIZE => 0", other.port()));
    let port = pair.primary.port().to_string();
    assert_eq!(
        other.client().call_args(&["MIGRATE", "127.0.0.1", &port, "", "0", "60000", "KEYS", "l", "s"]),
        "OK"
    );
    // MIGRATE carries a TTL as a duration, so the deadlines have slipped.
    pair.play("PEXPIREAT l $lease XX ; PEXPIREAT s 4102444800000 XX => [1 1]");
    pair.play(scene.check);
}

#[test]
fn aof_replay_does_not_read_the_clock() {
    Pair::with("appendonly yes\nappendfsync always").play(
        "MULTI ; SECKILL.LOCK l 300 TOKEN a ; SECKILL.RENEW l a 600000 ; EXEC
         MULTI ; SECKILL.LOCK m 300 TOKEN a ; SECKILL.LOCK m 600000 TOKEN a ENTRY e ; EXEC
         MULTI ; SECKILL.CREATE s 9 STREAM out ; SECKILL.DECR s ORDER o HOLD 300 ; SECKILL.CONFIRM s o ; EXEC
         DEBUG DIGEST => $digest
         pass 350
         restart
         DEBUG DIGEST => $digest
         DEBUG LOADAOF
         DEBUG DIGEST => $digest",
    );
}

#[test]
fn the_digest_sees_every_change() {
    let pair = Pair::start();
    let mut client = pair.client();
    let mut digests = HashSet::new();
    for change in [
        "LOCK l 600000 TOKEN a",
        "UNLOCK l a",
        "LOCK l 600000 TOKEN a",
        "LOCK l 600000 TOKEN a ENTRY e",
        "CREATE s 9",
        "ALTER s LIMIT 5",
        "ALTER s START 1000000000000",
        "ALTER s END 4102444800000",
        "ALTER s HOLD 600000",
        "ALTER s RETAIN 600000",
        "DECR s BUYER b ORDER o",
        "EXTEND s o 900000",
        "CONFIRM s o",
        "REFUND s o",
        "CANCEL s unknown",
        "RESTOCK s 1 up",
        "RESTOCK s -1 down",
        "ALTER s STREAM out",
        "ALTER s PAUSE",
        "LOCK l 1 TOKEN a ENTRY read SHARED 0",
        "UNLOCK l a ENTRY e",
        "UNLOCK l a",
        "LOCK l 600000 TOKEN b SHARED 0",
        "RENEW l a 900000",
        "ALTER s RESUME LATE 600000",
        "ALTER s MAXQUEUE 9",
        "SETSTOCK s 4 1",
        "SETSTOCK s 4 2",
        "DECR s 2 BUYER b ORDER p DATA d",
        "AMEND s p 1 up",
        "AMEND s p -1 down",
        "DECR s 5 BUYER c ORDER q QUEUE",
        "ALTER s START 4000000000000",
        "ALTER s DRAW",
        "ALTER s START 0",
    ] {
        assert!(!client.call(format!("SECKILL.{change}")).is_error());
        assert!(digests.insert(client.call("DEBUG DIGEST-VALUE l s").to_string()), "{change}");
    }
}

#[test]
fn an_rdb_needs_the_module_only_while_it_has_the_modules_keys() {
    let mut pair = Pair::start();
    let mut load_without_module = |transcript| {
        pair.play(transcript);
        let rdb = fs::read(pair.primary.dir().join("dump.rdb")).unwrap();
        Server::builder().without_module().file("dump.rdb", rdb).try_start()
    };
    let refusal = load_without_module(
        "SET stock 9 ; SECKILL.DECR stock ; SECKILL.LOCK l 600000 ; SECKILL.CREATE s 1 ; SAVE",
    );
    assert!(refusal.is_err_and(|log| log.contains("seckill-")));
    let server = load_without_module("DEL l s ; SAVE").unwrap();
    assert_eq!(server.client().call("GET stock"), "8");
}
