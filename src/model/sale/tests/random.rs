//! Properties that hold for random commands, with repeats, outages and clock steps.
//!
//! `SALE_SEEDS=10000` runs that many seeds of each in place of the usual few.

use std::collections::BTreeSet;
use std::{env, mem};

use super::shop::{Shop, body, buyer_id, effects_in, order_id};
use super::steps::{Dice, SALES};
use super::world::World;
use crate::codec::payload::{Effect, FIRST_FORMAT, Persistent, digest};
use crate::codec::wire::Reader;
use crate::model::sale::{Purchase, SettingsChange, Settlement};

/// Each is printed, so that a failure ends with the one that caused it.
fn seeds(usual: u64) -> impl Iterator<Item = u64> {
    let count = env::var("SALE_SEEDS").map_or(usual, |count| count.parse().unwrap());
    (0..count).inspect(|seed| println!("seed {seed}"))
}

fn play(dice: &mut Dice, mut after_each_step: impl FnMut(&World, &mut Dice)) -> World {
    let mut world = World::new(dice);
    for _ in 0..dice.random.usize(20..250) {
        world.take(&dice.step(world.now_ms));
        after_each_step(&world, dice);
    }
    world
}

/// That covers each reply, the order of serving, the replica, snapshots, and books kept from the stream alone.
#[test]
fn a_sale_behaves_as_the_naive_one() {
    let mut seen = BTreeSet::new();
    for seed in seeds(150) {
        let mut world = play(&mut Dice::new(seed, true), |world, dice| {
            world.check();
            if dice.random.u8(..8) == 0 {
                world.check_copies();
            }
        });
        (0..SALES).for_each(|sale| world.run_down(sale));
        world.check_copies();
        seen.append(&mut world.seen);
    }
    let wanted = "Full,Exceeded,Stale,Ended,Paused,Limit,Sold,NoReplicas,OutOfMemory,DrawWithoutLimit,\
        DrawWithoutFutureStart,sold from expired,sold from queued,held from queued,expired from queued,\
        refunded from queued,amended from held,amended from sold";
    assert_eq!(wanted.split(',').find(|&case| !seen.contains(case)), None, "it never came up");
}

#[test]
fn a_sale_that_uses_nothing_new_stays_in_the_first_format() {
    for seed in seeds(30) {
        let world = play(&mut Dice::new(seed, false), |world, _| world.check());
        for site in &world.sites {
            assert!(site.payloads.iter().all(|payload| payload[0] == FIRST_FORMAT));
            site.shop.sale.snapshot(&mut |payload| assert_eq!(payload[0], FIRST_FORMAT));
        }
    }
}

#[test]
fn any_series_of_effects_is_applied_whole_or_not_at_all() {
    let (mut applied, mut refused_midway) = (0, 0);
    for seed in seeds(30) {
        play(&mut Dice::new(seed, true), |world, dice| {
            // Effects that were valid a moment ago, or in another sale, are the likeliest to pass by mistake.
            let recent = world.sites.iter().flat_map(|site| site.payloads[1..].iter().rev().take(6));
            let recent: Vec<_> = recent.flat_map(|payload| effects_in(payload)).collect();
            let mut effects = Vec::new();
            for _ in 0..dice.random.usize(2..5) {
                dice.random.choice(&recent).inspect(|effect| effect.write(&mut effects));
            }
            let before = &world.sites[0].replica;
            let (mut at_once, mut one_by_one) = (before.clone(), before.clone());
            let result = at_once.replay_all_or_none(Reader(&effects));
            assert_eq!(result, one_by_one.replay(Reader(&effects)));
            let [before, at_once, one_by_one] = [before, &at_once, &one_by_one].map(digest);
            applied += usize::from(result.is_ok());
            refused_midway += usize::from(result.is_err() && one_by_one != before);
            assert!(at_once == if result.is_ok() { one_by_one } else { before });
        });
    }
    assert!(applied > 100 && refused_midway > 100, "{applied} and {refused_midway}");
}

/// The sale is large here, and its background work falls behind, so purchases do some of it.
#[test]
fn a_batch_equals_its_purchases_in_replies_effects_events_and_state() {
    for seed in seeds(12) {
        let mut random = fastrand::Rng::with_seed(seed);
        let change = SettingsChange {
            limit: Some(random.u64(..4) * 3),
            hold_ms: Some(30),
            retain_ms: Some(random.u64(..3) * 40),
            late_ms: Some(random.u64(..2) * 50),
            // Short enough for one command to serve it all.
            max_queue: Some(12),
            stream: Some(b"stream"),
            ..SettingsChange::default()
        };
        let stock = random.u64(50..1500);
        let (mut batched, mut single) = (Shop::new(stock, change), Shop::new(stock, change));
        for round in 0..12 {
            let ids = |_| (order_id(round * 150 + random.u64(..900)), buyer_id(random.u64(..400)));
            let ids: Vec<_> = (0..[1, 17, 64, 1024][(seed + round) as usize % 4]).map(ids).collect();
            let may_queue = ids.len() < 64 && random.bool();
            let purchases: Vec<_> = (ids.iter())
                .map(|(order, buyer)| Purchase {
                    quantity: random.u64(1..3),
                    buyer: Some(buyer),
                    order: Some(order),
                    data: random.bool().then_some(b"data"),
                    may_queue,
                    ..Purchase::default()
                })
                .collect();

            let mut outcomes = Vec::new();
            batched.writer().batch(&purchases, |outcome| outcomes.push(outcome)).unwrap();
            let (mut effects, mut events) = (Vec::<u8>::new(), Vec::new());
            for (purchase, outcome) in purchases.iter().zip(outcomes) {
                assert_eq!(single.writer().purchase(purchase), Ok(outcome));
                effects.extend(body(single.changes.payload.bytes()).0);
                events.push(mem::take(&mut single.changes.events));
            }
            assert!(body(batched.changes.payload.bytes()).0 == effects);
            assert!(batched.changes.events.iter().eq(events.iter().flat_map(|events| events.iter())));

            let (paid, pause_ms) = (round * 150 + random.u64(..900), random.u64(..90));
            for shop in [&mut batched, &mut single] {
                shop.settle(paid, Settlement::Confirm);
                shop.now_ms += pause_ms;
                shop.writer().do_due_work();
            }
        }
        assert!(digest(&batched.sale) == digest(&single.sale));
    }
}
