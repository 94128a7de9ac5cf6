//! A copy of a sale has no stream, and a sale that has only moved keeps its own.

use crate::support::{Pair, play};

#[test]
fn a_copy_sends_nothing_to_the_originals_stream() {
    for copy in ["COPY s t", "RESTORE t 0 $dump", "COPY s u ; RENAME u t"] {
        Pair::with("appendonly yes\nappendfsync always").play(&format!(
            "SECKILL.CREATE s 9 STREAM out ; SECKILL.DECR s ORDER paid HOLD 600000
             DUMP s => $dump
             {copy}
             SECKILL.CONFIRM s paid ; SECKILL.CANCEL t paid ; SECKILL.DECR t ORDER brief HOLD 1
             SECKILL.INFO t ..> {{held 0 stream nil backlog 0}}
             replica: SECKILL.INFO t => {{stream nil}}
             restart
             SECKILL.INFO s ; SECKILL.INFO t => [{{stream out}} {{stream nil}}]
             XRANGE out - + => [[_ {{event held sale s}}] [_ {{event sold sale s}}]]
             SECKILL.ALTER t STREAM own ; SECKILL.DECR t ; XLEN own => [OK _ 1]"
        ));
    }
}

#[test]
fn a_copy_does_not_send_the_originals_backlog_a_second_time() {
    play(
        "SECKILL.CREATE s 9 STREAM out ; DEL out ; SECKILL.DECR s ORDER o
         DUMP s => $dump
         COPY s t ; RESTORE u 0 $dump ; XGROUP CREATE out workers 0 MKSTREAM
         SECKILL.DECR t ; SECKILL.DECR u ; SECKILL.DECR s ORDER p
         XRANGE out - + ..> [[_ {sale s order o}] [_ {sale s order p}]]",
    );
}

#[test]
fn a_sale_that_is_renamed_or_restored_under_its_own_name_keeps_its_stream() {
    play(
        "SECKILL.CREATE s 9 STREAM out ; RENAME s t
         DUMP t => $dump
         RESTORE t 0 $dump REPLACE ; SECKILL.DECR t
         DEBUG RELOAD
         SECKILL.DECR t ; RENAME t u
         failover
         SECKILL.DECR u
         XRANGE out - + => [[_ {sale t}] [_ {sale t}] [_ {sale u}]]",
    );
}
