//! What an operator sees: loading, `COMMAND`, `INFO seckill`, keyspace events and contained panics.

use harness::{Server, build_module, module_path, wait_until};

use crate::support::{Pair, play};

/// Each command with an example, the keys in it, and the arguments that its help must name.
const COMMANDS: [(&str, &str, &str, &str); 32] = [
    ("LOCK", "k 1 TOKEN t", "k", "key ttl TOKEN BLOCK WATCHDOG ENTRY SHARED"),
    ("UNLOCK", "k t", "k", "key token ENTRY KEEP"),
    ("RENEW", "k t 1", "k", "key token ttl WATCHDOG"),
    ("DECR", "k 1 LOCK l t", "k", "key quantity BUYER ORDER HOLD LOCK DATA QUEUE"),
    ("MDECR", "3 a b c 1 1 1 ORDER o", "a b c", "numkeys key quantity BUYER ORDER HOLD DATA"),
    ("CREATE", "k 1 LIMIT 1", "k", "key stock LIMIT START END HOLD RETAIN STREAM PAUSE LATE MAXQUEUE DRAW"),
    ("ALTER", "k LIMIT 1", "k", "key LIMIT START END HOLD RETAIN STREAM PAUSE RESUME LATE MAXQUEUE DRAW"),
    ("RESTOCK", "k 1 r", "k", "key delta id"),
    ("CONFIRM", "k o", "k", "key order"),
    ("CANCEL", "k o", "k", "key order"),
    ("REFUND", "k o", "k", "key order NORESTOCK"),
    ("EXTEND", "k o 1", "k", "key order ms"),
    ("INFO", "k", "k", "key"),
    ("ORDER", "k o", "k", "key order"),
    ("BUYER", "k b", "k", "key id"),
    ("SCAN", "k 0", "k", "key cursor COUNT STATE"),
    ("BATCH", "k PURCHASES 1 1 b o d", "k", "key HOLD QUEUE PURCHASES count quantity buyer order data"),
    ("MCONFIRM", "3 a b c o", "a b c", "numkeys key order"),
    ("MCANCEL", "3 a b c o", "a b c", "numkeys key order"),
    ("MREFUND", "3 a b c o NORESTOCK", "a b c", "numkeys key order NORESTOCK"),
    ("MEXTEND", "3 a b c o 1", "a b c", "numkeys key order ms"),
    ("AMEND", "k o 1 i", "k", "key order delta id NORESTOCK"),
    ("MAMEND", "3 a b c o 1 1 1 i", "a b c", "numkeys key order delta id NORESTOCK"),
    ("SETSTOCK", "k 1 1", "k", "key total version"),
    ("IMPORT", "k o sold 1", "k", "key order state quantity BUYER DEADLINE ORDERED DATA"),
    ("ADDUNITS", "k i UNITS 1 n", "k", "key id UNITS count name"),
    ("UNITS", "k 0", "k", "key cursor COUNT"),
    ("SEATMAP", "k", "k", "key"),
    ("STOCK", "a b c", "a b c", "key"),
    ("MLOCK", "3 a b c 1 TOKEN t", "a b c", "numkeys key ttl TOKEN BLOCK WATCHDOG ENTRY SHARED"),
    ("MUNLOCK", "3 a b c t", "a b c", "numkeys key token ENTRY KEEP"),
    ("MRENEW", "3 a b c t 1", "a b c", "numkeys key token ttl WATCHDOG"),
];

#[test]
fn module_load_works_on_a_running_server() {
    let server = Server::builder().without_module().start();
    let mut client = server.client();
    let path = module_path().to_str().unwrap();
    assert!(client.call_args(&["MODULE", "LOAD", path, "surprise"]).is_error());
    assert_eq!(client.call_args(&["MODULE", "LOAD", path]), "OK");
    assert!(client.call("MODULE LIST").items().iter().any(|module| module.field("name") == "seckill"));
    assert!(client.call_args(&["MODULE", "LOAD", path]).is_error());
    assert!(client.call("MODULE UNLOAD seckill").is_error());
    assert_eq!(client.pipeline(["SECKILL.CREATE s 1", "SECKILL.DECR s ORDER o HOLD 1"]), ["1", "[OK 0 1]"]);
    wait_until("the hold expires", || client.call("SECKILL.INFO s").field("held") == "0");
}

