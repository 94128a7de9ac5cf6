//! A long mixed run, on names that are never used again, leaves no memory behind.

use harness::{Client, Server, wait_until};

const NAMES_IN_A_ROUND: usize = 60;
const WARM_UP_ROUNDS: usize = 4;
const ROUNDS: usize = 24;
const WAITERS_IN_A_ROUND: usize = 30;
/// Less than one smallest allocation (8 bytes) for each waiter, let alone for each name.
const NOISE_BYTES: i64 = (ROUNDS * WAITERS_IN_A_ROUND * 8 - 1) as i64;

/// Successes, repeats, refusals and errors of every command. `@` stands for a new name. Long deadlines show a
/// timer that outlives its key.
const LIFE_OF_A_NAME: [&str; 54] = [
    "SECKILL.CREATE sale@ 6 LIMIT 3 STREAM events@",
    "SECKILL.ALTER sale@ RETAIN 600000",
    "SECKILL.RESTOCK sale@ 1 delivery@",
    "SECKILL.DECR sale@ BUYER ann@ ORDER paid@ HOLD 600000",
    "SECKILL.DECR sale@ BUYER ann@ ORDER paid@ HOLD 600000",
    "SECKILL.EXTEND sale@ paid@ 700000",
    "SECKILL.CONFIRM sale@ paid@",
    "SECKILL.REFUND sale@ paid@",
    "SECKILL.CANCEL sale@ unknown@",
    "SECKILL.DECR sale@ BUYER bob@ ORDER lapsed@ HOLD 1",
    "SECKILL.DECR sale@ 9 BUYER bob@",
    "SECKILL.DECR sale@ ORDER without-buyer@",
    "DEL events@",
    "SECKILL.CREATE other@ 5",
    "SECKILL.MDECR 2 sale@ other@ 1 1 BUYER cy@ ORDER cart@ HOLD 600000",
    "SECKILL.MDECR 2 sale@ sale@ 1 1",
    "SECKILL.MEXTEND 2 sale@ other@ cart@ 700000",
    "SECKILL.MAMEND 2 sale@ other@ cart@ 1 1 more@",
    "SECKILL.MCONFIRM 2 sale@ other@ cart@",
    "SECKILL.AMEND sale@ cart@ -1 broken@ NORESTOCK",
    "SECKILL.MCANCEL 2 sale@ other@ cart@",
    "SECKILL.MREFUND 2 sale@ other@ cart@",
    "SECKILL.ALTER other@ LATE 600000 END 4102444800000",
    "SECKILL.BATCH other@ HOLD 1 QUEUE PURCHASES 3 4 ann@ late@ data@ 4 bob@ next@ data@ 9 cy@ large@ data@",
    "SECKILL.SETSTOCK other@ 8 1",
    "SECKILL.CREATE draw@ 1 LIMIT 1 START 4102444800000 DRAW",
    "SECKILL.DECR draw@ BUYER ann@ ORDER entry@ DATA data@ QUEUE",
    "SECKILL.STOCK sale@ other@ missing@",
    "SECKILL.INFO sale@",
    "SECKILL.ORDER sale@ cart@",
    "SECKILL.BUYER sale@ ann@",
    "SECKILL.SCAN sale@ 0",
    "COPY sale@ copy@",
    "RENAME other@ renamed@",
    "SECKILL.LOCK lock@ 600000 TOKEN t@ WATCHDOG 600000",
    "SECKILL.LOCK lock@ 600000 TOKEN t@ ENTRY inner@",
    "SECKILL.LOCK lock@ 600000",
    "SECKILL.RENEW lock@ t@ 700000",
    "SET counter@ 5",
    "SECKILL.DECR counter@ LOCK lock@ t@",
    "SECKILL.UNLOCK lock@ t@ ENTRY inner@",
    "SECKILL.UNLOCK lock@ t@",
    "SECKILL.LOCK lapsing@ 1",
    "SECKILL.LOCK deleted@ 600000 WATCHDOG 600000",
    "SECKILL.LOCK sale@ 1000",
    "SECKILL.MLOCK 2 lock@ shared@ 600000 TOKEN t@ SHARED 0 WATCHDOG 600000",
    "SECKILL.LOCK shared@ 600000 TOKEN u@ SHARED 0 WATCHDOG 600000",
    "SECKILL.LOCK shared@ 1 SHARED 0",
    "SECKILL.MLOCK 2 free@ shared@ 600000",
    "SECKILL.MRENEW 2 lock@ shared@ t@ 700000",
    "SECKILL.MUNLOCK 2 lock@ shared@ t@",
    "SECKILL.LOCK kept@ 600000 TOKEN t@ WATCHDOG 600000",
    "SECKILL.UNLOCK kept@ t@ KEEP 600000",
    "COPY shared@ twin@",
];
const KEYS_OF_A_NAME: &str = "sale@ copy@ renamed@ counter@ lapsing@ deleted@ draw@ shared@ twin@ kept@";

