//! Writing down a run by hand: what the clients were told, and the events that the server made.

use std::collections::BTreeSet;

use crate::audit::ledger::Ledger;
use crate::audit::stock::Supplied;
use crate::audit::{Check, audit, draw};
use crate::books::{Books, Event};
use crate::history::{Call, Change, History, Micros, Order, Supply, Verb};

pub const SECOND: Micros = 1_000_000;
pub const HOLD_MS: i64 = 5000;
pub const REFUND: Verb = Verb::Refund { norestock: false };
pub const WRITE_OFF: Verb = Verb::Refund { norestock: true };

pub fn amend(id: usize, delta: i64) -> Verb {
    Verb::Amend { id, delta, norestock: false }
}

/// Each call and supply comes a second after the last thing, and events take the time of the last thing.
pub struct Case {
    pub history: History,
    pub sales: [Books; 2],
    pub now: Micros,
    /// The order that calls and events are about.
    current: usize,
}

impl Case {
    pub fn new() -> Self {
        let sales = ["a", "b"].map(|sale| Books { sale: sale.into(), ..Books::default() });
        Self { history: History::default(), sales, now: 0, current: 0 }
    }

    /// Starts an order in the first sale, by a buyer of the same name.
    pub fn order(&mut self, id: &str, quantity: i64, hold_ms: i64) -> &mut Self {
        let (id, buyer, data) = (id.into(), id.into(), Some(format!("data-of-{id}")));
        let sales = vec!["a".into()];
        self.current = self.history.orders.len();
        self.history.orders.push(Order {
            sales,
            id,
            buyer,
            quantity,
            hold_ms,
            may_queue: true,
            data,
            ..Order::default()
        });
        self
    }

    pub fn sell(&mut self, id: &str, quantity: i64) -> &mut Self {
        self.order(id, quantity, 0).told(Verb::Buy, "OK").event("sold")
    }

    pub fn hold(&mut self, id: &str, quantity: i64) -> &mut Self {
        self.order(id, quantity, HOLD_MS).told(Verb::Buy, "OK").event("held")
    }

    pub fn enqueue(&mut self, id: &str, quantity: i64) -> &mut Self {
        self.order(id, quantity, 0).told(Verb::Buy, "QUEUED").event("queued")
    }

    /// Goes back to an earlier order.
    pub fn about(&mut self, id: &str) -> &mut Self {
        self.current = self.history.orders.iter().position(|order| order.id == id).unwrap();
        self
    }

    pub fn with(&mut self, change: impl FnOnce(&mut Order)) -> &mut Self {
        change(&mut self.history.orders[self.current]);
        self
    }

    pub fn told(&mut self, verb: Verb, status: &str) -> &mut Self {
        let asked = self.wait(1).now;
        self.with(|order| {
            order.calls.push(Call {
                verb,
                status: status.into(),
                moved: false,
                names: Vec::new(),
                asked,
                answered: asked + 1,
            })
        })
    }

    pub fn wait(&mut self, seconds: i64) -> &mut Self {
        self.now += seconds * SECOND;
        self
    }

    /// Counts the first sale's stock.
    pub fn supply(&mut self, total: i64) -> &mut Self {
        let (sale, change, asked) = ("a".into(), Change::Count { version: 1 }, self.wait(1).now);
        self.history.supplies.push(Supply {
            sale,
            change,
            total,
            asked,
            answered: asked + 1,
            taken_again: false,
        });
        self
    }

    /// Adds the event, as the order's last call would have it, to each of the order's sales.
    pub fn event(&mut self, name: &str) -> &mut Self {
        let order = &self.history.orders[self.current];
        let (amendment, norestock) = match order.calls.last().map(|call| call.verb) {
            Some(Verb::Amend { id, delta, norestock }) if name == "amended" => {
                (Some((id.to_string(), delta)), norestock)
            }
            verb => (None, verb == Some(WRITE_OFF)),
        };
        for books in self.sales.iter_mut().filter(|books| order.sales.contains(&books.sale)) {
            let earlier: Vec<_> = books.events.iter().filter(|event| event.order == order.id).collect();
            let state = earlier.iter().map(|event| event.name.clone()).rfind(|name| name != "amended");
            let quantity = earlier.last().map_or(order.quantity, |event| event.quantity);
            books.events.push(Event {
                name: name.into(),
                order: order.id.clone(),
                buyer: order.buyer.clone(),
                quantity: quantity + amendment.as_ref().map_or(0, |(_, delta)| *delta),
                data: order.data.clone(),
                at: self.now,
                deadline: (name == "held").then_some(self.now + order.hold_ms * 1000),
                from: state.filter(|state| name == "amended" || state == "queued" || state == "expired"),
                amendment: amendment.clone(),
                norestock,
                names: Vec::new(),
            });
        }
        self
    }

    /// Gives each sale the orders and totals of a server that made these events.
    pub fn close(&mut self) -> &mut Self {
        for books in &mut self.sales {
            let mut ledger = Ledger::of(&books.sale);
            for event in &books.events {
                ledger.line_after(event).into_iter().for_each(|line| ledger.write(&event.order, line));
            }
            draw::rank(&mut ledger, books);
            books.totals = ledger.totals(Supplied::to(&books.sale, &self.history).in_the_end());
            books.queue = (1..).zip(ledger.queue).collect();
            books.orders = ledger.lines.into_iter().map(|(id, line)| (id, line.entry)).collect();
        }
        self
    }

    #[track_caller]
    pub fn trips(&mut self, expected: &[Check]) {
        self.trips_after(|_| {}, expected);
    }

    /// Closes the books, damages those of the first sale, and audits.
    #[track_caller]
    pub fn trips_after(&mut self, damage: impl FnOnce(&mut Books), expected: &[Check]) {
        let mut sales = self.close().sales.clone();
        damage(&mut sales[0]);
        let findings = audit(&self.history, &sales);
        let tripped: BTreeSet<_> = findings.iter().map(|finding| finding.check).collect();
        assert_eq!(tripped, expected.iter().copied().collect(), "{findings:#?}");
    }
}
