//! Who gets the units that come back to a sale with a queue, and what `END` does to it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crate::support::{Pair, play, play_every_way};

#[test]
fn returned_tickets_go_to_the_first_in_the_queue_and_none_to_a_bot_that_polls() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.CREATE s 200 ; times 200 SECKILL.DECR s ORDER ticket# ; \
             times 1000 SECKILL.DECR s ORDER fan# QUEUE",
    );
    let (mut shop, mut bot, is_over) = (pair.client(), pair.client(), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                let replies = bot.pipeline(["SECKILL.DECR s", "SECKILL.MDECR 1 s 1"]);
                assert_eq!(replies, ["[SOLDOUT 0 0]", "[SOLDOUT s 0]"]);
            }
        });
        let refunds: Vec<_> =
            (1..=200).map(|n| shop.try_call(format!("SECKILL.REFUND s ticket{n}"))).collect();
        is_over.store(true, Ordering::Relaxed);
        assert!(refunds.into_iter().all(|refund| refund.unwrap() == "[OK 1]"));
    });
    let fans = shop.pipeline((1..=1000).map(|n| format!("SECKILL.ORDER s fan{n}")));
    assert!(fans[..200].iter().all(|fan| fan.field("state") == "sold"));
    assert!(fans[200..].iter().map(|fan| fan.field("position").int()).eq(1..=800));
}

#[test]
fn every_write_that_frees_a_unit_serves_the_queue_in_the_same_step() {
    let mut pair = Pair::start();
    for (write, reply) in [
        ("CANCEL s o", "[OK 2]"),
        ("REFUND s o", "[OK 2]"),
        ("MCANCEL 2 t s o", "[OK nil 3]"),
        ("MREFUND 2 t s o", "[OK nil 3]"),
        ("AMEND s o -1 a", "[OK 1 1]"),
        ("MAMEND 2 t s o -1 -1 a", "[OK nil 2]"),
        ("RESTOCK s 3 r", "[OK 2 3]"),
        ("SETSTOCK s 5 1", "[OK 2 0]"),
        (
            "ALTER s PAUSE ; SECKILL.CANCEL s o ; SECKILL.ORDER s q ; SECKILL.ALTER s RESUME",
            "_ _ {state queued} OK",
        ),
        (
            "ALTER s START 4102444800000 ; SECKILL.CANCEL s o ; SECKILL.ORDER s q ; SECKILL.ALTER s START 0",
            "_ _ {state queued} OK",
        ),
    ] {
        pair.play(&format!(
            "FLUSHALL ; SECKILL.CREATE s 2 STREAM out ; SECKILL.CREATE t 1 ; \
                 SECKILL.MDECR 2 s t 2 1 ORDER o HOLD 600000
             SECKILL.DECR s ORDER q QUEUE => [QUEUED 0 0]
             SECKILL.{write} ; XREVRANGE out + - COUNT 1 => [{reply} [[_ {{event sold order q from queued}}]]]
             replica: SECKILL.INFO s => {{sold 1 queue 0 queued 0}}"
        ));
    }
}

#[test]
fn a_served_order_gets_its_hold_from_then_and_no_further_check() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.CREATE s 0 HOLD 600000 STREAM out
         SECKILL.DECR s 2 BUYER b ORDER usual QUEUE ; SECKILL.DECR s BUYER b ORDER own HOLD 700000 QUEUE
         SECKILL.DECR s ORDER none HOLD 0 QUEUE
         SECKILL.ALTER s HOLD 500000 LIMIT 1 ; XTRIM out MAXLEN 0
         pass 5
         SECKILL.RESTOCK s 4 r => [OK 0 4]
         SECKILL.SCAN s 0 => [_ [{state held deadline $usual} {state held deadline $own} {state sold}]]
         SECKILL.BUYER s b => {held 3 queued 0}
         XRANGE out - + => [[_ [event held sale s order usual buyer b quantity '2' at $at deadline $usual \
             from queued]] _ _]
         SECKILL.CONFIRM s usual => [OK 2]
         XREVRANGE out + - COUNT 1 => [[_ [event sold sale s order usual buyer b quantity '2' at _]]]",
    );
    assert_eq!(["usual", "own"].map(|name| pair.number(name) - pair.number("at")), [500_000, 700_000]);
}

