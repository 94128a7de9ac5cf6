//! `MCONFIRM`, `MCANCEL`, `MREFUND` and `MEXTEND`.

use crate::support::{Pair, play, play_every_way};

#[test]
fn a_cart_is_settled_on_every_line_and_its_units_are_summed() {
    play_every_way(
        "SECKILL.CREATE s 9 STREAM out ; SECKILL.CREATE t 9 STREAM out
         SECKILL.MDECR 2 s t 1 2 ORDER o HOLD 600000 ; SECKILL.MDECR 2 s t 3 4 ORDER p HOLD 600000
         XTRIM out MAXLEN 0
         SECKILL.MEXTEND 2 s t o 900000 => [OK nil $deadline]
         SECKILL.MCONFIRM 2 s t o => [OK nil 3]
         SECKILL.MCONFIRM 2 t s o => [OK nil 0]
         SECKILL.MCANCEL 2 t s p => [OK nil 7]
         SECKILL.MCANCEL 2 t s p => [OK nil 0]
         SECKILL.MREFUND 2 s t o => [OK nil 3]
         SECKILL.MREFUND 2 s t o => [OK nil 0]
         SECKILL.STOCK s t => [[open 9] [open 9]]
         XRANGE out - + => [ \
             [_ {event extended sale s deadline $deadline}] [_ {event extended sale t deadline $deadline}] \
             [_ {event sold sale s at $paid}] [_ {event sold sale t at $paid}] \
             [_ {event cancelled sale t}] [_ {event cancelled sale s}] \
             [_ {event refunded sale s}] [_ {event refunded sale t}]]",
    );
}

/// A sale for each state that the order `o` can be in, named after it.
const LINES: &str = "
    SECKILL.CREATE held 9 ; SECKILL.CREATE sold 9 ; SECKILL.CREATE cancelled 9 ; SECKILL.CREATE expired 9
    SECKILL.CREATE refunded 9 ; SECKILL.CREATE queued 0 ; SECKILL.CREATE unknown 9
    SECKILL.MDECR 4 held sold cancelled refunded 2 2 2 2 ORDER o HOLD 600000 ; \
        SECKILL.DECR expired 2 ORDER o HOLD 1
    SECKILL.CONFIRM sold o ; SECKILL.CANCEL cancelled o ; SECKILL.REFUND refunded o ; \
        SECKILL.DECR queued 2 ORDER o QUEUE
    SECKILL.ORDER expired o ..> {state expired}
";
const STATES: [&str; 8] =
    ["held", "sold", "cancelled", "expired", "refunded", "queued", "unknown", "missing"];

#[test]
fn a_cart_does_what_the_single_command_would_on_every_line_or_on_none() {
    let mut pair = Pair::start();
    pair.play(LINES);
    let (mut client, mut singles) = (pair.client(), pair.client());
    singles.call("SELECT 1");
    for (command, rest) in
        [("CONFIRM", ""), ("CANCEL", ""), ("REFUND", ""), ("REFUND", "NORESTOCK"), ("EXTEND", "1")]
    {
        for (first, second) in STATES.iter().flat_map(|first| STATES.map(|second| (first, second))) {
            client.pipeline([
                "DEL a b".into(),
                format!("COPY {first} a"),
                format!("COPY {second} b"),
                "COPY a a DB 1".into(),
                "COPY b b DB 1".into(),
            ]);
            let alone =
                ["a", "b"].map(|key| (key, singles.call(format!("SECKILL.{command} {key} o {rest}"))));
            let cart = format!("SECKILL.M{command} 2 a b o {rest}");
            println!("The lines are {first} and {second}.");
            if let Some((key, reply)) = alone.iter().find(|(_, reply)| reply[0] != "OK") {
                pair.play(&format!("{cart} ~> [{} {key} {}]", reply[0], reply[1]));
            } else {
                let [a, b] = alone.map(|(_, reply)| reply[1].int());
                pair.play(&format!(
                    "{cart} => [OK nil {}]",
                    if command == "EXTEND" { a.min(b) } else { a + b }
                ));
                for key in ["a", "b"] {
                    let [in_cart, by_itself] = [&mut client, &mut singles].map(|client| {
                        let maps = client
                            .pipeline([format!("SECKILL.ORDER {key} o"), format!("SECKILL.INFO {key}")]);
                        [maps[0].field("state"), maps[1].field("available"), maps[1].field("lost")]
                            .map(Clone::clone)
                    });
                    assert_eq!(in_cart, by_itself, "{cart}");
                }
            }
            singles.call("FLUSHDB");
        }
    }
}