#[test]
fn every_command_describes_its_keys_flags_and_arguments() {
    let pair = Pair::start();
    let mut client = pair.client();
    let listed = client.call("COMMAND LIST FILTERBY MODULE seckill");
    assert_eq!(
        listed.items().len(),
        COMMANDS.len() + 3,
        "only APPLY, RECOVER and SYNC are not in the table: {listed}"
    );
    for (name, example, keys, arguments) in COMMANDS {
        assert_eq!(client.call(format!("COMMAND GETKEYS SECKILL.{name} {example}")), format!("[{keys}]"));

        let flags = client.call(format!("COMMAND INFO SECKILL.{name}"))[0][2].clone();
        let has = |flag| flags.items().iter().any(|item| *item == flag);
        let reads = ["INFO", "ORDER", "BUYER", "SCAN", "STOCK", "UNITS", "SEATMAP"].contains(&name);
        let takes_more =
            ["LOCK", "DECR", "MDECR", "CREATE", "RESTOCK", "BATCH", "MLOCK", "IMPORT", "ADDUNITS"]
                .contains(&name);
        assert_eq!(
            [has("readonly"), has("write"), has("denyoom")],
            [reads, !reads, takes_more],
            "{name}: {flags}"
        );
        assert!(!(name == "DECR" && has("movablekeys")));

        let docs = client.call(format!("COMMAND DOCS SECKILL.{name}"))[1].clone();
        assert!(["summary", "since", "complexity"].iter().all(|field| !docs.field(field).text().is_empty()));
        let help = docs.field("arguments").to_string();
        let words: Vec<_> = help.split([' ', '[', ']']).collect();
        assert_eq!(words.contains(&"NOWAIT"), !reads, "{name}: {help}");
        assert!(arguments.split(' ').all(|argument| words.contains(&argument)), "{name}: {help}");
    }
}

#[test]
fn getkeys_survives_malformed_commands() {
    let pair = Pair::start();
    let mut client = pair.client();
    let numbers = ["0", "-1", "x", "4", "129", "2147483648", "9223372036854775807"];
    let names = COMMANDS.iter().map(|command| command.0).filter(|name| name.starts_with('M'));
    let carts: Vec<_> =
        names.flat_map(|name| numbers.map(|numkeys| format!("{name} {numkeys} k 1"))).collect();
    for command in carts.iter().map(String::as_str).chain([
        "MDECR",
        "CREATE k 1 STREAM",
        "ALTER k STREAM",
        "DECR k LOCK",
    ]) {
        for question in ["GETKEYS", "GETKEYSANDFLAGS"] {
            let keys = client.call(format!("COMMAND {question} SECKILL.{command}"));
            assert!(keys.is_error() || keys.items().len() <= 2, "{command}: {keys}");
        }
    }
}

#[test]
fn info_counts_purchases_by_status_grants_and_expiries() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.CREATE s 9 LIMIT 5 ; SET counter 1 ; SECKILL.CANCEL s cancelled
         SECKILL.CREATE early 1 START 4102444800000 ; SECKILL.CREATE late 1 END 1000000000000
         SECKILL.CREATE paused 1 PAUSE ; SECKILL.CREATE empty 0 MAXQUEUE 1
         SECKILL.DECR s BUYER b ORDER sold ; SECKILL.DECR s BUYER b ORDER refunded ; SECKILL.REFUND s refunded
         SECKILL.DECR s 2 BUYER b ORDER expired HOLD 1
         info seckill_expired_holds ..> 1
         SECKILL.MDECR 2 s counter 1 1 BUYER b ~> ERR
         SECKILL.DECR counter
         info seckill_purchases_ok => 4
         SECKILL.LOCK l 600000 TOKEN a ; SECKILL.LOCK l 600000 TOKEN a ; SECKILL.LOCK l 600000 TOKEN b
         w: block SECKILL.LOCK l 600000 BLOCK 0
         info seckill_grants => 1
         DEL l
         w: read
         info seckill_grants => 2",
    );
    for (status, purchase) in [
        ("repeated", "DECR s BUYER b ORDER sold"),
        ("notfound", "DECR missing"),
        ("cancelled", "DECR s BUYER b ORDER cancelled"),
        ("expired", "DECR s BUYER b ORDER expired"),
        ("refunded", "DECR s BUYER b ORDER refunded"),
        ("conflict", "DECR s BUYER c ORDER sold"),
        ("notowner", "DECR counter LOCK l a"),
        ("notstarted", "DECR early"),
        ("ended", "MDECR 2 counter late 1 1"),
        ("paused", "DECR paused"),
        ("limit", "DECR s 5 BUYER b"),
        ("soldout", "DECR counter"),
        ("queued", "DECR empty ORDER first QUEUE"),
        ("full", "BATCH empty QUEUE PURCHASES 1 1 b second d"),
    ] {
        let field = format!("info seckill_purchases_{status}");
        pair.play(&format!("{field} => 0\nSECKILL.{purchase}\n{field} => 1\ninfo seckill_purchases_ok => 4"));
    }
}

