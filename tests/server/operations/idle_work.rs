//! Many who wait for one thing cost little more than one who does.

use harness::{Server, allow_many_connections, wait_until};

use crate::support::steps::{numbered, only_reply, prepare, stat, wait_for_stat};

#[test]
fn sales_that_miss_one_stream_do_not_each_poll_for_it() {
    const SALES: usize = 2000;
    let server = Server::start();
    let mut client = server.client();
    prepare(&mut client, numbered(SALES, "SECKILL.CREATE s# 9 STREAM events"));
    for (round, bring_back) in ["XGROUP CREATE events g 0 MKSTREAM", "RENAME away events"].iter().enumerate()
    {
        prepare(&mut client, ["RENAME events away"]);
        prepare(&mut client, numbered(SALES, &format!("SECKILL.DECR s# ORDER o{round}")));
        assert_eq!(stat(&mut client, "event_backlog"), SALES as i64);
        wait_until("few tasks are left", || stat(&mut client, "scheduled_tasks") < 10);

        prepare(&mut client, [bring_back]);
        wait_for_stat(&mut client, "event_backlog", 0);
        assert_eq!(client.call("XLEN events").int(), (SALES * (round + 1)) as i64);
    }
    wait_for_stat(&mut client, "scheduled_tasks", 0);
}

#[test]
fn a_crowd_with_one_token_is_answered_once_each_while_others_are_served() {
    const WAITERS: usize = 3000;
    allow_many_connections();
    let server = Server::start();
    let mut client = server.client();
    prepare(&mut client, ["SECKILL.LOCK lock 600000 TOKEN first"]);
    let mut waiters: Vec<_> = (0..WAITERS).map(|_| server.client()).collect();
    // Each looks, straight after its grant, at how many have yet to be answered.
    let commands = ["SECKILL.LOCK lock 600000 TOKEN crowd BLOCK 0", "SECKILL.INFO lock"];
    waiters.iter_mut().for_each(|waiter| commands.iter().for_each(|line| waiter.send(line)));
    wait_for_stat(&mut client, "waiters", WAITERS as i64);

    prepare(&mut client, ["SECKILL.UNLOCK lock first"]);
    let mut most_left = 0;
    for waiter in &mut waiters {
        let (grant, lock) = (waiter.read(), only_reply(waiter));
        assert_eq!(grant, format!("[crowd {}]", lock.field("fence")));
        most_left = most_left.max(lock.field("waiters").int());
    }
    assert!(most_left > 0, "no command ran until the whole crowd was answered");
    assert_eq!(stat(&mut client, "grants"), 2);
}
