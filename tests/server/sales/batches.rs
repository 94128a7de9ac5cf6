//! `BATCH`.

use harness::{Client, Reply};

use crate::support::random_shop::RandomShop;
use crate::support::{Pair, play, play_every_way};

#[test]
fn each_purchase_stands_alone_and_sees_those_before_it() {
    play_every_way(
        "SECKILL.CREATE s 5 LIMIT 3 STREAM out ; SECKILL.CANCEL s gone
         SECKILL.BATCH s PURCHASES 8  2 ann o1 ''  2 ann o1 ''  1 ann o1 ''  2 ann o2 ''  1 bob gone '' \
             2 bob '' ''  2 cy o3 ''  1 cy o3 price => [ \
             [OK 3 2] [OK 3 0] [CONFLICT 3 0] [LIMIT 3 0] [CANCELLED 3 0] [OK 1 2] [SOLDOUT 1 0] [OK 0 1]]
         SECKILL.INFO s => {available 0 sold 5 orders 3 buyers 3}
         XRANGE out - + => [ \
             [_ [event sold sale s order o1 buyer ann quantity '2' at $at]] \
             [_ [event sold sale s buyer bob quantity '2' at $at]] \
             [_ [event sold sale s order o3 buyer cy quantity '1' at $at data price]]]",
    );
}

#[test]
fn a_batch_takes_from_a_counter_and_never_makes_a_key() {
    play_every_way(
        "SECKILL.BATCH stock PURCHASES 2  1 '' '' ''  1 b o d ~> [[NOTFOUND 0 0] [NOTFOUND 0 0]]
         SET stock 5 PX 600000
         SECKILL.BATCH stock PURCHASES 3  3 '' '' ''  3 '' '' ''  2 '' '' '' \
             => [[OK 2 3] [SOLDOUT 2 0] [OK 0 2]]
         replica: GET stock ; PTTL stock => ['0' 1..600000]
         SECKILL.BATCH stock PURCHASES 1  1 '' '' '' ~> [[SOLDOUT 0 0]]",
    );
}

#[test]
fn hold_and_queue_apply_to_every_purchase() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.CREATE s 4 HOLD 900000 MAXQUEUE 1
         SECKILL.BATCH s PURCHASES 1  1 '' usual '' => [[OK 3 1]]
         SECKILL.BATCH s HOLD 0 PURCHASES 1  1 '' '' '' => [[OK 2 1]]
         SECKILL.BATCH s queue hold 600000 purchases 5  1 '' a ''  1 '' b ''  1 '' c ''  1 '' c ''  1 '' d \
             '' \
             => [[OK 1 1] [OK 0 1] [QUEUED 0 0] [QUEUED 0 0] [FULL 0 0]]
         SECKILL.ORDER s a => {state held created $created deadline $deadline}
         SECKILL.ORDER s b => {state held created $created deadline $deadline}
         SECKILL.INFO s => {held 3 sold 1 queue 1}
         SECKILL.CREATE t 2 ; SECKILL.BATCH t HOLD 10 PURCHASES 2  1 '' a ''  1 '' b ''
         replica: SECKILL.INFO t ..> {available 2 held 0 orders 2}",
    );
    assert_eq!(pair.number("deadline") - pair.number("created"), 600_000);
}

#[test]
fn an_error_names_its_purchase_and_nothing_changes() {
    play_every_way(
        "SECKILL.CREATE s 9 STREAM out ; SECKILL.CREATE limited 9 LIMIT 1 ; \
             SECKILL.CREATE holding 9 HOLD 600000
         SET counter 9 ; SET text nine
         SECKILL.BATCH s PURCHASES 2  0 b o ''  1 b p '' ~> ERR purchase 1: quantity
         SECKILL.BATCH s PURCHASES 3  1 b o ''  x b p ''  x b q '' ~> ERR purchase 2: quantity
         SECKILL.BATCH s PURCHASES 2  1 b o ''  '' b p '' ~> ERR purchase 2: quantity
         SECKILL.BATCH s PURCHASES 2  1 b o ''  1 <257> p '' ~> ERR purchase 2: buyer 256
         SECKILL.BATCH s PURCHASES 2  1 b o ''  1 b <257> '' ~> ERR purchase 2: order 256
         SECKILL.BATCH s PURCHASES 2  1 b o ''  1 b p <1025> ~> ERR purchase 2: data
         SECKILL.BATCH s HOLD 5000 PURCHASES 2  1 b o ''  1 b '' '' ~> ERR purchase 2: ORDER
         SECKILL.BATCH s QUEUE PURCHASES 2  1 b o ''  1 b '' '' ~> ERR purchase 2: ORDER
         SECKILL.BATCH s QUEUE PURCHASES 2  1 b o ''  65537 b p '' ~> ERR purchase 2: quantity
         SECKILL.BATCH limited PURCHASES 3  1 a o ''  1 b p ''  1 '' q '' ~> ERR purchase 3: BUYER
         SECKILL.BATCH holding PURCHASES 2  1 a o ''  1 b '' '' ~> ERR purchase 2: ORDER
         SECKILL.BATCH counter PURCHASES 2  1 '' '' ''  1 b '' '' ~> ERR purchase 2: BUYER sale
         SECKILL.BATCH counter PURCHASES 2  1 '' '' ''  1 '' '' d ~> ERR purchase 2: DATA sale
         SECKILL.BATCH text PURCHASES 1  1 '' '' '' ~> ERR integer
         info seckill_purchases_ok => 0",
    );
}

