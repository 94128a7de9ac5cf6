//! Purchases of one unit, each by a new buyer, from a sale with a limit.

use super::scripts::buy;
use super::{BATCH_SIZE, SETTLED, STOCK, Scripts, TAKEN, Way, Work, Workload, pipelines};
use crate::sale::{HOLD, batch_of, order, purchase};

const SOLD_OUT: &str = "*3\r\n$7\r\nSOLDOUT\r\n";
const SOLD_OUT_STOCK: usize = 1000;

pub fn workload(work: Work, way: Way, steps: usize, scripts: &Scripts) -> Workload {
    let sale = Sale::for_work(work, steps);
    let mut workload = if way == Way::Module { sale.in_module() } else { sale.in_lua(way, scripts) };
    if sale.has_stream {
        workload.totals.push(("XLEN events", None, if sale.is_confirmed { 2 * steps } else { steps }));
    }
    if sale.has_holds {
        let wait = if way == Way::Module { ("SECKILL.SYNC", "+OK\r\n") } else { ("WAIT 1 0", ":1\r\n") };
        workload.pipelines.iter_mut().for_each(|pipeline| pipeline.push((wait.0.into(), wait.1)));
    }
    workload
}

struct Sale {
    steps: usize,
    is_batched: bool,
    is_sold_out: bool,
    has_stream: bool,
    has_holds: bool,
    is_confirmed: bool,
    stock: usize,
    /// How many it has in the end.
    orders: usize,
    held: usize,
    reply: &'static str,
}

impl Sale {
    fn for_work(work: Work, steps: usize) -> Self {
        let is_sold_out = matches!(work, Work::SoldOut | Work::SoldOutBatch);
        let (has_holds, is_confirmed) = (work.is_replicated(), work == Work::HoldBatchConfirm);
        let (stock, orders, reply) =
            if is_sold_out { (SOLD_OUT_STOCK, SOLD_OUT_STOCK, SOLD_OUT) } else { (STOCK, steps, TAKEN) };
        Self {
            steps,
            is_batched: work.is_batched(),
            is_sold_out,
            has_stream: has_holds || work == Work::Stream,
            has_holds,
            is_confirmed,
            stock,
            orders,
            held: if has_holds && !is_confirmed { steps } else { 0 },
            reply,
        }
    }

    /// Those who have bought a sold-out sale's stock.
    fn winners(&self) -> impl Iterator<Item = usize> {
        (STOCK..).take(if self.is_sold_out { self.stock } else { 0 })
    }

    fn in_module(&self) -> Workload {
        let Self { steps, stock, orders, held, reply, .. } = *self;
        let (hold, nowait) = if self.has_holds { (HOLD, " NOWAIT") } else { ("", "") };
        let stream = if self.has_stream { "STREAM events" } else { "" };
        let mut setup = vec![format!("SECKILL.CREATE sale {stock} LIMIT 1 {hold} {stream}")];
        setup.extend(self.winners().map(purchase));
        let mut requests = if self.is_batched {
            pipelines(steps, BATCH_SIZE, |batch| (batch_of(&format!("sale{nowait}"), batch), reply))
        } else {
            pipelines(steps, 1, |step| (purchase(step.start) + nowait, reply))
        };
        if self.is_confirmed {
            let confirm = |index| format!("SECKILL.CONFIRM sale {} NOWAIT", order(index));
            requests.extend(pipelines(steps, 1, |step| (confirm(step.start), SETTLED)));
        }
        let totals = [("available", stock - orders), ("orders", orders), ("buyers", orders), ("held", held)];
        let totals = totals.map(|(field, total)| ("SECKILL.INFO sale", Some(field), total)).into();
        Workload { steps, setup, pipelines: requests, totals }
    }

    fn in_lua(&self, way: Way, scripts: &Scripts) -> Workload {
        let Self { steps, stock, orders, held, reply, .. } = *self;
        let mut setup = vec![format!("HSET sale available {stock} limit 1"), "SET left 0".into()];
        setup.extend(self.winners().map(|index| buy(&scripts.purchase, "1 sale", 1, index..index + 1)));
        let keys = match (self.has_holds, self.has_stream) {
            (true, _) => "3 sale events deadlines",
            (_, true) => "2 sale events",
            _ => "1 sale",
        };
        let (script, keys, size) = match way {
            Way::LuaBatch => (&scripts.batch, keys, BATCH_SIZE),
            _ if self.is_sold_out => (&scripts.sold_out, "2 sale left", 1),
            _ => (&scripts.purchase, keys, 1),
        };
        let mut requests = pipelines(steps, size, |purchases| (buy(script, keys, 1, purchases), reply));
        if self.is_confirmed {
            let confirm = |index| format!("{} {keys} {}", scripts.confirm, order(index));
            requests.extend(pipelines(steps, 1, |step| (confirm(step.start), SETTLED)));
        }
        let totals = vec![
            ("HGET sale available", None, stock - orders),
            // A field for each order and for each buyer, the stock and the limit.
            ("HLEN sale", None, 2 * orders + 2),
            ("ZCARD deadlines", None, held),
        ];
        Workload { steps, setup, pipelines: requests, totals }
    }
}
