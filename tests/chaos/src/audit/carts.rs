//! Every line of a cart must have had the same life, whether or not its buyer ever heard of it.

use std::collections::BTreeMap;

use super::{Check, Findings};
use crate::books::Books;
use crate::history::Order;

pub fn audit(orders: &[Order], sales: &[Books], findings: &mut Findings) {
    let mut lives = BTreeMap::<_, Vec<_>>::new();
    for books in sales {
        for event in &books.events {
            lives.entry((&books.sale, &event.order)).or_default().push((
                &event.name,
                event.quantity,
                event.deadline,
            ));
        }
    }
    for cart in orders.iter().filter(|order| order.sales.len() > 1) {
        let lines: Vec<_> = cart.sales.iter().map(|sale| lives.get(&(sale, &cart.id))).collect();
        if lines.iter().any(|line| *line != lines[0]) {
            findings.add(Check::SplitCart, format!("{cart:?} went as {lines:?}"));
        }
    }
}
