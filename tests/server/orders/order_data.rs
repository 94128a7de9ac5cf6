//! `DATA`.

use crate::support::{play, play_every_way};

#[test]
fn data_stays_with_its_order_and_is_in_each_of_its_events() {
    play_every_way(
        r"SECKILL.CREATE s 3 STREAM out
          SECKILL.DECR s 3 BUYER b ORDER o HOLD 600000 DATA \x00\xff\x0d\x0a%s => [OK 0 3]
          SECKILL.ORDER s o => {state held data $data}
          ECHO \x00\xff\x0d\x0a%s => $data
          SECKILL.EXTEND s o 900000 ; SECKILL.AMEND s o -1 a ; SECKILL.CONFIRM s o ; SECKILL.REFUND s o
          SECKILL.BUYER s b => {orders [{state refunded data $data}]}
          replica: SECKILL.SCAN s 0 => [_ [{data $data}]]
          XRANGE out - + => [[_ {event held data $data}] [_ {event extended data $data}] \
              [_ {event amended data $data}] [_ {event sold data $data}] [_ {event refunded data $data}]]
          XTRIM out MAXLEN 0
          SECKILL.DECR s 3 ORDER p HOLD 600000 DATA <1024> => [OK 0 3]
          SECKILL.DECR s ORDER q HOLD 1 DATA x QUEUE => [QUEUED 0 0]
          SECKILL.CANCEL s p
          XRANGE out - + ..> [[_ {data <1024>}] [_ {event queued data x}] \
              [_ {event cancelled data <1024>}] [_ {event held data x}] [_ {event expired data x}]]",
    );
}

#[test]
fn a_repeat_keeps_the_first_data_and_does_not_compare_it() {
    play_every_way(
        "SECKILL.CREATE s 9 ; SECKILL.DECR s ORDER with DATA first ; SECKILL.DECR s ORDER without
         SECKILL.DECR s ORDER with DATA second => [OK 7 0]
         SECKILL.DECR s ORDER with => [OK 7 0]
         SECKILL.MDECR 1 s 1 ORDER with DATA third => [OK nil 0]
         SECKILL.BATCH s PURCHASES 2  1 '' with fourth  1 '' without fifth => [[OK 7 0] [OK 7 0]]
         SECKILL.SCAN s 0 => [_ [{order with data first} {order without data nil}]]",
    );
}

#[test]
fn each_line_of_a_cart_has_the_data() {
    play_every_way(
        "SECKILL.CREATE s 9 STREAM out ; SECKILL.CREATE t 9 STREAM out
         SECKILL.MDECR 2 s t 1 2 DATA address ORDER o => [OK nil 3]
         replica: SECKILL.ORDER s o ; SECKILL.ORDER t o => [{data address} {data address}]
         XRANGE out - + => [[_ {sale s data address}] [_ {sale t data address}]]",
    );
}

#[test]
fn data_needs_a_sale_and_without_an_order_is_only_in_the_event() {
    play_every_way(
        "SET counter 9 ; SECKILL.CREATE s 9 STREAM out
         SECKILL.DECR counter DATA d ~> ERR DATA sale
         SECKILL.MDECR 2 s counter 1 1 DATA d ~> ERR DATA sale
         SECKILL.DECR missing DATA d ~> [NOTFOUND 0 0]
         SECKILL.DECR s DATA d => [OK 8 1]
         SECKILL.INFO s => {orders 0}
         XRANGE out - + => [[_ [event sold sale s quantity '1' at _ data d]]]",
    );
}

#[test]
fn an_order_that_is_forgotten_takes_its_data_along() {
    play(
        "SECKILL.CREATE s 9 RETAIN 1 ; SECKILL.DECR s ORDER kept HOLD 600000 DATA mine
         SECKILL.DECR s ORDER o DATA old
         SECKILL.ORDER s o ..> nil
         SECKILL.DECR s ORDER o HOLD 600000 => [OK 6 1]
         SECKILL.SCAN s 0 => [_ [{order kept data mine} {order o data nil}]]",
    );
}
