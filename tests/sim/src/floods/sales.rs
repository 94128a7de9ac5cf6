//! Floods of sales and of purchases.

use crate::engine::host::Clock;
use crate::model::sale::Sale;
use crate::world::World;

pub fn sale<'a>(world: &'a World, name: &str) -> &'a Sale {
    &world.primary.peek(name).and_then(|entry| entry.stored::<Sale>()).expect("the sale exists").value
}

/// The holds of 200,000 sales fall due together, beside short watched leases.
pub fn mass_expiry(world: &mut World) {
    const SALES: u64 = 200_000;
    world.detach_replica();
    let due_ms = world.clock.now_ms() + 3000;
    for number in 0..SALES {
        world.call(&format!("seckill.create s{number} 1"));
        world.call(&format!("seckill.decr s{number} ORDER o HOLD {}", due_ms - world.clock.now_ms()));
    }
    let holder = world.connect();
    world.send(holder, "seckill.lock watched 100 WATCHDOG 600000");
    world.run_for(1);
    while world.primary.info("expired_holds") < SALES {
        assert!(world.clock.now_ms() < due_ms + 3000, "holds were not expired");
        assert!(world.primary.peek("watched").is_some(), "a healthy holder lost its lock");
        world.run_for(20);
    }
    assert!(world.primary.peek("watched").is_some(), "a healthy holder lost its lock");
    (0..SALES).for_each(|number| drop(world.call(&format!("DEL s{number}"))));
    world.attach_replica();
}

/// Each turn has 20,000 purchases with short holds, of one sale and then of thousands.
pub fn purchase_flood(world: &mut World) {
    const EACH_TURN: u64 = 20_000;
    const TURNS: u64 = 20;
    world.detach_replica();
    let buyer = world.connect();
    for sales in [1, 10_000] {
        let name = |number: u64| format!("s{sales}-{}", number % sales);
        (0..sales).for_each(|number| {
            drop(world.call(&format!("seckill.create {} 9999999 HOLD 20 RETAIN 20", name(number))))
        });
        for turn in 0..TURNS {
            for number in turn * EACH_TURN..(turn + 1) * EACH_TURN {
                world.send(buyer, &format!("seckill.decr {} ORDER a-usual-order-id-{number}", name(number)));
            }
            world.turn(0);
        }
        let stored: usize = (0..sales).map(|number| sale(world, &name(number)).order_count()).sum();
        let held: u64 = (0..sales).map(|number| sale(world, &name(number)).totals().held).sum();
        assert!(held < 4 * EACH_TURN, "expiry fell behind in {sales} sales: {held} are held");
        assert!((stored as u64) < 8 * EACH_TURN, "RETAIN fell behind in {sales} sales: {stored} are stored");
    }
    world.attach_replica();
}

/// 50,000 sales wait for one stream, and 10,000 more each for its own.
pub fn missing_stream(world: &mut World) {
    const SHARING: u64 = 50_000;
    const ALONE: u64 = 10_000;
    world.detach_replica();
    let stream = |number| if number < SHARING { "shared".into() } else { format!("own{number}") };
    for number in 0..SHARING + ALONE {
        world.call(&format!("seckill.create s{number} 1 STREAM {}", stream(number)));
        world.call(&format!("DEL {}", stream(number)));
        world.call(&format!("seckill.decr s{number}"));
    }
    world.run_for(6000);
    let before_us = world.background_us;
    world.run_for(2000);
    let busy_percent = (world.background_us - before_us) / 20_000;
    assert!(busy_percent < 3, "waiting for streams keeps an idle server {busy_percent}% busy");

    (SHARING - 1..SHARING + ALONE)
        .for_each(|number| drop(world.call(&format!("MKSTREAM {}", stream(number)))));
    world.run_for(7000);
    assert_eq!(["event_backlog", "scheduled_tasks"].map(|field| world.primary.info(field)), [0, 0]);
    (0..SHARING + ALONE).for_each(|number| drop(world.call(&format!("DEL s{number}"))));
    world.attach_replica();
}
