//! A sale's events, and their backlog while the stream is out of reach.

use crate::support::{Pair, play, play_every_way};

#[test]
fn every_change_appends_one_entry_with_the_fields_that_are_set() {
    play_every_way(
        "SECKILL.CREATE s 9 STREAM out
         SECKILL.DECR s 2 BUYER b ORDER o HOLD 600000
         SECKILL.ORDER s o => {created $at deadline $first}
         SECKILL.EXTEND s o 900000 => [OK $second]
         SECKILL.EXTEND s o 1
         SECKILL.CONFIRM s o
         SECKILL.CONFIRM s o
         SECKILL.REFUND s o
         SECKILL.REFUND s o
         XRANGE out - + => [ \
             [_ [event held sale s order o buyer b quantity '2' at $at deadline $first]] \
             [_ [event extended sale s order o buyer b quantity '2' at _ deadline $second]] \
             [_ [event sold sale s order o buyer b quantity '2' at _]] \
             [_ [event refunded sale s order o buyer b quantity '2' at _]]]
         XTRIM out MAXLEN 0
         SECKILL.DECR s
         SECKILL.DECR s 3 BUYER b
         SECKILL.RESTOCK s 1 r
         SECKILL.DECR s ORDER p HOLD 600000
         SECKILL.CANCEL s p
         SECKILL.DECR s ORDER q HOLD 1
         XRANGE out - + ..> [ \
             [_ [event sold sale s quantity '1' at _]] \
             [_ [event sold sale s buyer b quantity '3' at _]] \
             [_ {event held order p}] \
             [_ [event cancelled sale s order p quantity '1' at _]] \
             [_ {event held order q}] \
             [_ [event expired sale s order q quantity '1' at _]]]",
    );
}

#[test]
fn an_entry_is_appended_in_the_same_step_and_wakes_a_worker() {
    play(
        "SECKILL.CREATE s 9 STREAM out
         XGROUP CREATE out workers 0 => OK
         worker: block XREADGROUP GROUP workers w BLOCK 0 STREAMS out >
         MULTI ; SECKILL.DECR s ORDER o HOLD 300 ; XLEN out ; EXEC => [_ _ _ [_ 1]]
         worker: read => [[out [[_ {event held}]]]]
         worker: XREADGROUP GROUP workers w BLOCK 0 STREAMS out > => [[out [[_ {event expired}]]]]",
    );
}

#[test]
fn only_a_successful_create_or_alter_that_names_the_stream_makes_it() {
    play_every_way(
        "SET text 1
         SECKILL.CREATE s 9 STREAM text ~> WRONGTYPE STREAM
         SECKILL.CREATE s 9 STREAM s ~> ERR STREAM
         SECKILL.CREATE s 9 STREAM out => 1
         TYPE out ; XLEN out ; XINFO GROUPS out => [stream 0 []]
         replica: TYPE out ; XLEN out ; XINFO GROUPS out => [stream 0 []]
         SECKILL.ALTER s PAUSE STREAM text ~> WRONGTYPE STREAM
         DEL out
         SECKILL.CREATE s 9 STREAM other ~> 0
         SECKILL.ALTER s HOLD 0
         SECKILL.DECR s
         EXISTS out => 0
         SECKILL.ALTER s STREAM out
         XLEN out ..> 1

         XADD old 1-1 some thing
         SECKILL.ALTER s STREAM old
         SECKILL.DECR s
         XRANGE old - + => [[1-1 [some thing]] [_ {event sold}]]",
    );
}

#[test]
fn the_same_create_makes_a_deleted_stream_again_and_the_backlog_goes_out() {
    play(
        "SECKILL.CREATE s 999 STREAM out ; DEL out
         times 100 SECKILL.DECR s ORDER o#
         SECKILL.INFO s ..> {backlog 100}
         SET out text
         SECKILL.CREATE s 999 STREAM out => 0
         DEL out
         SECKILL.CREATE s 999 STREAM out ; TYPE out => [0 stream]
         replica: XLEN out ..> 100
         SECKILL.INFO s => {backlog 0 sold 100}",
    );
}