#[test]
fn mextend_gives_the_earliest_deadline_and_shortens_none() {
    play_every_way(
        "SECKILL.CREATE s 9 ; SECKILL.CREATE t 9
         SECKILL.DECR s ORDER o HOLD 900000 ; SECKILL.DECR t ORDER o HOLD 600000
         SECKILL.ORDER s o ; SECKILL.ORDER t o => [{deadline $long} {deadline $short}]
         SECKILL.MEXTEND 2 s t o 1 => [OK nil $short]
         SECKILL.MEXTEND 2 s t o 700000 => [OK nil $extended]
         replica: SECKILL.ORDER s o ; SECKILL.ORDER t o => [{deadline $long} {deadline $extended}]",
    );
}

#[test]
fn a_cart_that_its_own_cancel_overtook_is_refused() {
    play_every_way(
        "SECKILL.CREATE s 9 ; SECKILL.CREATE t 9
         SECKILL.MCANCEL 2 s t o => [OK nil 0]
         SECKILL.MDECR 2 t s 1 1 ORDER o ~> [CANCELLED t 0]
         SECKILL.DECR s ORDER o ~> [CANCELLED 9 0]",
    );
}

#[test]
fn one_overdue_line_keeps_the_whole_cart_from_being_sold() {
    play(
        "SECKILL.CREATE s 9 ; SECKILL.CREATE t 9 ; SECKILL.DECR s ORDER o HOLD 600000
         SECKILL.DECR t ORDER o HOLD 1 ; DEBUG SLEEP 0.005 ; SECKILL.MCONFIRM 2 s t o => [_ _ [EXPIRED t 0]]
         replica: SECKILL.ORDER s o ; SECKILL.ORDER t o => [{state held} {state expired}]",
    );
}

#[test]
fn a_cart_has_1_to_128_different_keys_and_a_mistake_comes_before_every_status() {
    let mut pair = Pair::start();
    let keys = |count: usize| (1..=count).map(|line| format!("s{line} ")).collect::<String>();
    pair.play("times 129 SECKILL.CREATE s# 9007199254740991 ; SET counter 9");
    for (command, rest) in [("MCONFIRM", "o"), ("MCANCEL", "o"), ("MREFUND", "o"), ("MEXTEND", "o 1")] {
        pair.play(&format!(
            "SECKILL.{command} 129 {} {rest} ~> ERR numkeys 128
             SECKILL.{command} 3 s1 missing s1 {rest} ~> ERR twice
             SECKILL.{command} 3 s1 s2 {rest} ~> ERR
             SECKILL.{command} 3 missing s1 counter {rest} ~> WRONGTYPE",
            keys(129)
        ));
    }
    let (cart, units) = (format!("128 {}", keys(128)), (1_i64 << 53) - 1);
    pair.play(&format!(
        "SECKILL.MDECR {cart} {} ORDER o HOLD 600000
         SECKILL.MEXTEND {cart} o 900000 => [OK nil _]
         SECKILL.MCONFIRM {cart} o => [OK nil {all}]
         SECKILL.MCANCEL {cart} o ~> [SOLD s1 0]
         SECKILL.MAMEND {cart} o {} a => [OK nil 128]
         SECKILL.MREFUND {cart} o => [OK nil {}]",
        format!("{units} ").repeat(128),
        "-1 ".repeat(128),
        128 * (units - 1),
        all = 128 * units,
    ));
}
