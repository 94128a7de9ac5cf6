//! Random commands, with repeats, reordering and clock steps, checked after every step.

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use proptest::{collection, option};

use super::naive::Naive;
use super::*;
use crate::model::limits::NEVER;
use crate::model::{Mistake, Status};

/// Fewer than a batch of expiries, so that the naive model can expire them all at once.
const ORDERS: u8 = 40;
const BUYERS: u8 = 6;

/// Short and longest ids, so that a few dozen orders fill several pages.
fn id(number: u8) -> Vec<u8> {
    vec![number; [1, 19, 256][usize::from(number % 3)]]
}

#[derive(Clone, Debug)]
enum Step {
    Buy {
        quantity: u64,
        buyer: Option<u8>,
        order: Option<u8>,
        hold_ms: Option<u64>,
        holds_lock: bool,
    },
    Settle(u8, Settlement),
    Restock(u8, i64),
    Alter(Settings),
    Clock(i64),
    Upkeep,
    SendEvents(u64),
    /// A client resends the step that it sent this many steps ago.
    Resend(usize),
    /// The primary restarts from a snapshot.
    Restart,
}

fn settings() -> impl Strategy<Value = Settings> {
    let unset_or = |numbers| prop_oneof![Just(0), numbers];
    let window = prop_oneof![6 => Just((0, 0)), 1 => Just((START_MS + 50, START_MS + 300))];
    (unset_or(1..5_u64), window, unset_or(1..60), unset_or(1..200), prop::bool::weighted(0.1)).prop_map(
        |(limit, (start_ms, end_ms), hold_ms, retain_ms, paused)| Settings {
            limit,
            start_ms,
            end_ms,
            hold_ms,
            retain_ms,
            paused,
            stream: [b's'].into(),
        },
    )
}

fn step() -> impl Strategy<Value = Step> {
    use Settlement::*;
    let (buyer, order) = (option::weighted(0.9, 0..BUYERS), option::weighted(0.85, 0..ORDERS));
    let buy = (1..4_u64, buyer, order, option::weighted(0.3, 0..60_u64), prop::bool::weighted(0.95));
    let settlement = prop_oneof![
        Just(Confirm),
        Just(Cancel),
        Just(Refund),
        (1..60_u64).prop_map(|by_ms| Extend { by_ms })
    ];
    prop_oneof![
        12 => buy.prop_map(|(quantity, buyer, order, hold_ms, holds_lock)| Step::Buy { quantity, buyer, order, hold_ms, holds_lock }),
        8 => (0..ORDERS, settlement).prop_map(|(order, settlement)| Step::Settle(order, settlement)),
        2 => (0..8_u8, prop_oneof![-9..0_i64, 1..20_i64]).prop_map(|(id, delta)| Step::Restock(id, delta)),
        1 => settings().prop_map(Step::Alter),
        4 => (-20..60_i64).prop_map(Step::Clock),
        3 => Just(Step::Upkeep),
        1 => (1..30_u64).prop_map(Step::SendEvents),
        4 => (0..10_usize).prop_map(Step::Resend),
        1 => Just(Step::Restart),
    ]
}

struct World {
    primary: Sale,
    replica: Sale,
    naive: Naive,
    /// The events that the backlog must hold, as text.
    queued: VecDeque<String>,
    now_ms: u64,
}

impl World {
    fn new(stock: u64, settings: Settings) -> Self {
        let naive = Naive { settings: settings.clone(), stock, available: stock, ..Naive::default() };
        let primary = Sale::new(stock, settings);
        Self { replica: reloaded(&primary), primary, naive, queued: VecDeque::new(), now_ms: START_MS }
    }

    fn commit(&mut self, effect: &SaleEffect) {
        let mut replicated = Vec::new();
        self.primary.apply(effect).unwrap();
        effect.write(&mut replicated);
        let first_length = replicated.len();
        if let Some(event) = self.primary.event_of(effect, self.now_ms) {
            self.queued.push_back(format!("{event:?}"));
            SaleEffect::Queue(event).write(&mut replicated);
        }
        self.primary.replay(Reader(&replicated[first_length..])).unwrap();
        self.replica.replay(Reader(&replicated)).unwrap();
    }

    fn expire_order(&mut self, id: &[u8]) {
        self.primary.decide_expiry(id, self.now_ms).inspect(|expiry| self.commit(expiry));
    }

    fn expire_batch(&mut self, buyer: Option<&[u8]>) {
        decoded(&self.primary.decide_expiries(buyer, 1, self.now_ms))
            .iter()
            .for_each(|expiry| self.commit(expiry));
    }

    fn buy(&mut self, purchase: &Purchase) -> Result<Status, Mistake> {
        let hold_ms = self.primary.terms(purchase)?;
        purchase.order.inspect(|id| self.expire_order(id));
        if matches!(self.primary.decide_purchase(purchase, self.now_ms), Status::Limit | Status::SoldOut) {
            self.expire_batch(purchase.buyer);
        }
        let status = self.primary.decide_purchase(purchase, self.now_ms);
        if status == Status::Ok {
            self.commit(&purchase.effect(hold_ms, self.now_ms));
            let limit = self.primary.settings().limit;
            assert!(
                limit == 0 || self.primary.buyer_totals(purchase.buyer.unwrap()).unwrap().taken() <= limit
            );
        }
        Ok(status)
    }

