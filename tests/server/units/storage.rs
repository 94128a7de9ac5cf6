//! Names last through reloads, rewrites, failovers and `RETAIN`.

use crate::support::Pair;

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
