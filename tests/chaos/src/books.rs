//! What a server holds about a sale when the run is over. Its times are put on the clients' clock.

use std::collections::BTreeMap;

use harness::{Client, Reply};

use crate::history::Micros;
use crate::shop::Kind;
use crate::traffic::Traffic;

#[derive(Clone, Debug, Default)]
pub struct Books {
    pub sale: String,
    pub totals: Totals,
    pub start: Option<Micros>,
    pub end: Option<Micros>,
    pub commitment: Option<String>,
    pub seed: Option<String>,
    /// By order id.
    pub orders: BTreeMap<String, Entry>,
    /// The position and the id of each queued order, first to last.
    pub queue: Vec<(i64, String)>,
    /// This sale's part of the stream.
    pub events: Vec<Event>,
    /// Its seats or codes, in the order that they were added.
    pub units: Vec<Unit>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unit {
    /// A code has none until it is sold.
    pub name: Option<String>,
    pub state: String,
    pub order: Option<String>,
}

/// In units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub stock: i64,
    pub available: i64,
    pub shortfall: i64,
    pub held: i64,
    pub sold: i64,
    pub lost: i64,
    pub queued: i64,
}

/// A stored order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub state: String,
    pub buyer: String,
    pub quantity: i64,
    /// The quantity before any amendment.
    pub ordered: i64,
    pub data: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Event {
    pub name: String,
    pub order: String,
    pub buyer: String,
    pub quantity: i64,
    pub data: Option<String>,
    pub at: Micros,
    pub deadline: Option<Micros>,
    pub from: Option<String>,
    /// An amendment's id and delta.
    pub amendment: Option<(String, i64)>,
    pub norestock: bool,
    /// The order's seats or codes.
    pub names: Vec<String>,
}

impl Books {
    /// The books of those of `sales` that exist.
    pub fn read_all(client: &mut Client, sales: &[String], stream: &str, traffic: &Traffic) -> Vec<Self> {
        let mut events = BTreeMap::<_, Vec<_>>::new();
        for entry in client.call(format!("XRANGE {stream} - +")).items() {
            events.entry(entry[1].field("sale").text()).or_default().push(event(&entry[1], traffic));
        }
        let read = |sale: &String| {
            let info = Some(client.call(format!("SECKILL.INFO {sale}"))).filter(|info| !info.is_nil())?;
            let (orders, units) = (scan(client, "SCAN", sale), |field| info.field(field).int());
            let place = |order| Some((number(order, "position")?, text(order, "order")?));
            let mut queue: Vec<_> = orders.iter().filter_map(place).collect();
            queue.sort();
            let listed = if Kind::of(sale) == Kind::Plain { Vec::new() } else { scan(client, "UNITS", sale) };
            Some(Self {
                sale: sale.clone(),
                totals: Totals {
                    stock: units("stock"),
                    available: units("available"),
                    shortfall: units("shortfall"),
                    held: units("held"),
                    sold: units("sold"),
                    lost: units("lost"),
                    queued: units("queued"),
                },
                start: time(&info, "start", traffic),
                end: time(&info, "end", traffic),
                commitment: text(&info, "commitment"),
                seed: text(&info, "seed"),
                orders: orders.iter().map(|order| (order.field("order").text(), entry(order))).collect(),
                queue,
                events: events.remove(sale).unwrap_or_default(),
                units: listed.iter().map(unit).collect(),
            })
        };
        sales.iter().filter_map(read).collect()
    }
}

fn scan(client: &mut Client, command: &str, sale: &str) -> Vec<Reply> {
    let mut items = Vec::new();
    let mut cursor = "0".to_owned();
    loop {
        let page = client.call(format!("SECKILL.{command} {sale} {cursor} COUNT 500"));
        items.extend_from_slice(page[1].items());
        cursor = page[0].to_string();
        if cursor == "0" {
            return items;
        }
    }
}

fn unit(row: &Reply) -> Unit {
    let optional = |index: usize| (!row[index].is_nil()).then(|| row[index].text());
    Unit { name: optional(0), state: row[1].text(), order: optional(2) }
}

pub fn names(list: &Reply) -> Vec<String> {
    list.items().iter().map(Reply::text).collect()
}

fn entry(map: &Reply) -> Entry {
    Entry {
        state: map.field("state").text(),
        buyer: map.field("buyer").to_string(),
        quantity: map.field("quantity").int(),
        ordered: map.field("ordered").int(),
        data: text(map, "data"),
    }
}

pub fn event(map: &Reply, traffic: &Traffic) -> Event {
    Event {
        name: map.field("event").text(),
        order: map.field("order").text(),
        buyer: map.field("buyer").text(),
        quantity: number(map, "quantity").expect("an event has a quantity"),
        data: text(map, "data"),
        at: time(map, "at", traffic).expect("an event has a time"),
        deadline: time(map, "deadline", traffic),
        from: text(map, "from"),
        amendment: text(map, "id").zip(number(map, "delta")),
        norestock: number(map, "norestock") == Some(1),
        names: text(map, "units").unwrap_or_default().lines().map(str::to_owned).collect(),
    }
}

/// `None` for a field that is nil or left out, and for any field of a nil.
pub fn text(map: &Reply, field: &str) -> Option<String> {
    let fields = if map.is_nil() { &[] } else { map.items() };
    let pair = fields.chunks_exact(2).find(|pair| pair[0] == field && !pair[1].is_nil())?;
    Some(pair[1].to_string())
}

fn number(map: &Reply, field: &str) -> Option<i64> {
    text(map, field).map(|text| text.parse().expect("the field is a number"))
}

fn time(map: &Reply, field: &str, traffic: &Traffic) -> Option<Micros> {
    number(map, field).map(|unix_ms| traffic.time_of(unix_ms))
}