#[test]
fn holds_that_lapse_pass_the_unit_down_the_queue_with_no_client_calling() {
    let turns: String =
        (1..=5).map(|n| format!("[_ {{event held order o{n}}}] [_ {{event expired order o{n}}}]")).collect();
    play(&format!(
        "SECKILL.CREATE s 0 STREAM out ; times 5 SECKILL.DECR s ORDER o# HOLD 2 QUEUE ; \
             SECKILL.DECR s ORDER last QUEUE
         XTRIM out MAXLEN 0 ; SECKILL.RESTOCK s 1 r
         replica: SECKILL.ORDER s last ..> {{state sold}}
         XRANGE out - + => [{turns} [_ {{event sold order last}}]]"
    ));
}

/// Four units are held, one by one. A family of four waits, and then a single buyer.
const FAMILY: &str = "
    FLUSHALL ; SECKILL.CREATE s 4 LATE 600000 ; SECKILL.DECR s ORDER lapsed HOLD 1
    SECKILL.INFO s ..> {held 0}
    times 4 SECKILL.DECR s ORDER h# HOLD 600000
    SECKILL.DECR s 4 ORDER family QUEUE ; SECKILL.DECR s ORDER single QUEUE ; SECKILL.CANCEL s h1
";

#[test]
fn units_gather_for_a_large_order_and_nobody_overtakes_it() {
    play_every_way(&format!(
        "{FAMILY}
         SECKILL.INFO s => {{available 1 queue 2 queued 5}}
         SECKILL.DECR s ~> [SOLDOUT 1 0]
         SECKILL.BATCH s PURCHASES 1  1 '' '' '' ~> [[SOLDOUT 1 0]]
         SECKILL.MDECR 1 s 1 ~> [SOLDOUT s 0]
         SECKILL.AMEND s h2 1 a ~> [SOLDOUT 1 0]
         SECKILL.MAMEND 1 s h2 1 a ~> [SOLDOUT s 0]
         SECKILL.CONFIRM s lapsed => [EXPIRED 0]
         SECKILL.DECR s ORDER newcomer QUEUE => [QUEUED 1 0]
         SECKILL.CANCEL s h2 ; SECKILL.CANCEL s h3 ; SECKILL.ORDER s family => [_ _ {{position 1}}]
         SECKILL.CANCEL s h4 => [OK 1]
         SECKILL.SCAN s 0 STATE queued => [_ [{{order single position 1}} {{order newcomer position 2}}]]
         SECKILL.INFO s => {{available 0 sold 4}}"
    ));
}

#[test]
fn units_are_not_stranded_once_the_large_order_can_no_longer_be_served() {
    let mut pair = Pair::start();
    for (change, family) in [
        ("CONFIRM s h2", "state queued position 1"),
        ("MCONFIRM 1 s h2", "position 1"),
        ("REFUND s h2 NORESTOCK", "position 1"),
        ("AMEND s h2 -1 a NORESTOCK", "position 1"),
        ("CANCEL s h2 ; SECKILL.RESTOCK s -1 r", "position 1"),
        ("CANCEL s h2 ; SECKILL.SETSTOCK s 3 1", "position 1"),
        ("CANCEL s family", "state cancelled"),
    ] {
        let replies = "_ ".repeat(change.split(" ; ").count());
        pair.play(&format!(
            "{FAMILY}
             SECKILL.{change} ; SECKILL.ORDER s single => [{replies} {{state sold}}]
             replica: SECKILL.ORDER s family => {{{family}}}"
        ));
    }
}

#[test]
fn an_order_that_is_too_large_keeps_its_place_and_stops_nobody() {
    play_every_way(
        "SECKILL.CREATE s 0 ; times 300 SECKILL.DECR s 9 ORDER large# QUEUE ; \
             SECKILL.DECR s 2 ORDER small QUEUE
         SECKILL.RESTOCK s 5 a => [OK 3 5]
         SECKILL.ORDER s small => {state sold}
         SECKILL.DECR s 2 => [OK 1 2]
         SECKILL.DECR s 2 ORDER smaller QUEUE => [QUEUED 1 0]
         SECKILL.RESTOCK s 8 b => [OK 0 8]
         SECKILL.ORDER s large1 ; SECKILL.ORDER s smaller => [{state sold} {position 300}]",
    );
}

