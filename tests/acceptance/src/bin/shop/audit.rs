//! Compares the database with the sales, and with what the buyers were told.

use std::collections::BTreeSet;

use harness::{Client, Reply};

use crate::crowd::{Promise, Promises};
use crate::postgres::Postgres;
use crate::{CASES, PHONES, STOCK};

/// An order, or one line of a cart.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Line {
    sale: String,
    id: String,
    buyer: String,
    quantity: i64,
    state: String,
}

impl Line {
    fn from_row(row: &str) -> Self {
        let [sale, id, buyer, quantity, state] = row.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{row} is not five columns");
        };
        let quantity = quantity.parse().expect("a quantity is a number");
        Self { sale: sale.into(), id: id.into(), buyer: buyer.into(), quantity, state: state.into() }
    }

    fn from_map(sale: &str, map: &Reply) -> Self {
        let text = |name| map.field(name).text();
        Self {
            sale: sale.into(),
            id: text("order"),
            buyer: text("buyer"),
            quantity: map.field("quantity").int(),
            state: text("state"),
        }
    }
}

pub fn report(redis: &mut Client, postgres: &Postgres, promises: &Promises) {
    let sales = [scan(redis, PHONES), scan(redis, CASES)].concat();
    let rows = postgres.query("SELECT sale, id, buyer, quantity, state FROM orders");
    let database: Vec<_> = rows.lines().map(Line::from_row).collect();

    println!("\n  {:24}{:>8}{:>12}", "orders", "Redis", "PostgreSQL");
    for (sale, state) in sales.iter().map(|line| (&line.sale, &line.state)).collect::<BTreeSet<_>>() {
        let count = |lines: &[Line]| lines.iter().filter(|it| (&it.sale, &it.state) == (sale, state)).count();
        println!("  {sale:14}{state:10}{:>8}{:>12}", count(&sales), count(&database));
    }
    check(&sales, &database, promises, STOCK).unwrap_or_else(|fault| panic!("{fault}"));
    println!("\nThe database has the same {} lines as the sales, and no cart is split.", sales.len());
    println!(
        "Each of the crowd's {} acknowledged orders is there exactly once, as promised.",
        promises.len()
    );
    println!("{STOCK} phones went to {STOCK} buyers.");
}

fn scan(redis: &mut Client, sale: &str) -> Vec<Line> {
    let (mut lines, mut cursor) = (Vec::new(), "0".to_owned());
    loop {
        let page = redis.call(format!("SECKILL.SCAN {sale} {cursor} COUNT 500"));
        lines.extend(page[1].items().iter().map(|map| Line::from_map(sale, map)));
        cursor = page[0].to_string();
        if cursor == "0" {
            return lines;
        }
    }
}

fn check(sales: &[Line], database: &[Line], promises: &Promises, stock: i64) -> Result<(), String> {
    if let Some(line) = sales.iter().find(|line| !database.contains(line)) {
        return Err(format!("the database lacks {line:?}"));
    }
    if database.len() != sales.len() {
        return Err(format!("the database has {} rows for {} lines", database.len(), sales.len()));
    }
    let sold: Vec<_> = database.iter().filter(|line| line.sale == PHONES && line.state == "sold").collect();
    let units: i64 = sold.iter().map(|line| line.quantity).sum();
    let buyers = sold.iter().map(|line| &line.buyer).collect::<BTreeSet<_>>().len() as i64;
    if (units, buyers) != (stock, stock) {
        return Err(format!("{units} phones of {stock} went to {buyers} buyers"));
    }
    let find = |sale: &str, id: &str| database.iter().find(|line| line.sale == sale && line.id == id);
    let state = |sale: &str, id: &str| find(sale, id).map(|line| line.state.as_str());
    if let Some(line) = database.iter().find(|line| state(PHONES, &line.id) != Some(&line.state)) {
        return Err(format!("the cart {} is split", line.id));
    }
    for (id, &promise) in promises {
        let (expected_state, expected_cases) = match promise {
            Promise::Queued => ("queued", 0),
            Promise::Held => ("held", 0),
            Promise::Abandoned => ("expired", 0),
            Promise::Cancelled => ("cancelled", 0),
            Promise::Paid { cases } => ("sold", cases),
        };
        let cases = find(CASES, id).filter(|line| line.state == "sold").map_or(0, |line| line.quantity);
        if (state(PHONES, id), cases) != (Some(expected_state), expected_cases) {
            return Err(format!("{id} was promised {promise:?}"));
        }
    }
    Ok(())
}

#[test]
fn the_audit_catches_planted_faults() {
    let audit = |sales: &str, database: &str, id: &str, promise| {
        let lines = |rows: &str| {
            rows.replace('P', PHONES).replace('C', CASES).split(',').map(Line::from_row).collect::<Vec<_>>()
        };
        check(&lines(sales), &lines(database), &[(id.into(), promise)].into(), 2).err().unwrap_or_default()
    };
    let good = "P o1 b1 1 sold,P o2 b2 1 expired,P o3 b3 1 sold,C o1 b1 2 sold";
    let paid = Promise::Paid { cases: 2 };
    let in_database = |database: &str| audit(good, database, "o1", paid);
    let in_both = |rows: &str| audit(rows, rows, "o1", paid);
    assert_eq!(in_both(good), "");
    assert!(in_database(&good.replace("P o2 b2 1 expired,", "")).contains("lacks"));
    assert!(in_database(&good.replace("expired", "held")).contains("lacks"));
    assert_eq!(in_database(&format!("{good},P o4 b4 1 held")), "the database has 5 rows for 4 lines");
    assert_eq!(in_both(&good.replace("expired", "sold")), "3 phones of 2 went to 3 buyers");
    assert_eq!(in_both(&good.replace("b3", "b1")), "2 phones of 2 went to 1 buyers");
    assert_eq!(in_both(&good.replace("2 sold", "2 expired")), "the cart o1 is split");
    assert_eq!(in_both(&good.replace("2 sold", "1 sold")), "o1 was promised Paid { cases: 2 }");
    assert_eq!(audit(good, good, "o2", Promise::Held), "o2 was promised Held");
    assert_eq!(audit(good, good, "lost", Promise::Queued), "lost was promised Queued");
}