#[test]
fn with_each_an_error_is_its_purchases_reply_and_the_others_go_ahead() {
    play(
        "SECKILL.CREATE s 9 LIMIT 2 STREAM out ; SET counter 9 ; SET text nine
         SECKILL.BATCH s EACH PURCHASES 5  0 a o ''  1 a o ''  1 '' p ''  1 b <257> ''  2 b q '' \
             => [ERR quantity [OK 8 1] ERR BUYER ERR order 256 [OK 6 2]]
         XRANGE out - + => [[_ {order o}] [_ {order q}]]
         SECKILL.BATCH counter EACH PURCHASES 2  1 b '' ''  1 '' '' '' => [ERR BUYER [OK 8 1]]
         SECKILL.BATCH s EACH PURCHASES 1  x a r '' ~> [ERR quantity]
         MULTI ; SECKILL.BATCH s EACH PURCHASES 2  x c r ''  1 c r '' ; EXEC => [_ _ [[ERR quantity [OK 5 1]]]]
         lua SECKILL.BATCH s EACH PURCHASES 1  1 d t '' ~> ERR EACH script
         SECKILL.BATCH text EACH PURCHASES 1  1 '' '' '' ~> ERR integer",
    );
    let pair = Pair::start();
    let mut client = pair.client();
    client.call("SECKILL.CREATE s 9");
    client.call("CONFIG SET seckill.wait-replicas 2");
    for each in ["", "EACH"] {
        let refusal = client.call(format!("SECKILL.BATCH s {each} PURCHASES 1 1 a p d"));
        assert!(
            refusal.error().starts_with("NOREPLICAS") && !refusal.error().contains("purchase 1"),
            "{refusal}"
        );
    }
}

#[test]
fn a_batch_has_1_to_1024_purchases_of_four_arguments_each() {
    let purchases = |count: usize| (1..=count).map(|n| format!("1 b{n} o{n} d{n} ")).collect::<String>();
    let replies: String = (1..=1024).map(|n| format!("[OK {} 1]", 1024 - n)).collect();
    play(&format!(
        "SECKILL.CREATE s 1024 STREAM out
         SECKILL.BATCH s PURCHASES 0 ~> ERR
         SECKILL.BATCH s PURCHASES 2 1 b o d ~> ERR
         SECKILL.BATCH s PURCHASES 1 1 b o d 1 b p d ~> ERR
         SECKILL.BATCH s PURCHASES 1 1 b o d HOLD ~> ERR
         SECKILL.BATCH s HOLD 0 QUEUE 1 1 b o d ~> ERR
         SECKILL.BATCH s LOCK l t PURCHASES 1 1 b o d ~> ERR LOCK
         SECKILL.BATCH s PURCHASES 1025 {} ~> ERR 1024
         SECKILL.BATCH s PURCHASES 1024 {} => [{replies}]
         replica: XLEN out ; SECKILL.ORDER s o1024 => [1024 {{buyer b1024 data d1024}}]
         info seckill_purchases_ok => 1024",
        purchases(1025),
        purchases(1024)
    ));
}

#[test]
fn a_batch_of_refusals_is_free() {
    play_every_way(
        "SECKILL.CREATE s 2 LIMIT 3 STREAM out ; SECKILL.DECR s BUYER b ORDER o
         SECKILL.BATCH s PURCHASES 3  2 c p d  3 b q d  1 c o d ~> [[SOLDOUT 1 0] [LIMIT 1 0] [CONFLICT 1 0]]
         SECKILL.ALTER s PAUSE
         SECKILL.BATCH s QUEUE PURCHASES 1  1 c p d ~> [[PAUSED 1 0]]",
    );
}

#[test]
fn a_batch_expires_the_overdue_holds_that_are_in_its_way() {
    play(
        "SECKILL.CREATE s 9999 LIMIT 1
         times 2000 SECKILL.DECR s BUYER b# ORDER o# HOLD 1 ; DEBUG SLEEP 0.005 ; \
             SECKILL.BATCH s PURCHASES 3  1 b2000 new ''  1 b1999 o1999 ''  1 b1998 newer '' \
             => [_ _ [[OK _ 1] [EXPIRED _ 0] [OK _ 1]]]",
    );
}

