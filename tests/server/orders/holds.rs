//! Holds: settling them, and their expiry with no client calling.

use crate::support::{Pair, play, play_every_way};

#[test]
fn hold_on_decr_overrides_the_sales_and_needs_an_order() {
    play_every_way(
        "SECKILL.CREATE s 9 HOLD 600000
         SECKILL.DECR s ~> ERR ORDER
         SECKILL.DECR s HOLD 5000 ~> ERR ORDER
         SECKILL.DECR s HOLD 0 => [OK 8 1]
         SECKILL.DECR s ORDER sold HOLD 0 => [OK 7 1]
         SECKILL.DECR s 2 ORDER held => [OK 5 2]
         SECKILL.DECR s ORDER brief HOLD 1 => [OK 4 1]
         SECKILL.INFO s ..> {stock 9 available 5 held 2 sold 2}
         SECKILL.ORDER s sold => {state sold deadline nil}
         SECKILL.ORDER s held => {state held}
         SECKILL.ORDER s brief => {state expired deadline nil}",
    );
}

#[test]
fn settling_answers_by_the_orders_state() {
    // For each state: how an order gets there, then the reply and the next state for each command.
    let table = [
        (
            "SECKILL.DECR K 3 BUYER b ORDER o HOLD 600000",
            ["[OK 3] sold", "[OK 3] cancelled", "[OK 3] refunded", "[OK _] held"],
        ),
        (
            "SECKILL.DECR K 3 BUYER b ORDER o",
            ["[OK 0] sold", "[SOLD 0] sold", "[OK 3] refunded", "[SOLD nil] sold"],
        ),
        (
            "SECKILL.DECR K 3 BUYER b ORDER o HOLD 600000\nSECKILL.CANCEL K o",
            ["[CANCELLED 0] cancelled", "[OK 0] cancelled", "[OK 0] cancelled", "[CANCELLED nil] cancelled"],
        ),
        (
            "SECKILL.DECR K 3 BUYER b ORDER o HOLD 1\nSECKILL.INFO K ..> {held 0}",
            ["[EXPIRED 0] expired", "[OK 0] expired", "[OK 0] expired", "[EXPIRED nil] expired"],
        ),
        (
            "SECKILL.DECR K 3 BUYER b ORDER o\nSECKILL.REFUND K o",
            ["[REFUNDED 0] refunded", "[OK 0] refunded", "[OK 0] refunded", "[REFUNDED nil] refunded"],
        ),
    ];
    let mut transcript = String::new();
    for (row, (preparation, cells)) in table.into_iter().enumerate() {
        for (command, cell) in ["CONFIRM", "CANCEL", "REFUND", "EXTEND"].into_iter().zip(cells) {
            let (key, (reply, state)) = (format!("{command}{row}"), cell.rsplit_once(' ').unwrap());
            let preparation = preparation.replace(" K ", &format!(" {key} "));
            let ms = if command == "EXTEND" { "900000" } else { "" };
            let arrow = if reply.starts_with("[OK") { "=>" } else { "~>" };
            let (held, sold) = (3 * i64::from(state == "held"), 3 * i64::from(state == "sold"));
            // Neither the end of the sale nor a pause stops an order from being settled.
            transcript += &format!(
                "SECKILL.CREATE {key} 5 LIMIT 3
                 {preparation}
                 SECKILL.ALTER {key} PAUSE END 1000000000000
                 SECKILL.{command} {key} o {ms} {arrow} {reply}
                 SECKILL.ORDER {key} o => {{state {state} buyer b quantity 3}}
                 SECKILL.INFO {key} => {{stock 5 available {} held {held} sold {sold}}}
                 SECKILL.BUYER {key} b => {{held {held} sold {sold}}}\n",
                5 - held - sold
            );
        }
    }
    play_every_way(&transcript);
}

