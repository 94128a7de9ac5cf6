//! The books of each sale, what buyers have been told, and the deadlines.

use std::collections::BTreeMap;

use super::{BOUND_MS, units};
use crate::engine::host::Clock;
use crate::keyspace::Entry;
use crate::model::sale::{Order, Sale, State};
use crate::world::World;

/// The two lines of every cart.
pub const CART: [&str; 2] = ["left", "right"];
pub const QUEUED: &str = "queue";
pub const DRAWN: &str = "draw";
pub const FORGETFUL: &str = "retain";
/// It has seats, and a limit that renews.
pub const HALL: &str = "hall";
pub const VOUCHERS: &str = "codes";
pub const SALES: [&str; 7] = [CART[0], CART[1], QUEUED, DRAWN, FORGETFUL, HALL, VOUCHERS];
/// The first row of `HALL` has the seats `s0`, `s1` and so on.
pub const FIRST_ROW_SEATS: u64 = 30;
pub const STREAM: &str = "events";
/// A key that has been renamed has this after its name.
pub const AWAY: &str = ":away";
pub const LIMIT: u64 = 6;
pub const RETAIN_MS: u64 = 1500;

/// The key, wherever it has been moved.
pub fn find<'a>(world: &'a World, name: &str) -> &'a Entry {
    let names = [name.to_owned(), format!("{name}{AWAY}")];
    let databases = world.primary.host.databases.iter();
    databases
        .flat_map(|database| names.iter().filter_map(|name| database.get(name.as_bytes())))
        .next()
        .expect("the key exists")
}

pub fn sale<'a>(world: &'a World, name: &str) -> &'a Sale {
    &find(world, name).stored::<Sale>().expect("the key is a sale").value
}

pub fn orders(sale: &Sale) -> Vec<Order<'_>> {
    let (cursor, orders) = sale.scan(0, 1 << 20, None);
    assert_eq!((cursor, orders.len()), (0, sale.order_count()));
    orders
}

/// The least that a buyer has been told of an order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Told {
    Placed,
    Paid,
    Returned,
}

#[derive(Default)]
pub struct SaleChecks {
    told: BTreeMap<(&'static str, String), Told>,
    /// Work that was due at the last check, and since when it has been seen so.
    overdue_ms: BTreeMap<(&'static str, &'static str, Vec<u8>), u64>,
    /// The latest time from which the clock has stepped back. `RETAIN` may count from it.
    pub left_time_ms: u64,
}

impl SaleChecks {
    pub fn tell(&mut self, sale: &'static str, order: &str, told: Told) {
        if sale != FORGETFUL {
            let least = self.told.entry((sale, order.into())).or_insert(told);
            *least = told.max(*least);
        }
    }

    /// Without held replies, a failover may lose what buyers were told.
    pub fn forget_promises(&mut self) {
        self.told.clear();
    }

    pub fn check_promises(&self, world: &World) {
        for ((name, id), told) in &self.told {
            let state = sale(world, name).order(id.as_bytes()).map(|order| order.state);
            let is_kept = match told {
                Told::Placed => state.is_some(),
                Told::Paid => matches!(state, Some(State::Sold | State::Refunded)),
                Told::Returned => matches!(state, Some(State::Cancelled | State::Expired | State::Refunded)),
            };
            assert!(is_kept, "order {id} of {name} is {state:?}, which is less than its buyer was told");
        }
    }

    pub fn check(&mut self, world: &World) {
        let mut overdue_ms = BTreeMap::new();
        for name in SALES {
            let (sale, now_ms) = (sale(world, name), world.now_ms());
            let orders = orders(sale);
            check_books(name, sale, &orders);
            units::check_stored(name, sale, &orders);
            for (work, id) in due_work(sale, &orders, world.clock.now_ms(), self.left_time_ms) {
                let key = (name, work, id.to_vec());
                let since_ms = self.overdue_ms.get(&key).copied().unwrap_or(now_ms);
                // `RETAIN` rests between passes, and a search that misses a moving key starts again later.
                assert!(now_ms < since_ms + 500 + BOUND_MS, "{name} has not {work} {}", id.escape_ascii());
                overdue_ms.insert(key, since_ms);
            }
        }
        self.overdue_ms = overdue_ms;
        check_carts(world);
    }
}

fn check_books(name: &str, sale: &Sale, orders: &[Order]) {
    let units =
        |state| orders.iter().filter(|order| order.state == state).map(|order| order.quantity).sum::<u64>();
    let totals = sale.totals();
    assert_eq!(
        (totals.held, totals.queued),
        (units(State::Held), units(State::Queued)),
        "the books of {name}"
    );
    assert!(totals.sold == units(State::Sold) || name == FORGETFUL, "the sold units of {name}");
    assert_eq!(sale.stock(), sale.available() + totals.held + totals.sold, "the stock of {name}");
    assert!(sale.available() == 0 || sale.shortfall() == 0, "{name} sells while it is short");
    let mut taken = BTreeMap::new();
    for order in
        orders.iter().filter(|order| matches!(order.state, State::Held | State::Sold | State::Queued))
    {
        let period = sale.period().map(|period| period.start_of(order.created_ms));
        *taken.entry((order.buyer, period)).or_insert(0) += order.quantity;
    }
    assert!(
        sale.settings().limit == 0 || taken.values().all(|&units| units <= LIMIT),
        "a buyer passed the limit of {name}"
    );
}

/// Each piece of work that the sale owes now, with the order that it is for.
fn due_work<'a>(
    sale: &Sale,
    orders: &[Order<'a>],
    wall_ms: u64,
    left_time_ms: u64,
) -> Vec<(&'static str, &'a [u8])> {
    let settings = sale.settings();
    let has_ended = settings.end_ms != 0 && settings.end_ms <= wall_ms;
    let mut work = Vec::new();
    for order in orders {
        let is_old = settings.retain_ms != 0 && order.stamp_ms.max(left_time_ms) + RETAIN_MS <= wall_ms;
        match order.state {
            State::Held if order.stamp_ms <= wall_ms => work.push(("expired", order.id)),
            State::Queued if has_ended => work.push(("taken from its queue", order.id)),
            State::Sold if is_old => work.push(("forgotten", order.id)),
            _ => {}
        }
    }
    let reach = (sale.available() + sale.totals().held).saturating_sub(sale.shortfall());
    let could_be_served =
        orders.iter().filter(|order| order.state == State::Queued && order.quantity <= reach);
    let next = could_be_served.min_by_key(|order| sale.position(order));
    let is_open = settings.start_ms <= wall_ms && !has_ended && !settings.paused;
    work.extend(
        next.filter(|next| is_open && next.quantity <= sale.available()).map(|next| ("served", next.id)),
    );
    work
}

/// Only expiry reaches one line of a cart before the other.
fn check_carts(world: &World) {
    let [left, right] = CART.map(|name| sale(world, name));
    assert_eq!(left.order_count(), right.order_count(), "a cart has one line only");
    let settled = |order: &Order| {
        (if order.state == State::Expired { State::Held } else { order.state }, order.quantity)
    };
    for order in orders(left) {
        let other = right.order(order.id);
        // A cancel is a success on a line that has expired, and leaves it so.
        let has_ended =
            |order: &Order| matches!(order.state, State::Expired | State::Cancelled | State::Refunded);
        let is_whole = other.is_some_and(|other| {
            settled(&other) == settled(&order) || (has_ended(&other) && has_ended(&order))
        });
        assert!(is_whole, "a cart is split: {order:?} and {other:?}");
    }
}