#[test]
fn events_wait_in_order_while_the_stream_is_out_of_reach() {
    let mut pair = Pair::start();
    for (leave, come_back) in [
        ("DEL out", "XGROUP CREATE out workers 0 MKSTREAM"),
        ("SET out text", "DEL out ; XGROUP CREATE out workers 0 MKSTREAM"),
        ("RENAME out away", "RENAME away out"),
        ("MOVE out 1", "SELECT 1 ; MOVE out 0 ; SELECT 0"),
        ("PEXPIREAT out 1", "SECKILL.ALTER s STREAM out"),
        // No id is left in such a stream.
        ("XSETID out 18446744073709551615-18446744073709551615", "DEL out ; SECKILL.ALTER s STREAM out"),
    ] {
        pair.play(&format!(
            "FLUSHALL ; SECKILL.CREATE s 9 STREAM out ; {leave}
             SECKILL.DECR s ORDER first BUYER b ; SECKILL.DECR s ORDER second HOLD 1 => [[OK 8 1] [OK 7 1]]
             replica: SECKILL.INFO s ..> {{backlog 3}}
             info seckill_event_backlog ..> 3
             {come_back} ; SECKILL.DECR s ORDER third
             XRANGE out - + ..> [[_ [event sold sale s order first buyer b quantity '1' at _]] \
                 [_ {{event held order second deadline _}}] [_ {{event expired}}] [_ {{order third}}]]
             replica: SECKILL.INFO s => {{backlog 0}}
             info seckill_event_backlog => 0"
        ));
    }
}

#[test]
fn a_detached_stream_gets_no_events_and_the_backlog_goes_to_the_next() {
    play(
        "SECKILL.CREATE s 9 STREAM out ; DEL out ; SECKILL.DECR s ORDER waiting
         SECKILL.ALTER s STREAM '' ; SECKILL.DECR s ORDER unheard
         SECKILL.INFO s => {stream nil backlog 1}
         SECKILL.ALTER s STREAM next
         XRANGE next - + ..> [[_ {order waiting}]]",
    );
}

#[test]
fn a_backlog_survives_every_upheaval_and_goes_out_exactly_once() {
    let mut pair = Pair::with("appendonly yes\nappendfsync always\naof-use-rdb-preamble no");
    for upheaval in ["restart", "rewrite\nrestart", "DEBUG RELOAD", "failover", "RENAME s t ; RENAME t s"] {
        pair.play(&format!(
            "FLUSHALL ; SECKILL.CREATE s 3000 STREAM out ; DEL out ; times 3000 SECKILL.DECR s ORDER o#
             replica: SECKILL.INFO s ..> {{backlog 3000}}
             {upheaval}
             info seckill_event_backlog ..> 3000
             XGROUP CREATE out workers 0 MKSTREAM
             SECKILL.INFO s ..> {{backlog 0}}"
        ));
        let entries = pair.client().call("XRANGE out - +");
        let orders = entries.items().iter().map(|entry| entry[1].field("order").text());
        assert!(orders.eq((1..=3000).map(|order| format!("o{order}"))));
    }
}

#[test]
fn a_pause_defers_the_backlog_and_a_deleted_sale_takes_it_along() {
    play(
        "SECKILL.CREATE s 9 STREAM out ; SECKILL.CREATE t 9 STREAM lost ; DEL out lost
         SECKILL.DECR s ; SECKILL.DECR t
         XGROUP CREATE out workers 0 MKSTREAM ; CLIENT PAUSE 600000 WRITE
         pass 1100 ~> _
         CLIENT UNPAUSE
         XLEN out ..> 1
         UNLINK t
         info seckill_event_backlog ..> 0
         info seckill_scheduled_tasks ..> 0",
    );
}

#[test]
fn an_event_carries_the_sales_present_name() {
    play(
        "SECKILL.CREATE s 9 STREAM out ; RENAME s t ; SECKILL.DECR t
         XRANGE out - + => [[_ {sale t}]]
         // The sale now names itself as its stream.
         RENAME t out
         SECKILL.DECR out => [OK 7 1]
         SECKILL.INFO out => {backlog 1}",
    );
}