#[test]
fn only_cancel_remembers_an_unknown_order() {
    play_every_way(
        "SECKILL.CONFIRM s o ~> [NOTFOUND 0]
         SECKILL.CANCEL s o ~> [NOTFOUND 0]
         SECKILL.REFUND s o ~> [NOTFOUND 0]
         SECKILL.EXTEND s o 1000 ~> [NOTFOUND nil]
         SECKILL.CREATE s 5 STREAM out
         SECKILL.CONFIRM s o ~> [NOTFOUND 0]
         SECKILL.REFUND s o ~> [NOTFOUND 0]
         SECKILL.EXTEND s o 1000 ~> [NOTFOUND nil]
         SECKILL.CANCEL s o => [OK 0]
         SECKILL.ORDER s o => {order o state cancelled buyer nil quantity 0 deadline nil}
         SECKILL.INFO s => {available 5 orders 1 buyers 0}
         XLEN out => 0",
    );
}

#[test]
fn extend_moves_the_deadline_only_forwards() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.CREATE s 5
         SECKILL.DECR s ORDER o HOLD 600000
         SECKILL.ORDER s o => {created $created deadline $first}
         SECKILL.EXTEND s o 1 => [OK $first]
         SECKILL.EXTEND s o 900000 => [OK $second]
         replica: SECKILL.ORDER s o => {created $created deadline $second}
         SECKILL.INFO s => {now $now}

         MULTI ; SECKILL.DECR s ORDER kept HOLD 300 ; SECKILL.EXTEND s kept 600000 ; EXEC
         MULTI ; SECKILL.DECR s ORDER paid HOLD 300 ; SECKILL.CONFIRM s paid ; EXEC
         MULTI ; SECKILL.DECR s ORDER later HOLD 300 ; SECKILL.EXTEND s later 350 ; EXEC
         SECKILL.ORDER s later ..> {state expired}
         SECKILL.INFO s => {available 2 held 2 sold 1}",
    );
    assert_eq!(pair.number("first") - pair.number("created"), 600_000);
    assert!((pair.number("created")..=pair.number("now")).contains(&(pair.number("second") - 900_000)));
}

#[test]
fn a_hold_expires_with_no_client_calling() {
    play(
        "SECKILL.CREATE s 2 LIMIT 1 STREAM out
         SECKILL.DECR s BUYER a ORDER long HOLD 600000
         SECKILL.DECR s BUYER b ORDER o HOLD 50
         replica: SECKILL.ORDER s o ..> {state expired}
         replica: SECKILL.BUYER s b => {held 0 sold 0}
         SECKILL.DECR s BUYER b ORDER again => [OK 0 1]",
    );
}

#[test]
fn reads_show_an_overdue_hold_and_writes_expire_it_first() {
    let mut pair = Pair::start();
    for (write, reply) in [
        ("SECKILL.CONFIRM s o", "[EXPIRED 0]"),
        ("SECKILL.CANCEL s o", "[OK 0]"),
        ("SECKILL.REFUND s o", "[OK 0]"),
        ("SECKILL.EXTEND s o 600000", "[EXPIRED nil]"),
        ("SECKILL.DECR s 2 BUYER b ORDER o", "[EXPIRED 3 0]"),
        ("SECKILL.MDECR 1 s 2 BUYER b ORDER o", "[EXPIRED s 0]"),
        // These would be LIMIT and SOLDOUT if the hold still counted.
        ("SECKILL.DECR s BUYER b", "[OK 2 1]"),
        ("SECKILL.DECR s 2 BUYER c", "[OK 1 2]"),
        ("SECKILL.MDECR 1 s 2 BUYER c", "[OK nil 2]"),
    ] {
        pair.play(&format!(
            "DEL s ; SECKILL.CREATE s 3 LIMIT 2
             SECKILL.DECR s 2 BUYER b ORDER o HOLD 1 ; DEBUG SLEEP 0.005 ; SECKILL.ORDER s o ; \
                 {write} ; SECKILL.ORDER s o => [_ _ {{state held}} {reply} {{state expired}}]
             replica: SECKILL.ORDER s o => {{state expired}}"
        ));
    }
}