#[test]
fn every_change_sends_a_keyspace_event() {
    play(
        "SET counter 9 ; SET plain a PX 600000
         events
         SECKILL.LOCK l 600000 TOKEN a ; SECKILL.LOCK l 600000 TOKEN a ENTRY e
         events => [seckill.lock:l seckill.lock:l]
         SECKILL.RENEW l a 900000 ; SECKILL.UNLOCK l a ENTRY e
         events => [seckill.renew:l seckill.unlock:l]
         w: block SECKILL.LOCK l 600000 BLOCK 0
         SECKILL.UNLOCK l a
         w: read
         events => [del:l seckill.lock:l seckill.unlock:l]
         SECKILL.UNLOCK plain a ; SECKILL.DECR counter
         events => [decrby:counter del:plain seckill.unlock:plain]
         SECKILL.CREATE s 9 ; SECKILL.ALTER s HOLD 600000 ; SECKILL.RESTOCK s 1 r
         events => [seckill.alter:s seckill.create:s seckill.restock:s]
         SECKILL.DECR s ORDER o ; SECKILL.EXTEND s o 900000 ; SECKILL.CONFIRM s o ; SECKILL.REFUND s o
         events => [seckill.extended:s seckill.held:s seckill.refunded:s seckill.sold:s]
         SECKILL.DECR s ORDER p ; SECKILL.CANCEL s p ; SECKILL.DECR s ORDER q HOLD 1
         SECKILL.INFO s ..> {held 0}
         events => [seckill.cancelled:s seckill.expired:s seckill.held:s seckill.held:s]
         SECKILL.ALTER s STREAM out
         events
         SECKILL.DECR s HOLD 0
         events => [seckill.sold:s xadd:out]
         RENAME out away ; SECKILL.DECR s HOLD 0 ; RENAME away out
         SECKILL.INFO s ..> {backlog 0}
         events => [_ _ _ _ seckill.backlog:s seckill.backlog:s seckill.sold:s xadd:out]
         SECKILL.CREATE t 1 RETAIN 1 ; SECKILL.DECR t ORDER o
         SECKILL.INFO t ..> {orders 0}
         events => [seckill.create:t seckill.forget:t seckill.sold:t]",
    );
}

#[test]
fn a_command_sends_each_kind_of_event_once_for_each_key() {
    play(
        "events
         SECKILL.MLOCK 2 l m 600000 TOKEN a SHARED 0 ; SECKILL.MRENEW 2 l m a 900000
         events => [seckill.lock:l seckill.lock:m seckill.renew:l seckill.renew:m]
         SECKILL.LOCK l 1 SHARED 0
         SECKILL.INFO l ..> {holders 1}
         events => [seckill.lock:l seckill.unlock:l]
         SECKILL.MUNLOCK 3 l m free a
         events => [del:l del:m seckill.unlock:l seckill.unlock:m]
         SECKILL.LOCK l 600000 TOKEN a ; SECKILL.UNLOCK l a KEEP 600000
         events => [seckill.lock:l seckill.unlock:l]
         SECKILL.CREATE s 5 ; SECKILL.CREATE t 5 ; SECKILL.MDECR 2 s t 2 2 ORDER o HOLD 600000
         events
         SECKILL.MEXTEND 2 s t o 900000 ; SECKILL.MAMEND 2 s t o -1 1 a
         events => [seckill.amended:s seckill.amended:t seckill.extended:s seckill.extended:t]
         SECKILL.MCONFIRM 2 s t o ; SECKILL.MREFUND 2 s t o NORESTOCK
         events => [seckill.refunded:s seckill.refunded:t seckill.sold:s seckill.sold:t]
         SECKILL.BATCH s QUEUE PURCHASES 3  3 b p d  1 b q d  1 b r d
         events => [seckill.queued:s seckill.sold:s]
         SECKILL.SETSTOCK s 9 1
         events => [seckill.setstock:s seckill.sold:s]
         SECKILL.AMEND s p -3 all
         events => [seckill.refunded:s]",
    );
}