    fn carry_out(&mut self, decision: Decision, expected: Status) {
        assert_eq!((decision.status, decision.effect.is_some()), (expected, expected == Status::Ok));
        decision.effect.inspect(|effect| self.commit(effect));
    }

    fn upkeep(&mut self) {
        let now_ms = self.now_ms;
        self.naive.expire(None, now_ms);
        while self.primary.next_due_ms() <= now_ms {
            self.expire_batch(None);
            for effect in decoded(&self.primary.sweep(now_ms)) {
                match effect {
                    SaleEffect::ForgetOrder(id) => self.naive.forget_order(id, now_ms),
                    SaleEffect::ForgetRestock(id) => self.naive.forget_restock(id, now_ms),
                    SaleEffect::ForgetBuyer(id) => self.naive.forget_buyer(id, now_ms),
                    _ => panic!("a sweep gave {effect:?}"),
                }
                self.commit(&effect);
            }
        }
    }

    fn take(&mut self, step: &Step, earlier: &[Step]) {
        let now_ms = self.now_ms;
        match *step {
            Step::Buy { quantity, buyer, order, hold_ms, holds_lock } => {
                let (buyer, order) = (buyer.map(id), order.map(id));
                let purchase = Purchase {
                    quantity,
                    buyer: buyer.as_deref(),
                    order: order.as_deref(),
                    hold_ms,
                    holds_lock,
                };
                assert_eq!(self.buy(&purchase), self.naive.buy(&purchase, now_ms));
            }
            Step::Settle(order, settlement) => {
                let (order, expected) = (id(order), self.naive.settle(&id(order), settlement, now_ms));
                self.expire_order(&order);
                self.carry_out(self.primary.decide_settlement(&order, settlement, now_ms).unwrap(), expected);
            }
            Step::Restock(restock, delta) => {
                let expected = self.naive.restock(&id(restock), delta, now_ms);
                self.carry_out(self.primary.decide_restock(&id(restock), delta, now_ms).unwrap(), expected);
            }
            Step::Alter(ref settings) => {
                self.naive.settings = settings.clone();
                self.commit(&SaleEffect::Configure(settings.clone().into()));
            }
            Step::Clock(change_ms) => self.now_ms = now_ms.saturating_add_signed(change_ms),
            Step::Upkeep => self.upkeep(),
            Step::SendEvents(count) => {
                let count = count.min(self.queued.len() as u64);
                self.commit(&SaleEffect::Dequeue(count));
                self.queued.drain(..count as usize);
                assert!(
                    self.primary.backlog().map(|event| format!("{event:?}")).eq(self.queued.iter().cloned())
                );
            }
            Step::Resend(ago) => {
                if let Some(at) = earlier.len().checked_sub(ago + 1) {
                    self.take(&earlier[at], &earlier[..at]);
                }
            }
            Step::Restart => self.primary = reloaded(&self.primary),
        }
    }

    fn check(&self) {
        let Self { primary: sale, naive, .. } = self;
        let Totals { held, sold } = sale.totals();
        assert_eq!((sale.stock(), sale.available()), (naive.stock, naive.available));
        assert_eq!(naive.stock, naive.available + held + sold);
        let holds = || naive.orders.iter().filter(|order| order.state == State::Held);
        assert_eq!(held, holds().map(|order| order.quantity).sum());
        assert_eq!(
            sale.log.earliest_deadline_ms(),
            holds().map(|order| order.stamp_ms).min().unwrap_or(NEVER)
        );

        let orders: Vec<_> = naive
            .orders
            .iter()
            .map(|order| Order {
                id: &order.id,
                state: order.state,
                buyer: order.buyer.as_deref(),
                quantity: order.quantity,
                created_ms: order.created_ms,
                stamp_ms: order.stamp_ms,
            })
            .collect();
        assert_eq!((all_orders(sale, 7), sale.order_count()), (orders.clone(), orders.len()));
        assert!(orders.iter().all(|order| sale.order(order.id) == Some(*order)));
        for buyer in (0..BUYERS).map(id) {
            assert_eq!(sale.buyer_totals(&buyer), naive.totals_of(&buyer));
            assert!(
                sale.buyer_orders(&buyer).eq(orders
                    .iter()
                    .rev()
                    .copied()
                    .filter(|order| order.buyer == Some(&buyer)))
            );
        }
        assert_eq!(sale.buyer_count(), (0..BUYERS).filter_map(|buyer| naive.totals_of(&id(buyer))).count());

        let state = digest(sale);
        assert!(digest(&self.replica) == state, "replaying the effects gave another state");
        assert!(digest(&reloaded(sale)) == state, "encoding and decoding gave another state");
    }

    /// Left alone with only its own schedule, a sale forgets all that it may.
    fn run_down(&mut self) {
        while self.primary.next_due_ms() != NEVER {
            self.now_ms = self.now_ms.max(self.primary.next_due_ms());
            self.upkeep();
        }
        self.check();
        assert_eq!(self.primary.totals().held, 0);
        if self.naive.settings.retain_ms != 0 {
            assert!(self.naive.orders.is_empty() && self.naive.restocks.is_empty());
            assert!(self.naive.settings.limit != 0 || self.primary.buyer_count() == 0);
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_sale_behaves_as_the_naive_one(stock in 0..60_u64, settings in settings(), steps in collection::vec(step(), 0..200)) {
        let mut world = World::new(stock, settings);
        for (at, step) in steps.iter().enumerate() {
            world.take(step, &steps[..at]);
            world.check();
        }
        world.run_down();
    }
}