#[test]
fn a_mass_of_holds_expires_in_bounded_batches() {
    play(
        "SECKILL.CREATE s 20000 STREAM out
         times 20000 SECKILL.DECR s ORDER o# HOLD 1 ; DEBUG SLEEP 0.005 ; \
             SECKILL.DECR s 20000 ; SECKILL.INFO s => [_ _ [SOLDOUT 1..10000 0] {held 10000..19999}]
         SECKILL.INFO s ..> {available 20000 held 0 backlog 0}
         XLEN out => 40000
         info seckill_expired_holds => 20000",
    );
}

#[test]
fn holds_expire_wherever_their_sale_goes() {
    let mut pair = Pair::start();
    for (journey, places) in [
        ("RENAME s t", &["0 t"][..]),
        ("SECKILL.CREATE t 1 ; RENAME s t", &["0 t"]),
        ("RENAME s t ; RENAME t s", &["0 s"]),
        ("MOVE s 1", &["1 s"]),
        ("SWAPDB 0 2", &["2 s"]),
        ("SWAPDB 0 2 ; SELECT 2 ; RENAME s t ; MOVE t 3 ; SWAPDB 3 4", &["4 t"]),
        ("COPY s t", &["0 s", "0 t"]),
        ("COPY s t DB 5", &["0 s", "5 t"]),
        ("SELECT 1 ; FLUSHDB", &["0 s"]),
        ("DEBUG RELOAD", &["0 s"]),
    ] {
        pair.play(&format!(
            "SELECT 0 ; FLUSHALL ; SECKILL.CREATE s 3 ; SECKILL.DECR s 2 ORDER o HOLD 30 ; {journey}"
        ));
        for (database, key) in places.iter().filter_map(|place| place.split_once(' ')) {
            pair.play(&format!(
                "replica: SELECT {database} ; SECKILL.ORDER {key} o ..> [OK {{state expired}}]"
            ));
        }
    }
}

#[test]
fn move_and_copy_leave_the_client_in_its_database() {
    play(
        "SECKILL.CREATE s 1 ; SECKILL.LOCK l 600000 ; SET here 1
         COPY s t DB 1 ; EXISTS here ; MOVE s 1 ; EXISTS here ; MOVE l 1 ; EXISTS here => [1 1 1 1 1 1]",
    );
}

#[test]
fn holds_expire_after_a_restore() {
    play(
        "SECKILL.CREATE s 3 ; SECKILL.DECR s 2 ORDER o HOLD 30 ; DUMP s ; DEL s => [_ _ $dump _]
         RESTORE t 0 $dump
         SECKILL.INFO t ..> {available 3 held 0}
         RESTORE t 0 $dump REPLACE
         SECKILL.INFO t ..> {available 3 held 0}",
    );
}

#[test]
fn holds_expire_after_a_restart() {
    let aof = "appendonly yes\nappendfsync always";
    for (settings, save) in
        [("", "SAVE"), (aof, "PING"), (&format!("{aof}\naof-use-rdb-preamble no"), "rewrite")]
    {
        Pair::with(settings).play(&format!(
            "SELECT 3 ; SECKILL.CREATE s 3 STREAM out ; SECKILL.DECR s ORDER kept HOLD 600000
             SECKILL.DECR s 2 ORDER o HOLD 30 ; CLIENT PAUSE 600000 WRITE
             {save}
             SECKILL.INFO s => {{held 3}}
             restart
             SELECT 3
             SECKILL.INFO s ..> {{available 2 held 1}}
             XLEN out => 3"
        ));
    }
}

#[test]
fn a_replica_expires_and_forgets_nothing_until_it_is_promoted() {
    play(
        "SECKILL.CREATE s 3 ; SECKILL.CREATE brief 3 RETAIN 10
         SECKILL.DECR s ORDER o HOLD 10 ; SECKILL.DECR brief ORDER o ; CLIENT PAUSE 600000 WRITE
         pass 1200 ~> _
         replica: SECKILL.ORDER s o => {state held}
         replica: SECKILL.ORDER brief o => {state sold}
         failover
         SECKILL.INFO s ..> {available 3 held 0}
         SECKILL.INFO brief ..> {sold 1 orders 0}",
    );
}

