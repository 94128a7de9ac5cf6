//! Names last through reloads, rewrites, failovers, slot moves and `RETAIN`.

use harness::{Cluster, wait_until};

use crate::support::steps::prepare;
use crate::support::{Pair, play};

#[test]
fn every_unit_keeps_its_state_and_its_row() {
    let mut pair = Pair::with("appendonly yes\naof-use-rdb-preamble no");
    pair.play(
        "SECKILL.CREATE s 0 SEATS LIMIT 2 RETAIN 300 ; SECKILL.CREATE c 0 CODES RETAIN 300
         SECKILL.ADDUNITS s A UNITS 4 A1 A2 A3 A4 ; SECKILL.ADDUNITS s B UNITS 2 B1 B2 ; SECKILL.ADDUNITS c f UNITS 4 w x y z
         SECKILL.DECR s BUYER ann ORDER forgotten ; SECKILL.DECR c ORDER forgotten
         SECKILL.DECR s BUYER bob ORDER lost ; SECKILL.DECR c ORDER spent ; SECKILL.REFUND s lost NORESTOCK ; SECKILL.REFUND c spent
         SECKILL.DECR s BUYER cy ORDER held HOLD 600000 PICK 2 A3 B2 ; SECKILL.DECR c ORDER held HOLD 600000
         SECKILL.INFO s ; SECKILL.INFO c ..> [{orders 1} {orders 1}]",
    );
    for upheaval in ["restart", "DEBUG RELOAD", "rewrite\nrestart", "failover", "COPY s copy\nRENAME copy s"]
    {
        pair.play(upheaval);
        pair.play(
            "SECKILL.UNITS s 0 => [_ [[A1 sold nil] [A2 lost nil] [A3 held held] [A4 free nil] [B1 free nil] [B2 held held]]]
             SECKILL.UNITS c 0 => [_ [[w sold nil] [x lost nil] [nil held held] [nil free nil]]]
             SECKILL.INFO s => {available 2 held 2 sold 1 lost 1}
             SECKILL.ADDUNITS s B UNITS 2 B1 B2 => [OK 2 0]
             SECKILL.DECR s 2 BUYER dan ORDER new TOGETHER => [SOLDOUT 2 0 []]
             SECKILL.DECR s 2 BUYER ann ORDER new => [LIMIT 2 0 []]",
        );
        pair.primary.assert_replica_matches(&pair.replica);
    }
}

/// The hall is large enough for its snapshot to have several parts.
#[test]
fn a_hall_moves_to_another_node_with_its_rows_and_holds() {
    let cluster = Cluster::start(2);
    let from = cluster.owner("hall");
    let mut client = cluster.client(from);
    let row = |row| {
        let names: String = (0..100).map(|seat| format!(" {row}-{seat}")).collect();
        format!("SECKILL.ADDUNITS hall {row} UNITS 100{names}")
    };
    prepare(&mut client, ["SECKILL.CREATE hall 0 SEATS".into()].into_iter().chain((0..100).map(row)));
    prepare(
        &mut client,
        ["SECKILL.DECR hall 99 ORDER sold", "SECKILL.DECR hall ORDER held HOLD 600000 PICK 1 1-1"],
    );
    let map = client.call("SECKILL.SEATMAP hall");
    let move_slot =
        if cluster.migrates_atomically() { Cluster::migrate_atomically } else { Cluster::reshard };
    move_slot(&cluster, "hall", 1 - from);

    let mut client = cluster.client(1 - from);
    assert_eq!(client.call("SECKILL.SEATMAP hall"), map);
    assert_eq!(client.call("SECKILL.DECR hall 2 ORDER new TOGETHER"), "[OK 9898 2 [1-2 1-3]]");
    prepare(
        &mut client,
        [format!("SECKILL.IMPORT hall held held 1 DEADLINE {}", cluster.client(from).now_ms())],
    );
    wait_until("the seat is free", || client.call("SECKILL.UNITS hall 101 COUNT 1")[1] == "[[1-1 free nil]]");
}

#[test]
fn a_full_server_takes_no_more_seats_but_gives_them_back() {
    play(
        "SECKILL.CREATE s 0 SEATS ; SECKILL.ADDUNITS s A UNITS 3 A1 A2 A3 ; SECKILL.DECR s 2 ORDER o HOLD 600000
         events
         CONFIG SET maxmemory 1
         SECKILL.ADDUNITS s B UNITS 1 B1 ~> OOM
         SECKILL.AMEND s o 0 swap DROP 1 A1 PICK 1 A3 ~> OOM
         SECKILL.AMEND s o -1 less DROP 1 A1 ; SECKILL.CONFIRM s o => [[OK 1 1] [OK 1]]
         SECKILL.UNITS s 0 => [_ [[A1 free nil] [A2 sold o] [A3 free nil]]]",
    );
}
