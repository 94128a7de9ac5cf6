//! `MDECR`.

use crate::support::{Pair, play, play_every_way};

#[test]
fn a_cart_takes_from_every_key_or_from_none() {
    play_every_way(
        "SECKILL.CREATE s 5
         SET counter 3 PX 600000
         SECKILL.MDECR 2 s counter 2 4 ~> [SOLDOUT counter 0]
         SECKILL.MDECR 2 s counter 6 4 ~> [SOLDOUT s 0]
         SECKILL.MDECR 3 s counter missing 6 1 1 ~> [NOTFOUND missing 0]
         SECKILL.MDECR 2 s counter 2 3 => [OK nil 5]
         SECKILL.INFO s => {available 3 sold 2}
         GET counter => '0'
         PTTL counter => 1..600000",
    );
}

#[test]
fn the_earliest_status_wins_and_then_the_first_key() {
    let keys = ["missing", "cancelled", "conflict", "notstarted", "paused", "limit", "soldout"];
    let mut transcript = String::from(
        "SECKILL.CREATE cancelled 9 ; SECKILL.CANCEL cancelled o
         SECKILL.CREATE conflict 9 ; SECKILL.DECR conflict ORDER o
         SECKILL.CREATE notstarted 9 START 4102444800000 ; SECKILL.CREATE paused 9 PAUSE
         SECKILL.CREATE limit 9 LIMIT 1 ; SECKILL.CREATE soldout 1 ; SECKILL.CREATE open 9
         // NOTSTARTED, ENDED and PAUSED are one row of the table, so the first key wins among them.
         SECKILL.MDECR 2 paused notstarted 1 1 ~> [PAUSED paused 0]\n",
    );
    for (rank, winner) in keys.iter().enumerate() {
        let status = winner.replace("missing", "notfound").to_uppercase();
        for loser in keys[rank + 1..].iter().filter(|loser| (*winner, **loser) != ("notstarted", "paused")) {
            transcript += &format!(
                "SECKILL.MDECR 3 open {loser} {winner} 2 2 2 BUYER b ORDER o ~> [{status} {winner} 0]\n"
            );
        }
    }
    play_every_way(&transcript);
}

#[test]
fn a_cart_is_a_repeat_only_if_every_key_has_the_order() {
    play_every_way(
        "SECKILL.CREATE s 2 ; SECKILL.CREATE t 2 ; SECKILL.CREATE u 2
         SECKILL.MDECR 2 s t 1 2 BUYER b ORDER o => [OK nil 3]
         SECKILL.MDECR 2 t s 2 1 BUYER b ORDER o => [OK nil 0]
         SECKILL.MDECR 2 s t 1 1 BUYER b ORDER o ~> [CONFLICT t 0]
         SECKILL.MDECR 2 s u 1 1 BUYER b ORDER o ~> [CONFLICT _ 0]
         SECKILL.MDECR 2 u s 9 1 BUYER b ORDER o ~> [CONFLICT _ 0]
         SECKILL.REFUND t o
         SECKILL.MDECR 2 s t 1 2 BUYER b ORDER o ~> [REFUNDED t 0]",
    );
}

#[test]
fn if_any_line_is_a_hold_all_are_with_the_earliest_deadline() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.CREATE now 9 STREAM out ; SECKILL.CREATE long 9 HOLD 900000 STREAM out
         SECKILL.CREATE short 9 HOLD 600000
         SECKILL.MDECR 2 now long 1 1 ~> ERR ORDER
         SECKILL.MDECR 3 now long short 1 2 3 ORDER o => [OK nil 6]
         SECKILL.ORDER now o => {state held quantity 1 created $created deadline $deadline}
         SECKILL.ORDER long o => {state held quantity 2 deadline $deadline}
         SECKILL.ORDER short o => {state held quantity 3 deadline $deadline}
         XRANGE out - + => [[_ {event held sale now}] [_ {event held sale long}]]
         SECKILL.EXTEND now o 900000 ; SECKILL.EXTEND long o 900000 ; SECKILL.EXTEND short o 900000
         SECKILL.CONFIRM now o ; SECKILL.CONFIRM long o ; SECKILL.CONFIRM short o => [[OK 1] [OK 2] [OK 3]]
         SECKILL.MDECR 2 long short 1 1 ORDER sold HOLD 0 => [OK nil 2]
         SECKILL.ORDER short sold => {state sold}
         SECKILL.MDECR 2 now long 1 1 ORDER brief HOLD 10 => [OK nil 2]
         SECKILL.ORDER now brief ; SECKILL.ORDER long brief ..> [{state expired} {state expired}]",
    );
    assert_eq!(pair.number("deadline") - pair.number("created"), 600_000);
}

#[test]
fn a_mistake_in_any_line_comes_before_every_status() {
    play_every_way(
        "SECKILL.CREATE s 9 ; SECKILL.CREATE limited 9 LIMIT 1 ; SET counter 9 ; SET text nine ; RPUSH list 9
         SECKILL.MDECR 2 s s 1 1 ~> ERR twice
         SECKILL.MDECR 3 missing s missing 1 1 1 ~> ERR twice
         SECKILL.MDECR 3 s missing limited 1 1 1 ~> ERR BUYER
         SECKILL.MDECR 3 s missing counter 1 1 1 ORDER o ~> ERR ORDER sale
         SECKILL.MDECR 3 s missing text 1 1 1 ~> ERR integer
         SECKILL.MDECR 3 s missing list 1 1 1 ~> WRONGTYPE
         SECKILL.MDECR 2 s counter 1 ~> ERR
         SECKILL.MDECR 3 s counter 1 1 ~> ERR
         SECKILL.MDECR 1 s 1 1 ~> ERR
         SECKILL.MDECR 1 s 1 LOCK l a ~> ERR LOCK",
    );
}

#[test]
fn a_cart_has_at_most_128_keys() {
    let cart = |lines: usize, quantity: &str| {
        let keys: String = (1..=lines).map(|line| format!("s{line} ")).collect();
        format!("SECKILL.MDECR {lines} {keys} {}", format!("{quantity} ").repeat(lines))
    };
    play(&format!(
        "times 129 SECKILL.CREATE s# 9007199254740991\n{} ~> ERR numkeys 128\n{} => [OK nil {}]",
        cart(129, "1"),
        cart(128, "9007199254740991"),
        128 * ((1_i64 << 53) - 1)
    ));
}
