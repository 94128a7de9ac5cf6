//! Joining the queue, places in it, and leaving it.

use crate::support::{Pair, play, play_every_way};

#[test]
fn a_purchase_that_would_be_sold_out_waits_and_its_repeat_tells_when_it_is_served() {
    play_every_way(
        "SECKILL.CREATE s 1 STREAM out
         SECKILL.INFO s => {queue 0 queued 0 maxqueue nil commitment nil seed nil}
         SECKILL.DECR s BUYER a ORDER first QUEUE => [OK 0 1]
         SECKILL.DECR s 2 BUYER b ORDER o QUEUE => [QUEUED 0 0]
         DEBUG DIGEST => $digest
         SECKILL.DECR s 2 BUYER b ORDER o QUEUE => [QUEUED 0 0]
         SECKILL.DECR s 2 BUYER b ORDER o => [QUEUED 0 0]
         DEBUG DIGEST => $digest
         SECKILL.DECR s 1 BUYER b ORDER o QUEUE ~> [CONFLICT 0 0]
         SECKILL.DECR s 2 BUYER c ORDER o QUEUE ~> [CONFLICT 0 0]
         replica: SECKILL.INFO s => {stock 1 available 0 held 0 sold 1 orders 2 queue 1 queued 2}
         SECKILL.ORDER s o => {state queued buyer b quantity 2 created $at deadline nil position 1}
         SECKILL.ORDER s first => {position nil}
         SECKILL.BUYER s b => {held 0 sold 0 queued 2 orders [{position 1}]}
         SECKILL.SCAN s 0 STATE queued => ['0' [{order o position 1}]]
         SECKILL.RESTOCK s 3 r => [OK 1 3]
         SECKILL.DECR s 2 BUYER b ORDER o QUEUE => [OK 1 0]
         SECKILL.ORDER s o => {state sold created $at position nil}
         SECKILL.BUYER s b => {sold 2 queued 0}
         XRANGE out - + => [_ [_ [event queued sale s order o buyer b quantity '2' at $at]] \
             [_ [event sold sale s order o buyer b quantity '2' at _ from queued]]]",
    );
}

#[test]
fn only_sold_out_becomes_queued() {
    play_every_way(
        "SECKILL.DECR s BUYER b ORDER o QUEUE ~> [NOTFOUND 0 0]
         SECKILL.CREATE s 0 LIMIT 1 START 4102444800000 PAUSE ; SECKILL.CANCEL s gone ; \
             SECKILL.LOCK l 600000 TOKEN a
         SECKILL.DECR s 2 BUYER b ORDER gone QUEUE ~> [CANCELLED 0 0]
         SECKILL.DECR s 2 BUYER b ORDER o QUEUE LOCK l x ~> [NOTOWNER 0 0]
         SECKILL.DECR s 2 BUYER b ORDER o QUEUE ~> [NOTSTARTED 0 0]
         SECKILL.ALTER s START 0 END 1000000000000
         SECKILL.DECR s 2 BUYER b ORDER o QUEUE ~> [ENDED 0 0]
         SECKILL.ALTER s END 0
         SECKILL.DECR s 2 BUYER b ORDER o QUEUE ~> [PAUSED 0 0]
         SECKILL.ALTER s RESUME
         SECKILL.DECR s 2 BUYER b ORDER o QUEUE ~> [LIMIT 0 0]
         SECKILL.DECR s BUYER b ORDER o ~> [SOLDOUT 0 0]
         SECKILL.DECR s BUYER b ORDER o QUEUE LOCK l a => [QUEUED 0 0]
         SECKILL.ALTER s PAUSE
         SECKILL.DECR s BUYER b ORDER o QUEUE LOCK l x => [QUEUED 0 0]",
    );
}

#[test]
fn queue_needs_an_order_of_at_most_65536_units_and_no_cart() {
    play_every_way(
        "SECKILL.CREATE s 0 ; SECKILL.CREATE t 9 ; SET counter 0
         SECKILL.DECR s QUEUE ~> ERR ORDER
         SECKILL.DECR counter ORDER o QUEUE ~> ERR sale
         SECKILL.DECR s 65537 ORDER o QUEUE ~> ERR 65536
         SECKILL.DECR t QUEUE ~> ERR ORDER
         SECKILL.MDECR 2 s t 1 1 ORDER o QUEUE ~> ERR QUEUE
         SECKILL.DECR s 65536 ORDER o QUEUE => [QUEUED 0 0]
         SECKILL.MDECR 1 s 65536 ORDER o ~> [CONFLICT s 0]
         SECKILL.DECR t ORDER o
         SECKILL.MDECR 2 t s 1 65536 ORDER o ~> [CONFLICT s 0]
         SECKILL.RESTOCK s 65536 r => [OK 0 65536]",
    );
}

