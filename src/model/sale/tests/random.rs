//! Properties that hold for random commands, with repeats, outages and clock steps.
//!
//! `SALE_SEEDS=10000` runs that many seeds of each in place of the usual few.

use std::collections::BTreeSet;
use std::{env, mem};

use super::shop::{Shop, all_orders, body, buyer_id, effects_in, order_id};
use super::steps::{BUYERS, Dice, SALES, id, names};
use super::world::{Site, World};
use crate::codec::payload::{Effect, Persistent, digest, reloaded};
use crate::codec::wire::Reader;
use crate::model::sale::{ImportedOrder, Purchase, SettingsChange, Settlement, State, UnitKind};
use crate::model::status::Status;

/// Each is printed, so that a failure ends with the one that caused it.
fn seeds(usual: u64) -> impl Iterator<Item = u64> {
    let count = env::var("SALE_SEEDS").map_or(usual, |count| count.parse().unwrap());
    (0..count).inspect(|seed| println!("seed {seed}"))
}

fn play(dice: &mut Dice, mut after_each_step: impl FnMut(&World, &mut Dice)) -> World {
    let mut world = World::new(dice);
    for _ in 0..dice.random.usize(20..250) {
        world.take(&world.next_step(dice));
        after_each_step(&world, dice);
    }
    world
}

/// That covers each reply, the order of serving, the replica, snapshots, and books kept from the stream alone.
#[test]
fn a_sale_behaves_as_the_naive_one() {
    let mut seen = BTreeSet::new();
    for seed in seeds(250) {
        let mut world = play(&mut Dice::new(seed), |world, dice| {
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
        refunded from queued,amended from held,amended from sold,Taken,UnknownUnit,CodesAreSecret,\
        UnitsHaveNames,PeriodWithDraw";
    assert_eq!(wanted.split(',').find(|&case| !seen.contains(case)), None, "it never came up");
}

#[test]
fn any_series_of_effects_is_applied_whole_or_not_at_all() {
    let (mut applied, mut refused_midway) = (0, 0);
    for seed in seeds(30) {
        play(&mut Dice::new(seed), |world, dice| {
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

#[test]
fn any_import_is_harmless_to_repeat_and_gives_no_unit_twice() {
    let mut seen = BTreeSet::new();
    for seed in seeds(60) {
        let mut dice = Dice::new(seed);
        let Site { mut shop, mut replica, .. } = play(&mut dice, |_, _| {}).sites.remove(0);
        let (kind, mut spent) = (shop.sale.unit_kind(), BTreeSet::new());
        for _ in 0..60 {
            let (order, quantity) = (id(dice.random.u8(..32)), dice.random.u64(1..4));
            let row = ImportedOrder {
                id: order,
                state: State::ALL[dice.random.usize(..5)],
                quantity,
                buyer: shop.sale.order(order).map_or(Some(id(dice.random.u8(..BUYERS))), |order| {
                    order.buyer.map(|buyer| id(buyer[0]))
                }),
                deadline_ms: Some(shop.now_ms + 5),
                ordered: None,
                data: None,
                pick: (kind.is_some() && dice.random.bool()).then(|| names(dice.units(quantity as usize))),
            };
            let status = shop.writer().import(&row).map(|outcome| outcome.status);
            seen.insert(format!("{status:?}"));
            assert_eq!(shop.effect_count() != 0, status == Ok(Status::Ok));
            assert!(shop.changes.events.is_empty());
            replica.replay_all_or_none(body(shop.changes.payload.bytes())).unwrap();
            let again = shop.writer().import(&row).map(|outcome| outcome.status);
            assert_eq!(
                again,
                status.map(|status| if status == Status::Ok { Status::Repeat } else { status })
            );

            let Ok((_, units)) = shop.sale.list_units(0, 99) else { continue };
            let count = |state| units.iter().filter(|unit| unit.state == state).count() as u64;
            let (totals, sale) = (shop.sale.totals(), &shop.sale);
            assert_eq!(
                ["free", "held", "sold", "lost"].map(count),
                [sale.available(), totals.held, totals.sold, sale.lost()]
            );
            for order in all_orders(sale, 99).iter().filter(|order| order.state.has_units()) {
                assert_eq!(
                    units.iter().filter(|unit| unit.order == Some(order.id)).count() as u64,
                    order.quantity
                );
            }
            if kind == Some(UnitKind::Codes) {
                assert!(spent.iter().all(|&at: &usize| ["sold", "lost"].contains(&units[at].state)));
                spent.extend((0..units.len()).filter(|&at| units[at].name.is_some()));
            }
        }
        assert!(
            digest(&replica) == digest(&shop.sale) && digest(&reloaded(&shop.sale)) == digest(&shop.sale)
        );
    }
    assert!(["Ok(Ok)", "Ok(Stale)", "Ok(Taken)"].iter().all(|status| seen.contains(*status)), "{seen:?}");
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
            batched.writer().batch(&purchases, |outcome, _| outcomes.push(outcome)).unwrap();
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
