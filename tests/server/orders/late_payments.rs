//! `LATE`.

use crate::support::{Pair, play, play_every_way};

/// Buyer `b`'s order `o`, of 2 of the 3 units, has expired and can still be confirmed.
const EXPIRED: &str = "
    FLUSHALL ; SECKILL.CREATE s 3 LIMIT 3 LATE 600000 STREAM out ; SECKILL.DECR s 2 BUYER b ORDER o HOLD 1
    SECKILL.ORDER s o ..> {state expired late 1000000000000..4102444800000}
";

#[test]
fn a_late_payment_takes_the_units_again_and_the_order_is_sold_like_any_other() {
    play_every_way(&format!(
        "{EXPIRED}
         SECKILL.INFO s => {{available 3 late 600000}}
         SECKILL.CONFIRM s o => [OK 2]
         SECKILL.CONFIRM s o => [OK 0]
         replica: SECKILL.ORDER s o => {{state sold deadline nil late nil}}
         SECKILL.BUYER s b => {{held 0 sold 2}}
         SECKILL.DECR s 2 BUYER b ORDER o => [OK 1 0]
         XRANGE out - + => [_ [_ [event expired sale s order o buyer b quantity '2' at _]] \
             [_ [event sold sale s order o buyer b quantity '2' at _ from expired]]]
         SECKILL.CANCEL s o ~> [SOLD 0]
         SECKILL.AMEND s o -1 a => [OK 1 1]
         SECKILL.REFUND s o => [OK 1]
         SECKILL.INFO s => {{stock 3 available 3}}"
    ));
}

#[test]
fn the_window_runs_from_the_deadline_however_late_the_hold_is_expired() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.CREATE s 3 LATE 600000 ; SECKILL.CREATE brief 3 LATE 20
         SECKILL.MDECR 2 s brief 1 1 ORDER o HOLD 1 ; SECKILL.ORDER s o ; DEBUG SLEEP 0.03 ; \
             SECKILL.CONFIRM brief o \
             => [_ {deadline $deadline late nil} _ [EXPIRED 0]]
         replica: SECKILL.ORDER s o ..> {state expired deadline nil late $late}
         SECKILL.DECR s ORDER p HOLD 1 ; DEBUG SLEEP 0.005 ; SECKILL.CONFIRM s p => [_ _ [OK 1]]
         SECKILL.DECR brief ORDER q HOLD 1
         clock 21 => $over
         until $over
         SECKILL.CONFIRM brief q => [EXPIRED 0]
         SECKILL.INFO brief => {available 3}",
    );
    assert_eq!(pair.number("late"), pair.number("deadline") + 600_000);
}

#[test]
fn the_setting_counts_at_the_moment_of_the_expiry() {
    play(
        "SECKILL.CREATE s 9 ; SECKILL.DECR s ORDER before HOLD 1
         SECKILL.ORDER s before ..> {state expired}
         SECKILL.INFO s => {late nil}
         MULTI ; SECKILL.DECR s ORDER during HOLD 300 ; SECKILL.ALTER s LATE 600000 ; EXEC
         SECKILL.ORDER s during ..> {state expired late $late}
         SECKILL.ALTER s LATE 0 ; SECKILL.DECR s ORDER after HOLD 1
         SECKILL.ORDER s after ..> {state expired late nil}
         SECKILL.INFO s ; SECKILL.ORDER s during => [{late nil} {late $late}]
         SECKILL.CONFIRM s before ~> [EXPIRED 0]
         SECKILL.CONFIRM s after ~> [EXPIRED 0]
         SECKILL.CONFIRM s during => [OK 1]",
    );
}

#[test]
fn a_sale_that_is_closed_still_takes_a_late_payment() {
    let mut pair = Pair::start();
    for closing in ["PAUSE", "END 1000000000000", "START 4102444800000"] {
        pair.play(&format!("{EXPIRED}SECKILL.ALTER s {closing}\nSECKILL.CONFIRM s o => [OK 2]"));
    }
}

