//! One bot against a crowd: first come first served, and then with a draw.

use std::thread;
use std::time::{Duration, Instant};

use harness::{Client, wait_until};

use crate::{BUYERS, UNITS, connect};

/// Enough to take every unit, at one for each account.
const BOT_ACCOUNTS: usize = UNITS as usize;
/// How long after the opening a person clicks.
const REACTION_MS: std::ops::Range<u64> = 200..1000;

pub fn run(port: u16) -> Result<(), String> {
    println!("\n3. One bot with {BOT_ACCOUNTS} accounts, and {BUYERS} people, want {UNITS} tickets\n");
    println!("   The bot polls for the opening. People click within a second of it.\n");
    println!("   {:<28}{:>6}{:>8}{:>14}", "way", "bot", "people", "bot's share");
    sell(port, "first come, first served", "rush", "")?;
    sell(port, "with DRAW", "raffle", "DRAW START 2099-01-01T00:00:00Z")?;
    let fair_share = 100 * BOT_ACCOUNTS / (BOT_ACCOUNTS + BUYERS);
    println!(
        "\n   In a draw speed is worthless: the bot can expect its share of the accounts, {fair_share}%."
    );
    Ok(())
}

/// Runs one sale, and prints its row. Only `settings` differ between the two.
fn sell(port: u16, way: &str, sale: &str, settings: &str) -> Result<(), String> {
    let mut shop = connect(port);
    assert_eq!(shop.call(format!("SECKILL.CREATE {sale} {UNITS} LIMIT 1 PAUSE {settings}")), "1");
    let (mut bot, mut crowd) = (connect(port), connect(port));
    thread::scope(|scope| {
        scope.spawn(|| poll(&mut bot, sale));
        assert_eq!(shop.call(format!("SECKILL.ALTER {sale} RESUME")), "OK");
        click(&mut crowd, sale);
    });
    // Everyone has entered, so a draw need not wait for its time.
    assert_eq!(shop.call(format!("SECKILL.ALTER {sale} START 0")), "OK");
    wait_until("the winners are served", || {
        *shop.call(format!("SECKILL.INFO {sale}")).field("available") == "0"
    });

    let winners = shop.call(format!("SECKILL.SCAN {sale} 0 COUNT 1000 STATE sold"));
    let won_by =
        |who| winners[1].items().iter().filter(|it| it.field("buyer").text().starts_with(who)).count();
    let [by_bot, by_people] = ["bot", "person"].map(|who| won_by(who) as i64);
    println!("   {way:<28}{by_bot:>6}{by_people:>8}{:>13}%", 100 * by_bot / UNITS);
    match by_bot + by_people {
        UNITS => Ok(()),
        sold => Err(format!("{sold} of {UNITS} tickets were sold")),
    }
}

fn purchase(sale: &str, buyer: &str) -> String {
    format!("SECKILL.DECR {sale} BUYER {buyer} ORDER order-of-{buyer} QUEUE")
}

/// Tries all the accounts without a pause, until none of them finds the sale closed.
fn poll(bot: &mut Client, sale: &str) {
    let purchases: Vec<_> =
        (0..BOT_ACCOUNTS).map(|account| purchase(sale, &format!("bot-{account}"))).collect();
    while bot.pipeline(&purchases).iter().any(|reply| reply[0] == "PAUSED") {}
}

fn click(crowd: &mut Client, sale: &str) {
    let (opening, mut random) = (Instant::now(), fastrand::Rng::with_seed(0));
    let mut reactions_ms: Vec<_> = (0..BUYERS).map(|_| random.u64(REACTION_MS)).collect();
    reactions_ms.sort_unstable();
    for (person, reaction_ms) in reactions_ms.into_iter().enumerate() {
        thread::sleep(Duration::from_millis(reaction_ms).saturating_sub(opening.elapsed()));
        let reply = crowd.call(purchase(sale, &format!("person-{person}")));
        assert!(reply[0] == "OK" || reply[0] == "QUEUED", "{reply}");
    }
}