#[test]
fn a_shortfall_is_paid_before_the_queue_and_makes_a_large_order_hopeless() {
    play(
        "SECKILL.CREATE s 4 ; times 4 SECKILL.DECR s ORDER h# HOLD 600000 ; SECKILL.SETSTOCK s 2 1
         SECKILL.DECR s 3 ORDER large QUEUE ; SECKILL.DECR s ORDER small QUEUE
         SECKILL.CANCEL s h1 ; SECKILL.CANCEL s h2 ; SECKILL.INFO s => [_ _ {available 0 shortfall 0 queue 2}]
         SECKILL.CANCEL s h3 ; SECKILL.ORDER s small ; SECKILL.ORDER s large \
             => [_ {state sold} {position 1}]",
    );
}

#[test]
fn a_late_payment_has_only_what_the_whole_queue_leaves_over() {
    play(
        "SECKILL.CREATE s 3 LATE 600000 ; times 3 SECKILL.DECR s ORDER late# HOLD 1
         SECKILL.INFO s ..> {held 0}
         SECKILL.DECR s 3 ORDER o ; times 2 SECKILL.DECR s ORDER q# QUEUE ; SECKILL.ALTER s PAUSE ; \
             SECKILL.REFUND s o
         SECKILL.CONFIRM s late1 => [OK 1]
         SECKILL.CONFIRM s late2 => [EXPIRED 0]
         SECKILL.ALTER s RESUME ; SECKILL.INFO s => [OK {available 0 sold 3 queue 0}]",
    );
}

#[test]
fn a_long_queue_is_served_in_bounded_steps_in_order_and_is_not_overtaken_meanwhile() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.CREATE s 0 ; times 6000 SECKILL.DECR s ORDER o# QUEUE ; SECKILL.ALTER s STREAM out
         SECKILL.RESTOCK s 6001 r ; SECKILL.INFO s ; SECKILL.DECR s 2 ; SECKILL.DECR s ; SECKILL.DECR s \
             => [_ {sold 64..3000} [SOLDOUT _ 0] [OK _ 1] [SOLDOUT _ 0]]
         replica: SECKILL.INFO s ..> {available 0 sold 6001 queue 0}",
    );
    let entries = pair.client().call("XRANGE out - +");
    let served = entries.items().iter().filter(|entry| entry[1].to_string().contains("from queued"));
    assert!(served.map(|entry| entry[1].field("order").text()).eq((1..=6000).map(|n| format!("o{n}"))));
}

#[test]
fn a_purchase_serves_the_queue_before_it_is_decided() {
    play(
        "SECKILL.CREATE s 1 ; SECKILL.DECR s ORDER o HOLD 600000 ; SECKILL.DECR s ORDER q QUEUE
         SECKILL.ALTER s START 4102444800000 ; SECKILL.CANCEL s o
         clock 50 => $start
         SECKILL.ALTER s START $start ; DEBUG SLEEP 0.06 ; SECKILL.DECR s ORDER q => [_ _ [OK 0 0]]

         SECKILL.CREATE t 1
         SECKILL.DECR t ORDER o HOLD 100 ; SECKILL.DECR t ORDER q QUEUE ; DEBUG SLEEP 0.11 ; \
             SECKILL.DECR t ; \
             SECKILL.ORDER t q => [_ _ _ [SOLDOUT 0 0] {state sold}]",
    );
}

#[test]
fn start_serves_the_queue_with_no_client_calling() {
    play(
        "SECKILL.CREATE s 0 ; SECKILL.DECR s ORDER q QUEUE ; SECKILL.ALTER s START 4102444800000
         SECKILL.RESTOCK s 1 r => [OK 1 1]
         clock 50 => $start
         SECKILL.ALTER s START $start
         replica: SECKILL.ORDER s q ..> {state sold}",
    );
}