#[test]
fn a_late_payment_that_is_refused_closes_the_window_for_good() {
    let mut pair = Pair::start();
    for (obstacle, removal) in [
        ("DECR s 2 BUYER c", "RESTOCK s 9 r"),
        ("SETSTOCK s 1 1", "SETSTOCK s 9 2"),
        ("ALTER s LIMIT 1", "ALTER s LIMIT 0"),
        ("RESTOCK s 9 r ; SECKILL.DECR s 2 BUYER b ORDER again HOLD 600000", "CANCEL s again"),
        ("DECR s 2 BUYER b ORDER again ; SECKILL.RESTOCK s 9 r", "REFUND s again"),
    ] {
        pair.play(&format!(
            "{EXPIRED}
             SECKILL.{obstacle}
             XTRIM out MAXLEN 0 ; WATCH s
             events
             other: SECKILL.CONFIRM s o => [EXPIRED 0]
             events => [seckill.late:s]
             MULTI ; EXEC ; XLEN out => [OK nil 0]
             replica: SECKILL.ORDER s o => {{state expired late nil}}
             SECKILL.{removal}
             SECKILL.CONFIRM s o ~> [EXPIRED 0]"
        ));
    }
}

#[test]
fn cancel_and_refund_close_the_window_and_other_commands_do_not() {
    let mut pair = Pair::start();
    for closing in
        ["CANCEL s o => [OK 0]", "REFUND s o => [OK 0]", "MCANCEL 1 s o => [OK nil 0]", "MREFUND 1 s o"]
    {
        pair.play(&format!(
            "{EXPIRED}
             SECKILL.DECR s 2 BUYER b ORDER o ~> [EXPIRED 3 0]
             SECKILL.EXTEND s o 600000 ~> [EXPIRED nil]
             SECKILL.AMEND s o -1 a ~> [EXPIRED 0 0]
             SECKILL.MCANCEL 2 s missing o ~> [NOTFOUND missing 0]
             SECKILL.{closing}
             replica: SECKILL.ORDER s o => {{state expired late nil}}
             SECKILL.CONFIRM s o ~> [EXPIRED 0]"
        ));
    }
}

#[test]
fn a_late_cart_is_sold_on_every_line_or_closed_on_every_line() {
    play_every_way(
        "SECKILL.CREATE s 9 LATE 600000 ; SECKILL.CREATE t 2 LATE 600000 ; SECKILL.CREATE u 9 LATE 600000
         SECKILL.MDECR 3 s t u 1 1 1 ORDER o HOLD 1 ; SECKILL.MDECR 3 s t u 1 1 1 ORDER p HOLD 1
         SECKILL.STOCK s t u ..> [[_ 9] [_ 2] [_ 9]]
         SECKILL.DECR t
         SECKILL.MCONFIRM 4 s t u missing o ~> [NOTFOUND missing 0]
         SECKILL.MCONFIRM 3 s t u o => [OK nil 3]
         SECKILL.MCONFIRM 3 s t u p => [EXPIRED t 0]
         replica: SECKILL.ORDER s p ; SECKILL.ORDER t p ; SECKILL.ORDER u p \
             => [{late nil} {late nil} {late nil}]
         SECKILL.RESTOCK t 9 r
         SECKILL.MCONFIRM 2 u t p ~> [EXPIRED u 0]
         SECKILL.STOCK s u => [[_ 8] [_ 8]]",
    );
}

#[test]
fn a_line_without_a_window_closes_those_of_the_others() {
    play(
        "SECKILL.CREATE s 9 LATE 600000 ; SECKILL.CREATE strict 9 ; \
             SECKILL.MDECR 2 s strict 1 1 ORDER o HOLD 1
         SECKILL.STOCK s strict ..> [[_ 9] [_ 9]]
         SECKILL.MCONFIRM 2 strict s o => [EXPIRED strict 0]
         SECKILL.CONFIRM s o ~> [EXPIRED 0]",
    );
}

#[test]
fn retain_spares_an_order_until_its_window_is_over() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.CREATE s 9 RETAIN 1 LATE 600000 ; times 2 SECKILL.DECR s ORDER o# HOLD 1
         SECKILL.INFO s ..> {held 0}
         SECKILL.DECR s ORDER later
         SECKILL.ORDER s later ..> nil
         SECKILL.CONFIRM s o1 => [OK 1]
         SECKILL.CANCEL s o2 => [OK 0]
         SECKILL.INFO s ..> {orders 0}
         SECKILL.ALTER s LATE 300
         SECKILL.DECR s ORDER p HOLD 1 ; SECKILL.ORDER s p => [_ {deadline $deadline}]
         SECKILL.INFO s ..> {orders 0 now $forgotten}",
    );
    assert!(pair.number("forgotten") >= pair.number("deadline") + 300);
}
