//! Mistakes with names are errors that name the cause and change nothing.

use crate::support::{Pair, play};

#[test]
fn a_wrong_command_is_told_why() {
    play(
        r"SECKILL.CREATE s 0 SEATS ; SECKILL.CREATE codes 0 CODES ; SECKILL.CREATE plain 5 ; SET counter 5
          SECKILL.ADDUNITS s A UNITS 3 a b c ; SECKILL.ADDUNITS codes A UNITS 1 a ; SECKILL.DECR s ORDER o
          SECKILL.CREATE new 1 SEATS STREAM out ~> ERR stock
          SECKILL.CREATE new 0 SEATS CODES ~> ERR both
          SECKILL.ALTER plain SEATS ~> ERR SEATS
          SECKILL.RESTOCK s 1 id ~> ERR ADDUNITS
          SECKILL.SETSTOCK codes 1 1 ~> ERR ADDUNITS
          SECKILL.ADDUNITS plain B UNITS 1 d ~> ERR SEATS
          SECKILL.ADDUNITS counter B UNITS 1 d ~> WRONGTYPE
          SECKILL.ADDUNITS s B SEATS 1 d ~> ERR UNITS
          SECKILL.ADDUNITS s B UNITS 0 d ~> ERR count
          SECKILL.ADDUNITS s B UNITS 4097 d ~> ERR count 4096
          SECKILL.ADDUNITS s B UNITS 2 d ~> ERR count
          SECKILL.ADDUNITS s B UNITS 1 d e ~> ERR
          SECKILL.ADDUNITS s B UNITS 2 d d ~> ERR twice
          SECKILL.ADDUNITS s B UNITS 1 '' ~> ERR name
          SECKILL.ADDUNITS s B UNITS 1 <129> ~> ERR name 128
          SECKILL.ADDUNITS s B UNITS 1 d\x0ae ~> ERR newline
          SECKILL.DECR s ~> ERR ORDER
          SECKILL.BATCH codes PURCHASES 1 1 '' '' '' ~> ERR ORDER
          SECKILL.DECR s 1025 ORDER p QUEUE ~> ERR 1024
          SECKILL.DECR s 2 ORDER p PICK 1 b ~> ERR quantity
          SECKILL.MDECR 1 s 2 ORDER p PICK 1 b ~> ERR quantity
          SECKILL.DECR s ORDER p PICK 1 nowhere ~> ERR PICK
          SECKILL.DECR s ORDER p PICK 2 b b ~> ERR twice
          SECKILL.DECR s ORDER p PICK 1 b TOGETHER ~> ERR both
          SECKILL.DECR s ORDER p TOGETHER QUEUE ~> ERR QUEUE
          SECKILL.DECR codes ORDER p PICK 1 a ~> ERR CODES
          SECKILL.DECR codes ORDER p TOGETHER ~> ERR CODES
          SECKILL.DECR plain ORDER p TOGETHER ~> ERR SEATS
          SECKILL.DECR counter PICK 1 a ~> ERR PICK counter
          SECKILL.AMEND s o 0 id ~> ERR delta
          SECKILL.AMEND s o 1 id DROP 1 a PICK 1 b ~> ERR delta
          SECKILL.AMEND s o 0 id DROP 1 a PICK 1 a ~> ERR both
          SECKILL.AMEND s o 0 id DROP 1 a PICK 1 nowhere ~> ERR PICK
          SECKILL.AMEND codes o -1 id DROP 1 a ~> ERR CODES
          SECKILL.AMEND plain o -1 id DROP 1 a ~> ERR SEATS
          SECKILL.IMPORT s p sold 2 PICK 1 b ~> ERR quantity
          SECKILL.IMPORT s p sold 1 PICK 1 nowhere ~> ERR PICK
          SECKILL.IMPORT s p cancelled 1025 ~> ERR 1024
          SECKILL.IMPORT plain p sold 1 PICK 1 a ~> ERR SEATS
          SECKILL.SEATMAP codes ~> ERR CODES
          SECKILL.SEATMAP plain ~> ERR SEATS
          SECKILL.UNITS plain 0 ~> ERR SEATS
          SECKILL.UNITS counter 0 ~> WRONGTYPE",
    );
}

#[test]
fn the_largest_row_and_the_largest_order_work() {
    let names: Vec<_> = (0..4096).map(|number| format!("{number:x>128}")).collect();
    let mut pair = Pair::start();
    pair.play("SECKILL.CREATE s 0 SEATS STREAM out HOLD 600000 ; DEL out");
    assert_eq!(
        pair.client().call(format!("SECKILL.ADDUNITS s A UNITS 4096 {}", names.join(" "))),
        "[OK 4096 4096]"
    );
    pair.play(
        "times 2 SECKILL.DECR s 1024 ORDER o# TOGETHER => [OK _ 1024 _]
         SECKILL.AMEND s o1 1 more ~> ERR 1024
         DEBUG RELOAD
         SECKILL.ALTER s STREAM out
         XLEN out ..> 2",
    );
    assert_eq!(
        pair.client().call("XRANGE out - +")[1][1].field("units").text(),
        names[1024..2048].join("\n")
    );
}
