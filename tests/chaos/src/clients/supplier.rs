//! Adds stock a little more slowly than it sells, so that the sales are always about to sell out. It sends
//! deliveries and warehouse counts, and some counts are lower than what has been taken.

use super::Actor;
use crate::history::{Change, Supply};
use crate::session::Answer;
use crate::shop::{Kind, OPENING_STOCK, add_units};

pub fn work(actor: &mut Actor) {
    let sales = actor.shop.sales();
    let mut totals = sales.each_ref().map(|_| OPENING_STOCK);
    let mut supplies = Vec::new();
    while !actor.is_closing_time() {
        actor.session.traffic.pause(actor.rng.u64(15..45));
        let which = actor.rng.usize(..sales.len());
        // A count overwrites the total, so the first sale gets none: there, a lost delivery shows for good.
        let kind = Kind::of(&sales[which]);
        let change = if which > 0 && kind == Kind::Plain && actor.one_in(3) {
            totals[which] += actor.pick(&[-3, -1, 2, 4, 5]);
            Change::Count { version: supplies.len() + 1 }
        } else {
            let units = actor.rng.i64(1..=if kind == Kind::Seats { 4 } else { 2 });
            totals[which] += units;
            Change::Restock { id: actor.unique("delivery"), units }
        };
        let (sale, total) = (sales[which].clone(), totals[which]);
        let Answer { reply, asked, answered, .. } = actor.session.request(&line(&sale, &change, total));
        assert_eq!(reply[0], "OK", "{change:?} of {sale}");
        supplies.push(Supply { sale, change, total, asked, answered, taken_again: false });
    }

    // Newest first, so that each sale's last count, which is a repeat, comes before those that are stale.
    let mut recounted = Vec::new();
    for supply in supplies.iter_mut().rev() {
        let reply = actor.session.request(&line(&supply.sale, &supply.change, supply.total)).reply;
        supply.taken_again = match supply.change {
            Change::Restock { .. } => reply[2].int() > 0,
            Change::Count { .. } if recounted.contains(&supply.sale) => reply[0] != "STALE",
            Change::Count { .. } => {
                recounted.push(supply.sale.clone());
                reply[0] != "OK"
            }
        };
    }
    actor.history.supplies = supplies;
}

fn line(sale: &str, change: &Change, total: i64) -> String {
    match change {
        Change::Restock { id, units } if Kind::of(sale) != Kind::Plain => add_units(sale, id, *units),
        Change::Restock { id, units } => format!("SECKILL.RESTOCK {sale} {units} {id}"),
        Change::Count { version } => format!("SECKILL.SETSTOCK {sale} {total} {version}"),
    }
}
