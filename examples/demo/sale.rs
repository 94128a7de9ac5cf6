//! A whole sale: buyers hold a unit, some pay, and the other holds expire and are sold again.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use harness::{Client, PATIENCE, Reply};
use indicatif::{ProgressBar, ProgressStyle};

use crate::books::{self, Tally};
use crate::{BUYERS, UNITS, connect};

const HOLD_MS: u64 = 1500;
const FRAME: Duration = Duration::from_millis(50);

pub fn run(port: u16) -> Result<(), String> {
    let create = format!("SECKILL.CREATE sale {UNITS} LIMIT 1 HOLD {HOLD_MS} STREAM events");
    println!("\n2. A whole sale: {create}\n");
    println!("   {BUYERS} buyers click twice each. One in three never pays, so that hold expires.\n");
    let mut shop = connect(port);
    assert_eq!(shop.call(create), "1");

    let is_over = &AtomicBool::new(false);
    let clients: Vec<_> = (0..BUYERS).map(|_| connect(port)).collect();
    let tallies: Vec<_> = thread::scope(|scope| {
        let start = |(number, client)| scope.spawn(move || Buyer::new(number, client).shop(is_over));
        let buyers: Vec<_> = clients.into_iter().enumerate().map(start).collect();
        // Joined before its result is looked at, so that the buyers go home even if it fails.
        let watched = scope.spawn(|| watch(&mut shop)).join();
        is_over.store(true, SeqCst);
        watched.expect("the sale can be watched");
        buyers.into_iter().map(|buyer| buyer.join().expect("the buyer gets answers")).collect()
    });
    books::check(&mut shop, &tallies)
}

struct Buyer {
    number: usize,
    client: Client,
    random: fastrand::Rng,
    tally: Tally,
}

impl Buyer {
    fn new(number: usize, client: Client) -> Self {
        Self { number, client, random: fastrand::Rng::with_seed(number as u64), tally: Tally::default() }
    }

    /// Comes back until it has paid, has walked away from a hold, or finds the sale over.
    fn shop(mut self, is_over: &AtomicBool) -> Tally {
        self.dawdle(2500);
        while !is_over.load(SeqCst) {
            // An expired order stays expired, so each new hold needs a new id.
            let order = format!("order-{}-{}", self.number, self.tally.held);
            if self.click_twice(&order) && (self.number.is_multiple_of(3) || self.pay(&order)) {
                break;
            }
            self.dawdle(1000);
        }
        self.tally
    }

    fn click_twice(&mut self, order: &str) -> bool {
        let click = format!("SECKILL.DECR sale BUYER buyer-{} ORDER {order}", self.number);
        let taken: i64 = (0..2).map(|_| self.client.call(&click)[2].int()).sum();
        self.tally.held += taken;
        taken > 0
    }

    fn pay(&mut self, order: &str) -> bool {
        self.dawdle(HOLD_MS / 2);
        self.tally.paid += self.client.call(format!("SECKILL.CONFIRM sale {order}"))[1].int();
        self.tally.paid > 0
    }

    fn dawdle(&mut self, most_ms: u64) {
        thread::sleep(Duration::from_millis(self.random.u64(..most_ms)));
    }
}

/// Until all is sold, prints a row each second, above a live one that only a terminal shows.
fn watch(shop: &mut Client) {
    println!(
        "   {:>6}{:>11}{:>6}{:>6}{:>9}   # sold  + held  . available",
        "time", "available", "held", "sold", "expired"
    );
    let style = ProgressStyle::with_template("{wide_msg}").expect("the template is valid");
    let live = ProgressBar::no_length().with_style(style);
    let (start, mut rows) = (Instant::now(), 0);
    while start.elapsed() < PATIENCE {
        let (sale, elapsed) = (shop.call("SECKILL.INFO sale"), start.elapsed());
        let is_sold = sale.field("sold").int() >= UNITS;
        if is_sold || elapsed.as_secs() >= rows {
            live.suspend(|| println!("{}", row(&sale, elapsed)));
            rows = elapsed.as_secs() + 1;
        }
        if is_sold {
            break;
        }
        live.set_message(row(&sale, elapsed));
        thread::sleep(FRAME);
    }
    live.finish_and_clear();
}

fn row(sale: &Reply, elapsed: Duration) -> String {
    let [available, held, sold, orders] =
        ["available", "held", "sold", "orders"].map(|name| sale.field(name).int());
    // Each order is for one unit, and none is cancelled or refunded.
    let expired = orders - held - sold;
    let cells = |units: i64| (units * 30 / UNITS) as usize;
    let bar = format!("{:+<width$}", "#".repeat(cells(sold)), width = cells(sold + held));
    format!("   {:>4.1} s{available:>11}{held:>6}{sold:>6}{expired:>9}   {bar:.<30}", elapsed.as_secs_f64())
}
