//! Choosing seats, and what becomes of them.

use std::collections::BTreeSet;

use harness::Reply;

use crate::support::{Pair, play, play_every_way};

const ROWS: &str = "SECKILL.ADDUNITS s A UNITS 3 A1 A2 A3 ; SECKILL.ADDUNITS s B UNITS 4 B1 B2 B3 B4";

#[test]
fn a_row_is_added_whole_and_once() {
    play_every_way(
        "SECKILL.ADDUNITS s A UNITS 1 A1 ~> [NOTFOUND 0 0]
         SECKILL.SEATMAP s ; SECKILL.UNITS s 0 => [nil ['0' []]]
         SECKILL.CREATE s 0 SEATS ; SECKILL.SEATMAP s => [1 '']
         SECKILL.ADDUNITS s A units 2 A1 <128> => [OK 2 2]
         SECKILL.ADDUNITS s A UNITS 2 A1 <128> => [OK 2 0]
         SECKILL.ADDUNITS s A NOWAIT UNITS 2 A1 <128> ; SECKILL.ADDUNITS s A UNITS 2 A1 <128> NOWAIT => [[OK 2 0] [OK 2 0]]
         SECKILL.ADDUNITS s A UNITS 1 A1 ~> [CONFLICT 2 0]
         SECKILL.ADDUNITS s B UNITS 2 B1 A1 ~> [CONFLICT 2 0]
         SECKILL.ADDUNITS s <256> UNITS 1 B1 => [OK 3 1]
         SECKILL.INFO s => {kind seats stock 3 available 3}
         SECKILL.UNITS s 0 COUNT 2 ~> ['2' [[A1 free nil] [<128> free nil]]]
         SECKILL.UNITS s 2 => ['0' [[B1 free nil]]]
         SECKILL.UNITS s 9223372036854775807 => ['0' []]",
    );
}

#[test]
fn a_purchase_gets_the_first_seats_a_run_in_one_row_or_those_it_picks() {
    play_every_way(&format!(
        r"SECKILL.CREATE s 0 SEATS ; {ROWS}
          SECKILL.DECR s ORDER pick PICK 2 B4 A2 => [OK 5 2 [A2 B4]]
          SECKILL.DECR s ORDER other PICK 2 A1 A2 ~> [TAKEN 5 0 []]
          SECKILL.DECR s 4 ORDER other TOGETHER ~> [SOLDOUT 5 0 []]
          SECKILL.DECR s 2 ORDER run TOGETHER HOLD 600000 => [OK 3 2 [B1 B2]]
          SECKILL.DECR s 2 ORDER first => [OK 1 2 [A1 A3]]
          SECKILL.DECR s ORDER first PICK 2 B3 nowhere => [OK 1 0 [A1 A3]]
          SECKILL.DECR s 2 ORDER first BUYER bob ~> [CONFLICT 1 0 []]
          SECKILL.SEATMAP s => \x04
          SECKILL.UNITS s 2 COUNT 2 => ['4' [[A3 sold first] [B1 held run]]]
          SECKILL.CANCEL s run ; SECKILL.ORDER s run => [[OK 2] {{state cancelled units [B1 B2]}}]
          SECKILL.REFUND s pick NORESTOCK ; SECKILL.UNITS s 6 => [[OK 2] ['0' [[B4 lost nil]]]]
          SECKILL.SEATMAP s => \x1c"
    ));
}

#[test]
fn carts_and_batches_reply_with_names() {
    play_every_way(&format!(
        "SECKILL.CREATE s 0 SEATS ; SECKILL.CREATE parking 1 ; {ROWS}
         SECKILL.MDECR 2 s parking 1 2 ORDER o PICK 1 B2 ~> [SOLDOUT parking 0 []]
         SECKILL.MDECR 2 s parking 1 1 ORDER o PICK 1 B2 => [OK nil 2 [B2]]
         SECKILL.MDECR 2 s parking 1 1 ORDER p PICK 1 B2 ~> [TAKEN s 0 []]
         SECKILL.MREFUND 2 s parking o
         SECKILL.MDECR 2 parking s 1 2 ORDER p => [OK nil 3]
         SECKILL.ORDER s p ; SECKILL.ORDER parking p => [{{units [A1 A2]}} {{units nil}}]
         SECKILL.BATCH s PURCHASES 3 2 '' q '' 9 '' r '' 2 '' p '' \
             => [[OK 3 2 [A3 B1]] [SOLDOUT 3 0 []] [OK 3 0 [A1 A2]]]"
    ));
}