#[test]
fn every_change_breaks_a_watch_on_its_key() {
    let mut pair = Pair::start();
    pair.play("SET counter 9");
    for (key, change) in [
        ("l", "SECKILL.LOCK l 600000 TOKEN a"),
        ("l", "SECKILL.LOCK l 1 TOKEN a ENTRY e"),
        ("l", "SECKILL.RENEW l a 900000"),
        ("l", "SECKILL.UNLOCK l a ENTRY e"),
        ("l", "SECKILL.UNLOCK l a"),
        ("counter", "SECKILL.DECR counter"),
        ("s", "SECKILL.CREATE s 9"),
        ("out", "SECKILL.ALTER s STREAM out"),
        ("s", "SECKILL.ALTER s LIMIT 9"),
        ("s", "SECKILL.RESTOCK s 1 r"),
        ("out", "SECKILL.DECR s BUYER b"),
        ("s", "SECKILL.MDECR 1 s 1 BUYER b ORDER o HOLD 600000"),
        ("s", "SECKILL.CONFIRM s o"),
        ("counter", "SECKILL.BATCH counter PURCHASES 1 1 '' '' ''"),
        ("s", "SECKILL.BATCH s PURCHASES 1 2 c batched d"),
        ("s", "SECKILL.AMEND s batched -1 a"),
        ("s", "SECKILL.SETSTOCK s 20 1"),
        ("t", "SECKILL.CREATE t 9"),
        ("t", "SECKILL.DECR t 99 ORDER queued QUEUE"),
        ("t", "SECKILL.MDECR 2 s t 1 1 BUYER c ORDER cart HOLD 600000"),
        ("t", "SECKILL.MEXTEND 2 s t cart 900000"),
        ("t", "SECKILL.MAMEND 2 s t cart 1 1 a"),
        ("t", "SECKILL.MCONFIRM 2 s t cart"),
        ("t", "SECKILL.MREFUND 2 s t cart"),
        ("t", "SECKILL.MCANCEL 2 s t unknown"),
        ("m", "SECKILL.MLOCK 2 l m 600000 TOKEN a"),
        ("m", "SECKILL.MRENEW 2 l m a 900000"),
        ("m", "SECKILL.MUNLOCK 2 l m a KEEP 600000"),
        ("shared", "SECKILL.LOCK shared 900000 TOKEN a SHARED 0"),
        ("shared", "SECKILL.LOCK shared 600000 TOKEN b SHARED 0"),
        ("shared", "SECKILL.RENEW shared b 700000"),
        ("shared", "SECKILL.UNLOCK shared b"),
    ] {
        pair.play(&format!("w: WATCH {key}\n{change}\nw: MULTI ; EXEC => [OK nil]"));
    }
    pair.play(
        "SECKILL.DECR s BUYER b ORDER p HOLD 1 ; WATCH s
         SECKILL.INFO s ..> {held 0}
         MULTI ; EXEC => [OK nil]
         SECKILL.LOCK shared 1 SHARED 0 ; WATCH shared
         SECKILL.INFO shared ..> {holders 1}
         MULTI ; EXEC => [OK nil]",
    );
}

#[test]
fn a_panic_is_contained_logged_and_counted() {
    let server = Server::builder().module(build_module("debug", &["--features", "planted-panic"])).start();
    let mut client = server.client();
    assert_eq!(client.call("SECKILL.CREATE s 2"), "1");
    assert!(client.call("SECKILL.PANIC").error().starts_with("ERR"));
    assert!(client.pipeline(["MULTI", "SECKILL.PANIC", "EXEC"])[2][0].is_error());
    assert_eq!(client.info_int("seckill", "seckill_contained_panics"), 2);
    let is_report = |line: &&str| line.contains("Contained a panic") && line.contains("planted: 100%s");
    assert_eq!(server.log().lines().filter(is_report).count(), 2);
    assert_eq!(client.call("SECKILL.DECR s ORDER o HOLD 1"), "[OK 1 1]");
    wait_until("timers still run", || client.call("SECKILL.INFO s").field("held") == "0");
}
