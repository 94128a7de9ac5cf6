//! `STOCK`.

use crate::support::{play, play_every_way};

#[test]
fn stock_lists_sales_and_counters_and_gives_nil_for_anything_else() {
    let question = "SECKILL.STOCK open early over paused counter owing text l list missing open \
                    => [[open 3] [notstarted 4] [ended 5] [paused 6] [open 7] \
                        [open -2] nil nil nil nil [open 3]]";
    play_every_way(&format!(
        "SECKILL.CREATE open 5 ; SECKILL.DECR open 2 ORDER o HOLD 600000 ; SECKILL.CREATE paused 6 PAUSE
         SECKILL.CREATE early 4 START 4102444800000 PAUSE ; SECKILL.CREATE over 5 END 1000000000000
         SET counter 7 ; SET owing -2 ; SET text seven ; SECKILL.LOCK l 600000 ; RPUSH list 7
         {question}
         replica: {question}
         SECKILL.STOCK open counter text ~> [_ _ nil]
         SECKILL.INFO open ; SECKILL.INFO early ; SECKILL.INFO paused \
             => [{{paused 0}} {{paused 1}} {{paused 1}}]"
    ));
}

#[test]
fn stock_takes_1_to_1024_keys() {
    play(&format!(
        "SET k 1
         SECKILL.STOCK ~> ERR
         SECKILL.STOCK {} ~> [{}]
         SECKILL.STOCK {} ~> ERR 1024",
        "k ".repeat(1024),
        "[open 1]".repeat(1024),
        "k ".repeat(1025)
    ));
}

#[test]
fn stock_leaves_out_the_units_that_are_kept_for_the_queue() {
    play_every_way(
        "SECKILL.CREATE s 4 ; SECKILL.DECR s 2 ORDER o HOLD 600000
         SECKILL.DECR s 9 ORDER hopeless QUEUE => [QUEUED 2 0]
         SECKILL.STOCK s => [[open 2]]
         SECKILL.DECR s 3 ORDER family QUEUE => [QUEUED 2 0]
         SECKILL.STOCK s => [[open 0]]
         SECKILL.CANCEL s hopeless ; SECKILL.ALTER s PAUSE ; SECKILL.RESTOCK s 3 r
         replica: SECKILL.STOCK s ; SECKILL.INFO s => [[[paused 2]] {available 5 queued 3}]",
    );
}

#[test]
fn stock_shows_what_is_stored_and_expires_no_hold() {
    play(
        "SECKILL.CREATE s 1 ; SECKILL.DECR s ORDER o HOLD 1 ; DEBUG SLEEP 0.005 ; SECKILL.STOCK s \
             => [_ _ _ [[open 0]]]
         SECKILL.STOCK s ..> [[open 1]]",
    );
}