fn run_round(server: &Server, round: usize) {
    let mut client = server.client();
    let names: Vec<_> = (0..NAMES_IN_A_ROUND).map(|number| format!(":{round}:{number}")).collect();
    for name in &names {
        let replies = client.pipeline(LIFE_OF_A_NAME.map(|line| line.replace('@', name)));
        assert_eq!(replies.iter().filter(|reply| reply.is_error()).count(), 3, "{replies:?}");
        let dump = client.call(format!("DUMP sale{name}"));
        let copy = format!("copy{name}");
        assert_eq!(client.call_args(&[b"RESTORE", copy.as_bytes(), b"0", dump.bytes(), b"REPLACE"]), "OK");
    }
    queue_for_locks(server, &mut client, &names[..WAITERS_IN_A_ROUND]);
    let delete = ["DEL", "UNLINK"][round % 2];
    client.pipeline(names.iter().map(|name| format!("{delete} {}", KEYS_OF_A_NAME.replace('@', name))));
    assert_eq!(client.call("DBSIZE"), "0");
}

/// Each lock has a waiter that hangs up, one that is withdrawn, one that gives up and one that is granted.
fn queue_for_locks(server: &Server, holder: &mut Client, names: &[String]) {
    let [mut withdrawn, mut impatient, mut granted] = [(); 3].map(|()| server.client());
    let requests = ["LOCK queue@ 600000", "LOCK queue@ 600000 SHARED 0", "MLOCK 2 beside@ queue@ 600000"];
    for (name, request) in names.iter().zip(requests.iter().cycle()) {
        let lock = |token: &str, options: &str| {
            format!("SECKILL.{} TOKEN {token} {options}", request.replace('@', name))
        };
        let mut hangs_up = server.client();
        holder.call(format!("SECKILL.LOCK queue{name} 600000 TOKEN holder"));
        hangs_up.send(lock("hangs-up", "BLOCK 0"));
        withdrawn.send(lock("withdrawn", "BLOCK 600000"));
        granted.send(lock("granted", "BLOCK 600000 WATCHDOG 600000"));
        assert!(impatient.call(lock("impatient", "BLOCK 1")).is_nil());
        wait_until("three wait", || holder.info_int("seckill", "seckill_waiters") == 3);
        drop(hangs_up);
        holder.call(format!("SECKILL.UNLOCK queue{name} withdrawn"));
        assert!(withdrawn.read().is_nil());
        wait_until("one waits", || holder.info_int("seckill", "seckill_waiters") == 1);
        holder.call(format!("SECKILL.UNLOCK queue{name} holder"));
        assert_eq!(granted.read()[0], "granted");
        assert_eq!(granted.call(format!("SECKILL.UNLOCK queue{name} granted")), "1");
        granted.call(format!("SECKILL.UNLOCK beside{name} granted"));
    }
}

/// The memory in use, as a lone new connection sees it.
fn memory_at_rest(server: &Server) -> i64 {
    let mut client = server.client();
    wait_until("the server is at rest", || {
        client.info_int("clients", "connected_clients") == 1
            && client.info_int("memory", "lazyfree_pending_objects") == 0
            && client.info_int("seckill", "seckill_scheduled_tasks") == 0
    });
    // With no key left, this only shrinks the server's own tables.
    client.call("FLUSHALL SYNC");
    server.client().info_int("memory", "used_memory")
}

#[test]
fn a_long_mixed_run_leaks_no_memory() {
    let builder = Server::builder().set("slowlog-log-slower-than -1").set("latency-tracking no");
    let server = builder.start();
    (0..WARM_UP_ROUNDS).for_each(|round| run_round(&server, round));
    let before = memory_at_rest(&server);
    (WARM_UP_ROUNDS..WARM_UP_ROUNDS + ROUNDS).for_each(|round| run_round(&server, round));
    let growth = memory_at_rest(&server) - before;
    assert!(growth <= NOISE_BYTES, "{growth} bytes more are in use");

    let mut client = server.client();
    for gauge in ["waiters", "watched_locks", "event_backlog", "contained_panics"] {
        assert_eq!(client.info_int("seckill", &format!("seckill_{gauge}")), 0, "{gauge}");
    }
}
