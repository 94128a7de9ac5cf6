//! The same crowd buys from a counter in three ways.

use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use harness::Client;

use crate::{BUYERS, UNITS, connect};

/// One buyer's try for one unit. True if the buyer is told that it is theirs.
type Way = fn(&mut Client, usize) -> bool;

/// Retries back off at random up to this, so that the pollers do not starve the holder.
const LONGEST_RETRY_MS: u64 = 64;
const UNLOCK: &str = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";

pub fn run(port: u16) -> Result<(), String> {
    println!("\n1. {BUYERS} connections race for {UNITS} units\n");
    println!("   {:<32}{:>6}{:>10}{:>12}", "way", "sold", "oversold", "time");
    race(port, "GET, then SET", get_then_set);
    race(port, "GET and SET under a SET NX lock", under_a_lock);
    let sold = race(port, "SECKILL.DECR", seckill_decr);
    println!("\n   The times are of one race, threads and all. `make bench` measures speed.");

    let left = connect(port).call("GET stock");
    if sold == UNITS && left == "0" {
        Ok(())
    } else {
        Err(format!("SECKILL.DECR sold {sold} of {UNITS} units, and left {left}"))
    }
}

/// Prints one row, and gives the units sold.
fn race(port: u16, name: &str, buy: Way) -> i64 {
    connect(port).call(format!("SET stock {UNITS}"));
    let mut clients: Vec<_> = (0..BUYERS).map(|_| connect(port)).collect();
    let gate = &Barrier::new(BUYERS);
    let tries: Vec<_> = thread::scope(|scope| {
        let start = |(buyer, client)| {
            scope.spawn(move || {
                gate.wait();
                (Instant::now(), buy(client, buyer), Instant::now())
            })
        };
        let buyers: Vec<_> = clients.iter_mut().enumerate().map(start).collect();
        buyers.into_iter().map(|buyer| buyer.join().expect("the buyer gets an answer")).collect()
    });

    let sold = tries.iter().filter(|(_, has_won, _)| *has_won).count() as i64;
    let first = tries.iter().map(|(began, ..)| *began).min().expect("there are buyers");
    let last = tries.iter().map(|(.., ended)| *ended).max().expect("there are buyers");
    let (oversold, ms) = ((sold - UNITS).max(0), (last - first).as_secs_f64() * 1000.0);
    println!("   {name:<32}{sold:>6}{oversold:>10}{ms:>9.1} ms");
    sold
}

fn get_then_set(client: &mut Client, _: usize) -> bool {
    let left: i64 = client.call("GET stock").text().parse().expect("the stock is a number");
    left > 0 && client.call(format!("SET stock {}", left - 1)) == "OK"
}

fn under_a_lock(client: &mut Client, buyer: usize) -> bool {
    let token = format!("buyer-{buyer}");
    let (mut random, mut retry_ms) = (fastrand::Rng::with_seed(buyer as u64), 2);
    while client.call(format!("SET stock:lock {token} NX PX 10000")).is_nil() {
        thread::sleep(Duration::from_millis(random.u64(1..=retry_ms)));
        retry_ms = (retry_ms * 2).min(LONGEST_RETRY_MS);
    }
    let has_won = get_then_set(client, buyer);
    client.call_args(&["EVAL", UNLOCK, "1", "stock:lock", &token]);
    has_won
}

fn seckill_decr(client: &mut Client, _: usize) -> bool {
    client.call("SECKILL.DECR stock")[0] == "OK"
}