/// Three units have gathered for `large`, and three smaller orders wait behind it.
const GATHERED: &str = "
    SECKILL.CREATE s 5 LATE 600000 STREAM out ; SECKILL.DECR s 2 ORDER held HOLD 600000
    SECKILL.DECR s 4 BUYER b ORDER large QUEUE ; SECKILL.DECR s 2 ORDER pair HOLD 600000 QUEUE
    SECKILL.DECR s 2 ORDER unlucky QUEUE ; SECKILL.DECR s ORDER single QUEUE ; XTRIM out MAXLEN 0
    clock 50 => $end
";

#[test]
fn at_the_end_those_who_fit_are_served_in_order_and_the_rest_expire_for_good() {
    play(&format!(
        "{GATHERED}
         SECKILL.ALTER s END $end
         replica: SECKILL.INFO s ..> {{state ended available 0 held 4 sold 1 queue 0 queued 0}}
         SECKILL.SCAN s 0 => [_ [_ {{state expired late nil position nil}} {{state held}} {{state \
             expired}} {{state sold}}]]
         SECKILL.BUYER s b => {{queued 0}}
         XLEN out => 4
         SECKILL.CANCEL s held ; SECKILL.CANCEL s pair
         SECKILL.CONFIRM s large ~> [EXPIRED 0]
         SECKILL.ALTER s END 0 ; SECKILL.INFO s => [OK {{available 4}}]"
    ));
}

#[test]
fn a_sale_that_is_paused_at_its_end_serves_nobody() {
    play(&format!(
        "{GATHERED}
         SECKILL.ALTER s PAUSE END $end
         replica: SECKILL.INFO s ..> {{available 3 held 2 sold 0 queue 0}}
         XRANGE out - + => [[_ [event expired sale s order large buyer b quantity '4' at _ from queued]] _ \
             _ _]"
    ));
}

#[test]
fn a_long_queue_expires_in_the_background() {
    play(
        "SECKILL.CREATE s 0 ; times 6000 SECKILL.DECR s ORDER o# QUEUE
         SECKILL.ALTER s END 1000000000000 ; SECKILL.INFO s => [OK {queue 3000..6000}]
         replica: SECKILL.INFO s ..> {queue 0 queued 0 orders 6000}
         info seckill_scheduled_tasks ..> 0",
    );
}

#[test]
fn serving_that_was_under_way_goes_on_wherever_the_sale_goes() {
    let mut pair = Pair::with("appendonly yes\nappendfsync always\naof-use-rdb-preamble no");
    for upheaval in ["restart", "rewrite\nrestart", "failover", "CLIENT UNPAUSE ; DEBUG RELOAD"] {
        pair.play(&format!(
            "FLUSHALL ; SECKILL.CREATE t 0 ; times 3000 SECKILL.DECR t ORDER o# QUEUE ; \
                 SECKILL.ALTER t STREAM out
             SECKILL.RESTOCK t 2000 r ; RENAME t s ; CLIENT PAUSE 600000 WRITE
             {upheaval}
             SECKILL.INFO s ..> {{available 0 sold 2000 queue 1000}}
             replica: XLEN out ; SECKILL.ORDER s o2001 => [2000 {{position 1}}]"
        ));
    }
}

#[test]
fn an_order_that_named_no_hold_gets_the_one_that_the_sale_has_when_it_is_served() {
    for raffle in ["", "START 2999-01-01T00:00:00Z DRAW"] {
        play(&format!(
            "SECKILL.CREATE s 0 LIMIT 1 {raffle}
             SECKILL.DECR s BUYER a ORDER unnamed QUEUE ; SECKILL.DECR s BUYER b ORDER named QUEUE HOLD 0
             SECKILL.ALTER s HOLD 600000
             DEBUG RELOAD
             SECKILL.RESTOCK s 2 more ; SECKILL.ALTER s START 0
             SECKILL.ORDER s unnamed ; SECKILL.ORDER s named => [{{state held}} {{state sold}}]"
        ));
    }
}
