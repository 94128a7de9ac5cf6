//! What a server holds about a sale when the run is over.

use std::collections::BTreeMap;

use harness::{Client, Reply};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// An order's state, or an event's name.
    pub state: String,
    pub buyer: String,
    pub quantity: i64,
}

#[derive(Clone, Debug)]
pub struct Books {
    pub sale: String,
    pub stock: i64,
    pub available: i64,
    pub held: i64,
    pub sold: i64,
    /// By order id.
    pub orders: BTreeMap<String, Entry>,
    /// This sale's part of the stream, with the order id of each event.
    pub events: Vec<(String, Entry)>,
}

impl Books {
    pub fn read(client: &mut Client, sale: &str, stream: &str) -> Self {
        let info = client.call(format!("SECKILL.INFO {sale}"));
        let stream = client.call(format!("XRANGE {stream} - +"));
        let events = stream.items().iter().map(|event| &event[1]).filter(|event| event.field("sale") == sale);
        Self {
            sale: sale.to_owned(),
            stock: info.field("stock").int(),
            available: info.field("available").int(),
            held: info.field("held").int(),
            sold: info.field("sold").int(),
            orders: scan(client, sale),
            events: events.map(|event| entry(event, "event")).collect(),
        }
    }
}

fn scan(client: &mut Client, sale: &str) -> BTreeMap<String, Entry> {
    let mut orders = BTreeMap::new();
    let mut cursor = "0".to_owned();
    loop {
        let page = client.call(format!("SECKILL.SCAN {sale} {cursor} COUNT 500"));
        orders.extend(page[1].items().iter().map(|order| entry(order, "state")));
        cursor = page[0].to_string();
        if cursor == "0" {
            return orders;
        }
    }
}

fn entry(map: &Reply, state_field: &str) -> (String, Entry) {
    let text = |field| map.field(field).to_string();
    let quantity = text("quantity").parse().expect("a quantity is a number");
    (text("order"), Entry { state: text(state_field), buyer: text("buyer"), quantity })
}
