//! Compares the database with the sale, and with what the buyers were told.

use std::collections::BTreeSet;

use harness::{Client, Reply};

use crate::postgres::Postgres;
use crate::{SALE, STOCK};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Order {
    id: String,
    buyer: String,
    quantity: i64,
    state: String,
}

impl Order {
    fn from_row(row: &str) -> Self {
        let [id, buyer, quantity, state] = row.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{row} is not four columns");
        };
        let quantity = quantity.parse().expect("a quantity is a number");
        Self { id: id.into(), buyer: buyer.into(), quantity, state: state.into() }
    }

    fn from_map(map: &Reply) -> Self {
        let text = |name| map.field(name).text();
        Self {
            id: text("order"),
            buyer: text("buyer"),
            quantity: map.field("quantity").int(),
            state: text("state"),
        }
    }
}

pub fn report(redis: &mut Client, postgres: &Postgres, paid: &[String]) {
    let sale = scan(redis);
    let rows = postgres.query("SELECT id, buyer, quantity, state FROM orders");
    let database: Vec<_> = rows.lines().map(Order::from_row).collect();

    println!("\n  {:10}{:>10}{:>12}", "orders", "the sale", "PostgreSQL");
    for state in ["held", "sold", "expired"] {
        let count = |orders: &[Order]| orders.iter().filter(|order| order.state == state).count();
        println!("  {state:10}{:>10}{:>12}", count(&sale), count(&database));
    }
    let mut clicks = |status| redis.info_int("seckill", &format!("seckill_purchases_{status}"));
    println!(
        "  Clicks that took nothing: {} repeats, {} over the limit, {} sold out.\n",
        clicks("repeated"),
        clicks("limit"),
        clicks("soldout")
    );
    check(&sale, &database, paid, STOCK).unwrap_or_else(|fault| panic!("{fault}"));
    println!("The database has each of the sale's {} orders exactly once, in the same state.", sale.len());
    println!("{STOCK} units went to {STOCK} buyers, and every accepted payment is among them.");
}

fn scan(redis: &mut Client) -> Vec<Order> {
    let (mut orders, mut cursor) = (Vec::new(), "0".to_owned());
    loop {
        let page = redis.call(format!("SECKILL.SCAN {SALE} {cursor} COUNT 500"));
        orders.extend(page[1].items().iter().map(Order::from_map));
        cursor = page[0].to_string();
        if cursor == "0" {
            return orders;
        }
    }
}

fn check(sale: &[Order], database: &[Order], paid: &[String], stock: i64) -> Result<(), String> {
    if let Some(order) = sale.iter().find(|order| !database.contains(order)) {
        return Err(format!("the database lacks {order:?}"));
    }
    if database.len() != sale.len() {
        return Err(format!("the database has {} rows for {} orders", database.len(), sale.len()));
    }
    let sold: Vec<_> = database.iter().filter(|order| order.state == "sold").collect();
    let units: i64 = sold.iter().map(|order| order.quantity).sum();
    let buyers = sold.iter().map(|order| &order.buyer).collect::<BTreeSet<_>>().len() as i64;
    if (units, buyers) != (stock, stock) {
        return Err(format!("{units} units of {stock} went to {buyers} buyers"));
    }
    match paid.iter().find(|&id| !sold.iter().any(|order| order.id == *id)) {
        Some(id) => Err(format!("{id} was paid for and is not sold")),
        None => Ok(()),
    }
}

#[test]
fn the_audit_catches_planted_faults() {
    let audit = |sale: &str, database: &str, paid: &str| {
        let orders = |rows: &str| rows.split(',').map(Order::from_row).collect::<Vec<_>>();
        check(&orders(sale), &orders(database), &[paid.into()], 2).err().unwrap_or_default()
    };
    let good = "o1 b1 1 sold,o2 b2 1 expired,o3 b3 1 sold";
    assert_eq!(audit(good, good, "o1"), "");
    assert!(audit(good, "o1 b1 1 sold,o3 b3 1 sold", "o1").contains("lacks"));
    assert!(audit(good, &good.replace("expired", "held"), "o1").contains("lacks"));
    assert_eq!(audit(good, &format!("{good},o1 b1 1 sold"), "o1"), "the database has 4 rows for 3 orders");
    assert_eq!(audit(good, good, "o2"), "o2 was paid for and is not sold");
    let oversold = good.replace("expired", "sold");
    assert_eq!(audit(&oversold, &oversold, "o1"), "3 units of 2 went to 3 buyers");
    let greedy = good.replace("b3", "b1");
    assert_eq!(audit(&greedy, &greedy, "o1"), "2 units of 2 went to 1 buyers");
}
