//! The commands that make and change orders, and the record of their answers.

use harness::Reply;

use super::{Actor, command_on};
use crate::books::names;
use crate::history::{Call, Order, Verb, Wish};
use crate::session::Answer;
use crate::shop::EXTENSION_MS;

impl Actor<'_> {
    /// An order of one unit, sold at once to a buyer who has no other, that is yet to be sent.
    pub(super) fn new_order(&mut self, sales: &[String]) -> Order {
        let id = self.unique("order");
        Order { sales: sales.into(), buyer: format!("buyer-of-{id}"), id, quantity: 1, ..Order::default() }
    }

    /// Sends a new order, with `options` added to it, and keeps it.
    pub(super) fn buy(&mut self, mut order: Order, options: &str) -> &Call {
        let data = order.data.as_ref().map_or_else(String::new, |data| format!("DATA {data}"));
        let answer = self.session.request(&format!("{} {data} {options}", line(&order, Verb::Buy)));
        order.calls.push(call(Verb::Buy, &answer.reply, &answer));
        self.history.orders.push(order);
        &self.history.orders[self.history.orders.len() - 1].calls[0]
    }

    /// Sends `count` orders like `first` in one `BATCH`, each for a buyer that `buyer` names.
    pub(super) fn buy_batch(&mut self, first: &Order, count: usize, buyer: impl Fn(&mut Self) -> String) {
        let queue = if first.may_queue { "QUEUE" } else { "" };
        let mut line =
            format!("SECKILL.BATCH {} HOLD {} {queue} PURCHASES {count}", first.sales[0], first.hold_ms);
        let mut orders = Vec::new();
        for _ in 0..count {
            let (id, buyer, quantity) = (self.unique("order"), buyer(self), self.rng.i64(1..=3));
            let data = format!("data-of-{id}");
            line += &format!(" {quantity} {buyer} {id} {data}");
            orders.push(Order { id, buyer, quantity, data: Some(data), ..first.clone() });
        }
        let answer = self.session.request(&line);
        assert_eq!(answer.reply.items().len(), count, "{line}");
        for (mut order, reply) in orders.into_iter().zip(answer.reply.items()) {
            order.calls.push(call(Verb::Buy, reply, &answer));
            self.history.orders.push(order);
        }
    }

    /// Does something more with the order at `index` of the history, if it was acknowledged.
    pub(super) fn follow_up(&mut self, index: usize, verb: Verb) {
        let order = &mut self.history.orders[index];
        if order.is_acknowledged() {
            // A repeat must keep the first data.
            let data = if verb == Verb::Buy { "DATA of-a-repeat" } else { "" };
            let answer = self.session.request(&format!("{} {data}", line(order, verb)));
            order.calls.push(call(verb, &answer.reply, &answer));
        }
    }

    /// Does anything at all to one of the last `among` orders, whatever has become of it.
    pub(super) fn revisit(&mut self, among: usize) {
        let orders = self.history.orders.iter().enumerate().rev().take(among);
        let acknowledged: Vec<_> =
            orders.filter(|(_, order)| order.is_acknowledged()).map(|(index, _)| index).collect();
        let Some(index) = self.rng.choice(acknowledged) else { return };
        let (amend, refund) = (self.amendment(index), self.refund(index));
        let verb = self.pick(&[
            Verb::Buy,
            Verb::Buy,
            Verb::Confirm,
            Verb::Confirm,
            Verb::Confirm,
            Verb::Cancel,
            amend,
            refund,
        ]);
        self.follow_up(index, verb);
    }

    pub(super) fn amendment(&mut self, index: usize) -> Verb {
        let (id, delta) = (self.history.orders[index].calls.len(), self.pick(&[-2, -1, -1, -1, 1, 1, 2]));
        Verb::Amend { id, delta, norestock: delta < 0 && self.one_in(3) }
    }

    pub(super) fn refund(&mut self, index: usize) -> Verb {
        // The reply to a resend would not tell whether an order that queued had any units to lose.
        let has_queued = self.history.orders[index].calls[0].status == "QUEUED";
        Verb::Refund { norestock: !has_queued && self.one_in(4) }
    }

    /// Sends every acknowledged purchase and amendment once more.
    pub(super) fn resend_everything(&mut self) {
        for index in 0..self.history.orders.len() {
            let calls = self.history.orders[index].calls.iter().filter(|call| call.succeeded());
            let amendments = calls.map(|call| call.verb).filter(|verb| matches!(verb, Verb::Amend { .. }));
            for verb in Vec::from_iter(amendments.chain([Verb::Buy])) {
                self.follow_up(index, verb);
            }
        }
    }
}

fn line(order: &Order, verb: Verb) -> String {
    let Order { sales, id, buyer, hold_ms, .. } = order;
    let for_each_line = |number: i64| format!("{number} ").repeat(sales.len());
    let flag = |is_set, name| if is_set { name } else { "" };
    let (name, arguments) = match verb {
        Verb::Buy => {
            let (quantities, queue) = (for_each_line(order.quantity), flag(order.may_queue, "QUEUE"));
            let wish = match &order.wish {
                Wish::Any => String::new(),
                Wish::Together => "TOGETHER".into(),
                Wish::Pick(seats) => format!("PICK {} {}", seats.len(), seats.join(" ")),
            };
            ("DECR", format!("{quantities} BUYER {buyer} ORDER {id} HOLD {hold_ms} {queue} {wish}"))
        }
        Verb::Extend => ("EXTEND", format!("{id} {EXTENSION_MS}")),
        Verb::Confirm => ("CONFIRM", id.clone()),
        Verb::Cancel => ("CANCEL", id.clone()),
        Verb::Refund { norestock } => ("REFUND", format!("{id} {}", flag(norestock, "NORESTOCK"))),
        Verb::Amend { id: amendment, delta: 0, .. } => {
            let [dropped, picked] = order.swap.as_ref().expect("only a swap leaves the quantity as it is");
            ("AMEND", format!("{id} 0 {amendment} DROP 1 {dropped} PICK 1 {picked}"))
        }
        Verb::Amend { id: amendment, delta, norestock } => {
            ("AMEND", format!("{id} {} {amendment} {}", for_each_line(delta), flag(norestock, "NORESTOCK")))
        }
    };
    format!("{} {arguments}", command_on(sales, name))
}

/// `reply` is the answer's, or one part of a batch's.
fn call(verb: Verb, reply: &Reply, answer: &Answer) -> Call {
    let moved = matches!(verb, Verb::Buy | Verb::Amend { .. }) && reply[2].int() > 0;
    let names = reply.items().get(3).filter(|_| verb == Verb::Buy).map(names).unwrap_or_default();
    Call { verb, status: reply[0].text(), moved, names, asked: answer.asked, answered: answer.answered }
}