#[test]
fn a_replica_that_got_its_holds_by_a_full_sync_expires_them_once_promoted() {
    for load in ["disabled", "swapdb"] {
        let mut pair = Pair::with(&format!("repl-diskless-sync yes\nrepl-diskless-load {load}"));
        pair.play("replica: REPLICAOF NO ONE");
        pair.play("SECKILL.CREATE s 3 ; SECKILL.DECR s ORDER o HOLD 10 ; CLIENT PAUSE 600000 WRITE");
        pair.replica.client().call(format!("REPLICAOF 127.0.0.1 {}", pair.primary.port()));
        pair.play(
            "replica: SECKILL.ORDER s o => {state held}
             failover
             SECKILL.INFO s ..> {available 3 held 0}",
        );
    }
}

#[test]
fn a_pause_defers_expiry() {
    play(
        "SECKILL.CREATE s 3 STREAM out ; SECKILL.DECR s ORDER o HOLD 10 ; CLIENT PAUSE 600000 WRITE
         pass 150 ~> _
         SECKILL.INFO s => {held 1}
         CLIENT UNPAUSE
         SECKILL.INFO s ..> {held 0}",
    );
}

#[test]
fn a_deleted_sales_deadlines_do_not_touch_its_successor() {
    play(
        "SECKILL.CREATE s 1 ; SECKILL.DECR s ORDER o HOLD 20 ; DEL s
         SECKILL.CREATE s 1 ; SECKILL.DECR s ORDER o HOLD 600000
         SECKILL.CREATE t 1 ; SECKILL.DECR t ORDER o HOLD 20 ; SET t text
         SECKILL.CREATE u 1 ; SECKILL.DECR u ORDER o HOLD 20 ; UNLINK u
         pass 100 ~> _
         SECKILL.INFO s => {held 1}
         DBSIZE => 2
         FLUSHALL ASYNC
         info seckill_scheduled_tasks ..> 0",
    );
}

#[test]
fn a_buyers_own_overdue_hold_never_counts_against_the_limit() {
    play(
        "SECKILL.CREATE s 9999 LIMIT 1
         times 5000 SECKILL.DECR s BUYER b# ORDER o# HOLD 1 ; DEBUG SLEEP 0.005 ; SECKILL.DECR s BUYER b5000 \
             => [_ _ [OK _ 1]]",
    );
}

#[test]
fn holds_that_moved_on_a_replica_expire_once_it_is_promoted() {
    play(
        "times 3000 SET filler# 1
         SECKILL.CREATE s 1 ; SECKILL.DECR s ORDER o HOLD 10 ; DUMP s ; DEL s => [_ _ $dump _]
         RESTORE s 0 $dump ; COPY s t ; COPY s u ; COPY s v ; RENAME t renamed ; MOVE u 1 ; SWAPDB 0 2 ; \
             CLIENT PAUSE 600000 WRITE
         replica: SELECT 2 ; SECKILL.INFO renamed => [OK {held 1}]
         failover
         info seckill_expired_holds ..> 4
         info seckill_scheduled_tasks ..> 0",
    );
}

#[test]
fn a_shutdown_that_waits_for_its_replica_defers_all_background_work() {
    let mut pair = Pair::with("shutdown-timeout 600");
    pair.play(
        "replica: CLIENT PAUSE 600000 WRITE
         SECKILL.LOCK l 600000 TOKEN a ; SECKILL.CREATE s 1
         b: block SECKILL.LOCK l 600000 TOKEN b BLOCK 0
         admin: block DEL l ; SECKILL.DECR s ORDER o HOLD 10 ; SHUTDOWN NOSAVE
         pass 100
         SECKILL.INFO s ; EXISTS l => [{held 1} 0]
         SHUTDOWN ABORT
         b: read => [b _]
         SECKILL.INFO s ..> {held 0}",
    );
    pair.replica.client().call("CLIENT UNPAUSE");
}