#[test]
fn maxqueue_counts_the_orders_that_wait_now() {
    play_every_way(
        "SECKILL.CREATE s 0 MAXQUEUE 2 ; times 2 SECKILL.DECR s 5 ORDER o# QUEUE
         SECKILL.INFO s => {queue 2 queued 10 maxqueue 2}
         SECKILL.DECR s BUYER b ORDER o3 QUEUE ~> [FULL 0 0]
         SECKILL.DECR s ORDER o3 ~> [SOLDOUT 0 0]
         SECKILL.DECR s 5 ORDER o2 QUEUE => [QUEUED 0 0]
         SECKILL.CANCEL s o1
         SECKILL.DECR s 5 ORDER o3 QUEUE => [QUEUED 0 0]
         SECKILL.ALTER s MAXQUEUE 1 ; SECKILL.RESTOCK s 1 r
         SECKILL.DECR s 2 ORDER o4 QUEUE ~> [FULL 1 0]
         SECKILL.DECR s 1 ORDER o4 QUEUE => [OK 0 1]
         SECKILL.ALTER s MAXQUEUE 0
         SECKILL.DECR s ORDER o5 QUEUE => [QUEUED 0 0]
         SECKILL.INFO s => {queue 3 maxqueue nil}",
    );
}

#[test]
fn queued_units_count_against_the_limit() {
    play_every_way(
        "SECKILL.CREATE s 2 LIMIT 4 ; SECKILL.DECR s BUYER b ORDER held HOLD 600000
         SECKILL.DECR s 3 BUYER b ORDER o QUEUE => [QUEUED 1 0]
         SECKILL.DECR s BUYER b ORDER p QUEUE ~> [LIMIT 1 0]
         SECKILL.MDECR 1 s 1 BUYER b ~> [LIMIT s 0]
         SECKILL.AMEND s held 1 a ~> [LIMIT 1 0]
         SECKILL.CANCEL s o
         SECKILL.DECR s BUYER b => [OK 0 1]",
    );
}

#[test]
fn cancel_and_refund_leave_the_queue_and_those_behind_move_up() {
    play_every_way(
        "SECKILL.CREATE s 0 STREAM out ; times 4 SECKILL.DECR s 2 BUYER b ORDER o# QUEUE ; XTRIM out MAXLEN 0
         SECKILL.CONFIRM s o1 ~> [QUEUED 0]
         SECKILL.EXTEND s o1 600000 ~> [QUEUED nil]
         SECKILL.CANCEL s o3 => [OK 0]
         SECKILL.REFUND s o1 => [OK 0]
         SECKILL.CANCEL s o3 => [OK 0]
         replica: SECKILL.SCAN s 0 => ['0' [{state refunded quantity 2 position nil} {position 1} \
             {state cancelled position nil} {position 2}]]
         SECKILL.INFO s => {stock 0 available 0 queue 2 queued 4}
         SECKILL.BUYER s b => {queued 4}
         SECKILL.DECR s 2 BUYER b ORDER o3 QUEUE ~> [CANCELLED 0 0]
         XRANGE out - + => [[_ [event cancelled sale s order o3 buyer b quantity '2' at _ from queued]] \
             [_ {event refunded order o1 from queued}]]",
    );
}

#[test]
fn positions_stay_true_while_a_long_queue_changes_anywhere() {
    let mut pair = Pair::start();
    pair.play("SECKILL.CREATE s 0 RETAIN 1");
    let (mut client, mut random) = (pair.client(), fastrand::Rng::with_seed(1));
    let mut queue: Vec<(u32, u8)> = Vec::new();
    for round in 0..6 {
        let joining = (0..600).map(|n| (round * 1000 + n, random.u8(1..4))).collect::<Vec<_>>();
        client.pipeline(
            joining.iter().map(|(order, units)| format!("SECKILL.DECR s {units} ORDER {order} QUEUE")),
        );
        queue.extend(joining);
        client.pipeline(
            (0..200).map(|_| format!("SECKILL.CANCEL s {}", queue.remove(random.usize(..queue.len())).0)),
        );
        // With nothing held, each unit goes at once to the first order of one.
        for unit in 0..20 {
            client.call(format!("SECKILL.RESTOCK s 1 r{round}-{unit}"));
            queue.remove(queue.iter().position(|(_, units)| *units == 1).unwrap());
        }
        if round % 2 == 1 {
            client.call("DEBUG RELOAD");
        }
        let orders = client.pipeline(queue.iter().map(|(order, _)| format!("SECKILL.ORDER s {order}")));
        assert!(orders.iter().map(|order| order.field("position").int()).eq(1..=queue.len() as i64));
    }
}

#[test]
fn retain_never_forgets_a_queued_order() {
    play(
        "SECKILL.CREATE s 0 RETAIN 1 ; times 3 SECKILL.DECR s BUYER b ORDER o# QUEUE ; SECKILL.CANCEL s o2
         SECKILL.INFO s ..> {orders 2}
         replica: SECKILL.BUYER s b => {queued 2 orders [{order o3 position 2} {order o1 position 1}]}
         SECKILL.RESTOCK s 2 r
         SECKILL.INFO s ..> {sold 2 orders 0}",
    );
}
