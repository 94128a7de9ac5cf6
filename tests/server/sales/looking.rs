//! `INFO`, `ORDER`, `BUYER` and `SCAN`.

use std::collections::HashSet;

use harness::{Client, Protocol, Reply, wait_until};

use crate::support::{Pair, play, play_every_way};

#[test]
fn looking_is_free_and_works_on_a_replica() {
    let questions = "
        SECKILL.INFO s ~> {type sale stock 9 available 4 held 2 sold 3 orders 2 buyers 1}
        SECKILL.ORDER s h ~> {order h state held buyer b quantity 2 created $at deadline $deadline}
        SECKILL.ORDER s unknown ~> nil
        SECKILL.BUYER s b ~> {held 2 sold 3 orders [{order h created $at} {order o deadline nil}]}
        SECKILL.BUYER s unknown ~> nil
        SECKILL.SCAN s 0 STATE held ~> ['0' [{order h buyer b created $at}]]
        SECKILL.SCAN s 0 STATE expired ~> ['0' []]
        SECKILL.INFO missing => nil
        SECKILL.ORDER missing o => nil
        SECKILL.BUYER missing b => nil
        SECKILL.SCAN missing 0 => ['0' []]
        SECKILL.INFO counter ~> WRONGTYPE GET";
    play_every_way(&format!(
        "SECKILL.CREATE s 9 ; SET counter 9
         SECKILL.DECR s 3 BUYER b ORDER o ; SECKILL.DECR s 2 BUYER b ORDER h HOLD 600000
         {questions}
         {}",
        questions.replace("SECKILL.", "replica: SECKILL.")
    ));
}

#[test]
fn maps_are_flat_in_resp2_and_have_every_field() {
    let mut pair = Pair::start();
    pair.play("SECKILL.CREATE s 9 ; SECKILL.DECR s BUYER b ORDER o ; SECKILL.LOCK l 600000");
    let order = "order state buyer quantity created deadline data ordered late position units";
    for protocol in [Protocol::Resp2, Protocol::Resp3] {
        let mut client = pair.primary.client_speaking(protocol);
        let sale = "type state stock available held sold orders buyers \
                    limit start end hold retain stream backlog now \
                    paused late lost shortfall version queue queued maxqueue commitment seed kind period renews";
        for (map, fields) in [
            (client.call("SECKILL.INFO s"), sale),
            (client.call("SECKILL.INFO l"), "type token fence ttl entries watchdog waiters mode holders"),
            (client.call("SECKILL.ORDER s o"), order),
            (client.call("SECKILL.BUYER s b"), "held sold orders queued"),
            (client.call("SECKILL.BUYER s b").field("orders")[0].clone(), order),
            (client.call("SECKILL.SCAN s 0")[1][0].clone(), order),
        ] {
            assert_eq!(matches!(map, Reply::Map(_)), protocol == Protocol::Resp3, "{map}");
            assert_eq!(map.items().iter().step_by(2).map(Reply::text).collect::<Vec<_>>().join(" "), fields);
        }
    }
}

#[test]
fn now_is_the_servers_clock() {
    let pair = Pair::start();
    let mut client = pair.client();
    let before_ms = client.now_ms();
    let now_ms = client.pipeline(["SECKILL.CREATE s 1", "SECKILL.INFO s"])[1].field("now").int();
    assert!((before_ms..=client.now_ms()).contains(&now_ms));
}

#[test]
fn a_buyer_shows_the_newest_hundred_orders() {
    let newest: String = (51..=150).rev().map(|order| format!("{{order o{order}}}")).collect();
    play(&format!(
        "SECKILL.CREATE s 999 ; times 150 SECKILL.DECR s BUYER b ORDER o#
         times 9 SECKILL.DECR s BUYER c ORDER c#
         SECKILL.REFUND s o1 ; SECKILL.REFUND s o99
         SECKILL.BUYER s b => {{sold 148 orders [{newest}]}}
         DEBUG RELOAD
         SECKILL.BUYER s b => {{sold 148 orders [{newest}]}}"
    ));
}

/// The ids that a whole scan gives, with `meanwhile` run after each page.
fn scan(client: &mut Client, options: &str, mut meanwhile: impl FnMut(&mut Client)) -> Vec<String> {
    let (mut cursor, mut ids) = ("0".to_owned(), Vec::new());
    loop {
        let page = client.call(format!("SECKILL.SCAN s {cursor} {options}"));
        ids.extend(page[1].items().iter().map(|order| order.field("order").text()));
        cursor = page[0].text();
        if cursor == "0" {
            return ids;
        }
        meanwhile(client);
    }
}

#[test]
fn scan_gives_every_order_in_bounded_pages() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.CREATE s 99999 ; times 20000 SECKILL.DECR s ORDER o# ; times 30 SECKILL.REFUND s o#0
         SECKILL.SCAN s 0 COUNT 2 => [_ [_ _]]
         SECKILL.SCAN s 99999999999 => ['0' []]",
    );
    let mut client = pair.client();
    assert!(client.call("SECKILL.SCAN s 0 COUNT 1000000")[0] != "0", "one page held every order");
    for (options, orders) in
        [("COUNT 777", 20000), ("COUNT 500 STATE refunded", 30), ("state HELD count 999", 0)]
    {
        let ids = scan(&mut client, options, |_| {});
        assert_eq!((ids.len(), ids.iter().collect::<HashSet<_>>().len()), (orders, orders), "{options}");
    }
}

#[test]
fn scan_misses_no_lasting_order_while_others_come_and_go() {
    let mut pair = Pair::start();
    pair.play("SECKILL.CREATE s 99999 RETAIN 1");
    let mut client = pair.client();
    client.pipeline((0..2000).map(|order| format!("SECKILL.DECR s ORDER o{order} HOLD 600000")));
    let mut page = 0;
    let ids = scan(&mut client, "COUNT 200", |client| {
        // Only the orders whose number ends in 9 stay held to the end.
        let leaving = (0..2000).filter(|order| page < 9 && order % 10 == page);
        let lines = leaving.map(|order| format!("SECKILL.CONFIRM s o{order}"));
        client.pipeline(lines.chain([format!("SECKILL.DECR s ORDER new{page}")]));
        if page % 4 == 0 {
            wait_until("it forgets", || client.call(format!("SECKILL.ORDER s new{page}")).is_nil());
        }
        page += 1;
    });
    assert!((9..2000).step_by(10).all(|order| ids.contains(&format!("o{order}"))));
}