#[test]
fn a_buyer_swaps_seats_in_one_step_also_after_paying() {
    play_every_way(&format!(
        r"SECKILL.CREATE s 0 SEATS HOLD 600000 STREAM out ; {ROWS}
          SECKILL.DECR s ORDER o PICK 1 B1 ; SECKILL.DECR s ORDER other PICK 1 B2
          SECKILL.AMEND s o 2 more ; SECKILL.ORDER s o => [[OK 3 2] {{units [A1 A2 B1]}}]
          SECKILL.AMEND s o -1 less ; SECKILL.ORDER s o => [[OK 2 1] {{units [A1 A2]}}]
          SECKILL.CONFIRM s o
          SECKILL.AMEND s o 0 swap DROP 1 A1 PICK 1 B2 ~> [TAKEN 2 0]
          SECKILL.AMEND s o 0 swap DROP 1 B2 PICK 1 B3 ~> [EXCEEDED 2 0]
          SECKILL.AMEND s o 1 swap PICK 1 B3 ~> [SOLD 2 0]
          SECKILL.AMEND s o 0 swap DROP 2 A1 A2 PICK 2 B3 B4 => [OK 2 0]
          XREVRANGE out + - COUNT 1 => [[_ {{event amended delta '0' units B3\x0aB4}}]]
          SECKILL.AMEND s o 0 swap DROP 2 A2 A1 PICK 2 B4 B3 => [OK 2 0]
          SECKILL.AMEND s o 0 swap DROP 1 B3 PICK 1 A1 ~> [CONFLICT 2 0]
          SECKILL.AMEND s o 0 broken DROP 1 B3 PICK 1 A1 NORESTOCK => [OK 2 0]
          SECKILL.INFO s ; SECKILL.ORDER s o => [{{lost 1 available 3}} {{units [A1 B4]}}]"
    ));
}

#[test]
fn a_late_payment_needs_the_same_seats() {
    play(&format!(
        "SECKILL.CREATE s 0 SEATS LATE 600000 ; {ROWS}
         SECKILL.DECR s ORDER lucky HOLD 1 PICK 1 B1 ; SECKILL.DECR s ORDER unlucky HOLD 1 PICK 1 B2
         SECKILL.INFO s ..> {{held 0}}
         SECKILL.DECR s ORDER next PICK 1 B2 => [OK 6 1 [B2]]
         SECKILL.CONFIRM s unlucky => [EXPIRED 0]
         SECKILL.CONFIRM s lucky ; SECKILL.ORDER s lucky => [[OK 1] {{state sold units [B1]}}]"
    ));
}

#[test]
fn an_overdue_hold_does_not_keep_a_seat_from_being_picked() {
    play(&format!(
        "SECKILL.CREATE s 0 SEATS ; {ROWS}
         SECKILL.DECR s ORDER o HOLD 1 PICK 1 B2 ; DEBUG SLEEP 0.005 ; SECKILL.DECR s ORDER p PICK 1 B2 \
             => [_ _ [OK 6 1 [B2]]]"
    ));
}

#[test]
fn the_queue_and_the_draw_give_the_first_free_seats() {
    play(
        "SECKILL.CREATE s 0 SEATS LIMIT 2 START 2999-01-01T00:00:00Z DRAW STREAM out
         SECKILL.ADDUNITS s A UNITS 1 A1
         SECKILL.DECR s BUYER ann ORDER drawn QUEUE => [QUEUED 1 0 []]
         SECKILL.ALTER s START 0 ; SECKILL.ORDER s drawn => [OK {state sold units [A1]}]
         SECKILL.DECR s BUYER bob ORDER waiting QUEUE => [QUEUED 0 0 []]
         SECKILL.ADDUNITS s B UNITS 2 B1 B2 => [OK 1 2]
         SECKILL.DECR s BUYER bob ORDER waiting QUEUE => [OK 1 0 [B1]]
         XREVRANGE out + - COUNT 1 => [[_ {event sold from queued units B1}]]",
    );
}

#[test]
fn an_import_takes_the_seats_that_it_names() {
    play_every_way(&format!(
        "SECKILL.CREATE s 0 SEATS ; {ROWS}
         SECKILL.IMPORT s o sold 2 PICK 2 B1 B3 => [OK 5 0]
         SECKILL.IMPORT s o sold 2 PICK 2 B1 B3 ; SECKILL.IMPORT s o sold 2 => [[OK 5 0] [OK 5 0]]
         SECKILL.IMPORT s p sold 1 PICK 1 B3 ~> [TAKEN 5 0]
         SECKILL.IMPORT s p sold 6 ~> [TAKEN 5 0]
         SECKILL.IMPORT s p cancelled 1 PICK 1 B3 ; SECKILL.ORDER s p => [[OK 5 0] {{units [B3]}}]
         SECKILL.IMPORT s o sold 2 PICK 2 B1 B2 ; SECKILL.IMPORT s p sold 1 => [[OK 5 0] [OK 4 0]]
         SECKILL.UNITS s 3 COUNT 3 => [_ [[B1 sold o] [B2 sold o] [B3 sold p]]]"
    ));
}

#[test]
fn racing_parties_each_sit_together_and_share_no_seat() {
    let mut pair = Pair::start();
    pair.play("SECKILL.CREATE s 0 SEATS\ntimes 10 SECKILL.ADDUNITS s # UNITS 5 #-1 #-2 #-3 #-4 #-5");
    let replies = pair.race(30, |party| format!("SECKILL.DECR s 2 ORDER {party} TOGETHER"));
    let mut seats = BTreeSet::new();
    for reply in replies.iter().filter(|reply| reply[0] == "OK") {
        let names: Vec<_> = reply[3].items().iter().map(Reply::text).collect();
        let (row, first) = names[0].split_once('-').unwrap();
        assert_eq!(names[1], format!("{row}-{}", first.parse::<u8>().unwrap() + 1));
        assert!(names.into_iter().all(|name| seats.insert(name)));
    }
    assert_eq!(seats.len(), 40);
}
