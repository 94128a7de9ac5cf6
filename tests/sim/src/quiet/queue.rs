//! Random commands on a sale with a waiting list, checked after each against the rules in `docs/queue.md`.

use std::collections::BTreeMap;

use super::field;
use crate::checks::sales::{orders, sale};
use crate::engine::reply::Reply;
use crate::model::sale::State;
use crate::world::World;

const COMMANDS: u64 = 2000;
const SHORT_HOLD_MS: u64 = 20;

/// The rules, on orders that are only a number and a quantity.
#[derive(Default)]
struct Rules {
    available: u64,
    held: BTreeMap<u64, u64>,
    /// Numbers rise, so this is in the order of arrival.
    queued: BTreeMap<u64, u64>,
}

impl Rules {
    /// The first order that unpaid holds could still complete. Units gather for it.
    fn next(&self) -> Option<(u64, u64)> {
        let reach = self.available + self.held.values().sum::<u64>();
        self.queued
            .iter()
            .map(|(&order, &quantity)| (order, quantity))
            .find(|&(_, quantity)| quantity <= reach)
    }

    fn buy(&mut self, order: u64, quantity: u64, may_queue: bool) -> &'static str {
        let owed = if self.next().is_some() { self.queued.values().sum() } else { 0 };
        if quantity + owed <= self.available {
            self.available -= quantity;
            self.held.insert(order, quantity);
            "OK"
        } else if may_queue {
            self.queued.insert(order, quantity);
            "QUEUED"
        } else {
            "SOLDOUT"
        }
    }

    fn end(&mut self, order: u64) {
        self.available += self.held.remove(&order).unwrap_or(0);
        self.queued.remove(&order);
    }

    fn serve(&mut self) {
        while let Some((order, quantity)) = self.next().filter(|&(_, quantity)| quantity <= self.available) {
            self.available -= quantity;
            self.held.extend(self.queued.remove_entry(&order));
        }
    }
}

/// The quantity of each order in this state.
fn stored(world: &World, state: State) -> BTreeMap<u64, u64> {
    let number = |id| str::from_utf8(id).ok().and_then(|id| id.parse().ok()).expect("ids are numbers");
    let orders = orders(sale(world, "s")).into_iter().filter(|order| order.state == state);
    orders.map(|order| (number(order.id), order.quantity)).collect()
}

pub fn play(world: &mut World) {
    world.call("seckill.create s 8 HOLD 3600000");
    let mut rules = Rules { available: 8, ..Rules::default() };
    for number in 0..COMMANDS {
        let quantity = [1, 1, 1, 2, 4, 7][world.random.usize(..6)];
        let open: Vec<_> = rules.held.keys().chain(rules.queued.keys()).copied().collect();
        let chosen = world.random.choice(open);
        match (world.random.u8(..20), chosen) {
            (0..7, Some(order)) => {
                world.call(&format!("seckill.cancel s {order}"));
                rules.end(order);
            }
            (7, Some(order)) if rules.held.remove(&order).is_some() => {
                assert_eq!(world.call(&format!("seckill.confirm s {order}")).status(), "OK");
            }
            (8, _) if rules.available + rules.held.values().sum::<u64>() < 8 => {
                world.call(&format!("seckill.restock s {quantity} r{number}"));
                rules.available += quantity;
            }
            (9, Some(order)) if rules.held.contains_key(&order) => {
                // Another order takes the place of this one, with a hold that runs out.
                world.call(&format!("seckill.cancel s {order}"));
                rules.end(order);
                rules.serve();
                let reply = world.call(&format!("seckill.decr s 1 ORDER {number} HOLD {SHORT_HOLD_MS}"));
                assert_eq!(reply.status(), rules.buy(number, 1, false), "a purchase broke the queue's rules");
                world.run_for(2 * SHORT_HOLD_MS);
                rules.end(number);
            }
            (way, _) => {
                let option = if way % 2 == 0 { " QUEUE" } else { "" };
                let reply = world.call(&format!("seckill.decr s {quantity} ORDER {number}{option}"));
                let expected = rules.buy(number, quantity, way % 2 == 0);
                assert_eq!(reply.status(), expected, "a purchase broke the queue's rules");
            }
        }
        rules.serve();
        assert_eq!(stored(world, State::Queued), rules.queued, "the wrong orders were served");
        assert_eq!(stored(world, State::Held), rules.held, "the wrong orders have units");
        assert_eq!(field(world, "s", "available"), Reply::from(rules.available));
    }
}
