//! Expiry and `RETAIN` keep pace with the writes that make their work.

use harness::{Server, wait_until};

use crate::support::flood::Flood;
use crate::support::steps::{atomically, numbered, prepare, stat};

const CONNECTIONS: usize = 100;
const PIPELINE: usize = 100;
/// The server can take in two rounds from each connection between one turn of the timer and the next.
const MOST_LEFT_OVER: usize = 3 * CONNECTIONS * PIPELINE;
const PURCHASES: usize = 10 * MOST_LEFT_OVER;

/// Floods `sales` sales with purchases whose work is due at once, and adds up their `field` in mid-flood.
fn assert_keeps_pace(sales: usize, settings: &str, field: &str, purchases: impl Fn(usize) -> String + Sync) {
    let server = Server::start();
    let mut client = server.client();
    prepare(&mut client, numbered(sales, &format!("SECKILL.CREATE s# 1000000000 {settings}")));
    let rounds = Flood::during(
        &server,
        CONNECTIONS,
        |_, serial| purchases(serial),
        |flood| {
            flood.wait_for_rounds(PURCHASES / PIPELINE);
            // What is left rises and falls with each turn. Where the work falls behind, it only rises.
            wait_until("little is left over", || {
                let infos = client.pipeline(atomically(numbered(sales, "SECKILL.INFO s#"))).pop().unwrap();
                infos.items().iter().map(|info| info.field(field).int()).sum::<i64>() <= MOST_LEFT_OVER as i64
            });
        },
    );
    assert_eq!(stat(&mut client, "purchases_ok"), (rounds * PIPELINE) as i64);
}

fn in_one_sale(serial: usize) -> String {
    numbered(PIPELINE, &format!("SECKILL.DECR s0 ORDER {serial}-#\n")).collect()
}

#[test]
fn retain_keeps_pace_in_one_sale() {
    assert_keeps_pace(1, "RETAIN 1", "orders", in_one_sale);
}

#[test]
fn expiry_and_retain_keep_pace_across_many_sales() {
    assert_keeps_pace(PIPELINE, "HOLD 1 RETAIN 1", "orders", |serial| {
        numbered(PIPELINE, &format!("SECKILL.DECR s# ORDER {serial}\n")).collect()
    });
}

#[test]
fn expiry_keeps_pace_with_batches() {
    assert_keeps_pace(1, "HOLD 1", "held", |serial| {
        let purchases: String = numbered(PIPELINE, &format!(" 1 '' {serial}-# ''")).collect();
        format!("SECKILL.BATCH s0 PURCHASES {PIPELINE}{purchases}\n")
    });
}
