//! How much of each kind of thing the auditor had to look at. A clean audit of nothing would prove nothing.

use crate::books::{Books, Event};
use crate::history::{Change, History, Order, Tenure, Verb, Wish};
use crate::shop::Kind;

pub fn count(history: &History, books: &[Books]) -> Vec<(&'static str, usize)> {
    let orders = |is_one: fn(&Order) -> bool| history.orders.iter().filter(|order| is_one(order)).count();
    let events = |is_one: fn(&Event) -> bool| {
        books.iter().flat_map(|books| &books.events).filter(|event| is_one(event)).count()
    };
    let tenures = |is_one: fn(&Tenure) -> bool| {
        history.tenures.iter().filter(|tenure| tenure.from < tenure.until && is_one(tenure)).count()
    };
    let later_calls = history.orders.iter().flat_map(|order| &order.calls[1..]);
    let counts = history.supplies.iter().filter(|supply| matches!(supply.change, Change::Count { .. }));
    let codes =
        books.iter().filter(|books| Kind::of(&books.sale) == Kind::Codes).flat_map(|books| &books.units);
    vec![
        ("acknowledged orders", orders(Order::is_acknowledged)),
        ("acknowledged carts", orders(|order| order.is_acknowledged() && order.sales.len() > 1)),
        ("resends of acknowledged orders", later_calls.filter(|call| call.verb == Verb::Buy).count()),
        ("sold-out refusals", orders(|order| order.calls[0].status == "SOLDOUT")),
        ("orders of seats together", orders(|order| order.is_acknowledged() && order.wish == Wish::Together)),
        (
            "requests for chosen seats",
            orders(|order| matches!(order.wish, Wish::Pick(_)) || order.swap.is_some()),
        ),
        ("codes sold", codes.filter(|unit| unit.name.is_some()).count()),
        ("stream events", events(|_| true)),
        ("events that a reader saw", history.seen.len()),
        ("amendments", events(|event| event.name == "amended")),
        ("returns without restocking", events(|event| event.norestock)),
        ("late payments", events(|event| event.from.as_deref() == Some("expired"))),
        ("warehouse counts", counts.count()),
        ("orders served from a queue", events(is_served)),
        ("draws", history.raffles.len()),
        ("exclusive lock tenures", tenures(|tenure| tenure.shared.is_none())),
        ("read lock tenures", tenures(|tenure| tenure.shared == Some(0))),
        ("semaphore tenures", tenures(|tenure| tenure.shared > Some(0))),
        ("tenures of several locks", tenures(|tenure| tenure.locks.len() > 1)),
    ]
}

fn is_served(event: &Event) -> bool {
    event.from.as_deref() == Some("queued") && matches!(event.name.as_str(), "held" | "sold")
}