/// A random batch for the sale `s`, and the `DECR`s that it stands for.
fn batch_and_decrs(shop: &mut RandomShop) -> (String, Vec<String>) {
    let options = format!("{} {}", shop.pick(&["", "HOLD 0", "HOLD 900000"]), shop.pick(&["", "QUEUE"]));
    let count = shop.random.usize(1..6);
    let (mut batch, mut decrs) = (format!("SECKILL.BATCH s {options} PURCHASES {count}"), Vec::new());
    for _ in 0..count {
        let quantity = shop.random.u8(1..4);
        let mut decr = format!("SECKILL.DECR s {quantity} {options}");
        batch += &format!(" {quantity}");
        for (keyword, value, one_in) in
            [("BUYER", shop.buyer(), 25), ("ORDER", shop.order(), 15), ("DATA", "d".into(), 2)]
        {
            if shop.random.u8(..one_in) == 0 {
                batch += " ''";
            } else {
                batch += &format!(" {value}");
                decr += &format!(" {keyword} {value}");
            }
        }
        decrs.push(decr);
    }
    (batch, decrs)
}

/// What some commands answered and left behind.
struct Outcome {
    replies: Vec<Reply>,
    /// The totals, the orders and the new events, without their times.
    books: String,
    digest: Reply,
    times_ms: [i64; 2],
}

impl Outcome {
    const QUESTIONS: [&str; 5] = [
        "SECKILL.INFO s",
        "DEBUG DIGEST-VALUE s",
        "SECKILL.SCAN s 0 COUNT 1000",
        "XRANGE out - +",
        "XTRIM out MAXLEN 0",
    ];

    /// `answers` are to a `SELECT`, an `INFO`, the commands, and `QUESTIONS`.
    fn of(answers: &[Reply]) -> Self {
        let [_, before, replies @ .., after, digest, orders, events, _] = answers else {
            panic!("{answers:?}")
        };
        let times = regex_lite::Regex::new(r"\d{13}(-\d+)?").unwrap();
        Self {
            replies: replies.to_vec(),
            books: times.replace_all(&format!("{after} {orders} {events}"), "time").into_owned(),
            digest: digest.clone(),
            times_ms: [before, after].map(|info| info.field("now").int()),
        }
    }
}

/// Runs `batch` on the sale in database 0, and `decrs` on a copy of it, in one transaction.
fn run_both(client: &mut Client, batch: &str, decrs: &[String]) -> [Outcome; 2] {
    let mut lines = vec!["MULTI", "COPY s s DB 1 REPLACE", "XTRIM out MAXLEN 0"];
    lines.extend(["SELECT 1", "SECKILL.ALTER s STREAM out", "SELECT 1", "SECKILL.INFO s"]);
    lines.extend(decrs.iter().map(String::as_str).chain(Outcome::QUESTIONS));
    lines.extend(["SELECT 0", "SECKILL.INFO s", batch].into_iter().chain(Outcome::QUESTIONS).chain(["EXEC"]));
    let words = |line: &&str| line.split_whitespace().map(|word| word.trim_matches('\'').into()).collect();
    client.send_all(&lines.iter().map(words).collect::<Vec<_>>());
    let answers = lines.iter().map(|_| client.read()).collect::<Vec<_>>().pop().unwrap();
    let (of_decrs, of_batch) = answers.items()[4..].split_at(2 + decrs.len() + Outcome::QUESTIONS.len());
    [of_batch, of_decrs].map(Outcome::of)
}

#[test]
fn a_batch_equals_its_decrs() {
    let pair = Pair::start();
    let mut client = pair.client();
    let mut seen = String::new();
    for seed in 0..24 {
        let mut shop = RandomShop::new(seed);
        let settings = ["LIMIT 5", "LIMIT 7 HOLD 600000", "MAXQUEUE 1", "LIMIT 9 START 4102444800000 DRAW"];
        let create = format!("SECKILL.CREATE s 4 STREAM out {}", settings[seed as usize % 4]);
        client.pipeline(["FLUSHALL", &create, "COPY out out DB 1"]);
        for _ in 0..14 {
            client.call(shop.change("s"));
            let (batch, decrs) = batch_and_decrs(&mut shop);
            let digest = client.call("DEBUG DIGEST-VALUE s");
            let [of_batch, of_decrs] = run_both(&mut client, &batch, &decrs);
            seen += &of_batch.replies[0].to_string();
            if let Some(index) = of_decrs.replies.iter().position(Reply::is_error) {
                let number = format!("ERR purchase {}: ", index + 1);
                assert!(of_batch.replies[0].error().starts_with(&number), "{batch}: {:?}", of_batch.replies);
                assert_eq!(of_batch.digest, digest, "{batch}");
                continue;
            }
            assert_eq!(of_batch.replies[0].items(), of_decrs.replies, "{batch}");
            assert_eq!(of_batch.books, of_decrs.books, "{batch}");
            // A digest covers the orders' times, so it can match only while the clock stands still.
            if of_decrs.times_ms[0] == of_batch.times_ms[1] {
                assert_eq!(of_batch.digest, of_decrs.digest, "{batch}");
            }
        }
    }
    for status in ["OK", "CONFLICT", "LIMIT", "SOLDOUT", "QUEUED", "FULL", "PAUSED", "CANCELLED", "ERR"] {
        assert!(seen.contains(status), "no purchase was {status}");
    }
}
