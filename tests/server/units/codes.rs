//! Codes are secret until they are paid for, and are sold once.

use crate::support::{Pair, play, play_every_way};

#[test]
fn a_code_shows_nowhere_until_its_order_is_sold() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.CREATE s 0 CODES HOLD 600000 STREAM out ; SECKILL.ADDUNITS s file UNITS 4 secret1 secret2 secret3 secret4
         SECKILL.DECR s BUYER ann ORDER held => [OK 3 1 []]
         SECKILL.AMEND s held 1 more ; SECKILL.EXTEND s held 900000
         SECKILL.DECR s BUYER ann ORDER cancelled ; SECKILL.CANCEL s cancelled
         SECKILL.DECR s BUYER ann ORDER refunded ; SECKILL.REFUND s refunded NORESTOCK
         SECKILL.DECR s BUYER ann ORDER expired HOLD 1
         SECKILL.ORDER s expired ..> {state expired units []}
         SECKILL.UNITS s 0 => ['0' [[nil held held] [nil held held] [nil lost nil] [nil free nil]]]",
    );
    let repeats =
        ["held", "cancelled", "refunded", "expired"].map(|id| format!("SECKILL.DECR s BUYER ann ORDER {id}"));
    let reads = ["SECKILL.SCAN s 0", "SECKILL.BUYER s ann", "XRANGE out - +"].map(String::from);
    for reply in pair.client().pipeline(repeats.into_iter().chain(reads)) {
        assert!(!reply.is_error() && !reply.to_string().contains("secret"), "{reply}");
    }
    pair.play(
        r"SECKILL.CONFIRM s held ; SECKILL.ORDER s held => [[OK 2] {units [secret1 secret2]}]
          XREVRANGE out + - COUNT 1 => [[_ {event sold units secret1\x0asecret2}]]
          SECKILL.DECR s BUYER ann ORDER held => [OK 1 0 [secret1 secret2]]
          SECKILL.DECR s BUYER bob ORDER held ~> [CONFLICT 1 0 []]",
    );
}

#[test]
fn a_code_that_was_sold_is_never_sold_again() {
    play_every_way(
        "SECKILL.CREATE s 0 CODES STREAM out ; SECKILL.ADDUNITS s file UNITS 4 a b c d
         SECKILL.DECR s 3 ORDER o => [OK 1 3 [a b c]]
         SECKILL.AMEND s o -1 less => [OK 2 1]
         XREVRANGE out + - COUNT 1 => [[_ {event amended norestock '1'}]]
         SECKILL.REFUND s o ; SECKILL.REFUND s o NORESTOCK => [[OK 2] [OK 0]]
         SECKILL.INFO s ; SECKILL.ORDER s o => [{kind codes available 1 lost 3} {units [a b]}]
         SECKILL.DECR s ORDER o BUYER bob => [REFUNDED 1 0 []]
         SECKILL.DECR s ORDER p => [OK 0 1 [d]]
         SECKILL.UNITS s 2 => ['0' [[c lost nil] [d sold p]]]",
    );
}

#[test]
fn a_late_payment_gets_any_free_code() {
    play(
        "SECKILL.CREATE s 0 CODES LATE 600000 ; SECKILL.ADDUNITS s file UNITS 2 a b
         SECKILL.DECR s ORDER late HOLD 1
         SECKILL.INFO s ..> {held 0}
         SECKILL.DECR s ORDER next => [OK 1 1 [a]]
         SECKILL.CONFIRM s late ; SECKILL.ORDER s late => [[OK 1] {units [b]}]",
    );
}

#[test]
fn an_imported_refund_spends_its_codes() {
    play(
        "SECKILL.CREATE s 0 CODES ; SECKILL.ADDUNITS s file UNITS 3 a b c
         times 2 SECKILL.IMPORT s o refunded 1 PICK 1 a => [OK 2 0]
         SECKILL.IMPORT s p sold 1 PICK 1 a ~> [TAKEN 2 0]
         SECKILL.IMPORT s p cancelled 1 PICK 1 b ; SECKILL.ORDER s p => [[OK 2 0] {units []}]
         SECKILL.IMPORT s q sold 1 PICK 1 c ; SECKILL.IMPORT s q refunded 1 => [[OK 1 0] [OK 1 0]]
         SECKILL.UNITS s 0 => ['0' [[a lost nil] [nil free nil] [c lost nil]]]",
    );
}

#[test]
fn an_imported_refund_spends_its_codes_also_after_a_row_without_them() {
    play(
        "SECKILL.CREATE s 0 CODES ; SECKILL.ADDUNITS s file UNITS 3 a b c
         SECKILL.IMPORT s o refunded 1 BUYER ann DATA note => [OK 3 0]
         SECKILL.IMPORT s o refunded 1 BUYER bob PICK 1 a => [CONFLICT 3 0]
         times 2 SECKILL.IMPORT s o refunded 1 BUYER ann PICK 1 a => [OK 2 0]
         SECKILL.ORDER s o => {state refunded buyer ann data note}
         SECKILL.DECR s ORDER next => [OK 1 1 [b]]",
    );
}
