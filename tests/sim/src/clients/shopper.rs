//! A client that buys, pays, edits, cancels and restocks, and resends whatever has an unknown outcome.

use super::{Action, Checks, Client};
use crate::checks::sales::{
    CART, DRAWN, FIRST_ROW_SEATS, FORGETFUL, HALL, QUEUED, SALES, Told, VOUCHERS, sale,
};
use crate::engine::reply::{Counts, Reply};
use crate::world::World;

const BUYERS: u64 = 400;

struct Sent {
    line: String,
    sales: Vec<&'static str>,
    /// Each order that it is about, in the order of a batch's replies.
    orders: Vec<String>,
    /// What a success tells of them.
    tells: Option<Told>,
}

#[derive(Default)]
pub struct Shopper {
    /// Until its outcome is known.
    sent: Option<Sent>,
    recent: Vec<(Vec<&'static str>, String)>,
}

fn on_sales(command: &str, sales: &[&str]) -> String {
    match sales {
        [sale] => format!("seckill.{command} {sale}"),
        _ => format!("seckill.m{command} {} {}", sales.len(), sales.join(" ")),
    }
}

impl Shopper {
    fn buy(&mut self, world: &mut World, checks: &mut Checks) -> Sent {
        let random = &mut world.random;
        let sales =
            [&CART[..], &[QUEUED], &[DRAWN], &[FORGETFUL], &[HALL], &[VOUCHERS]][random.usize(..6)].to_vec();
        let queue =
            if sales.len() == 1 && sales[0] != FORGETFUL && random.u8(..4) != 0 { " QUEUE" } else { "" };
        let hold = if random.u8(..4) == 0 { format!(" HOLD {}", random.u64(..300)) } else { String::new() };
        let count = if sales.len() == 1 && random.u8(..4) == 0 { random.usize(2..6) } else { 1 };
        let orders: Vec<_> = (0..count).map(|_| format!("o{}", checks.next_number())).collect();
        let (first_seat, way) = (random.u64(..FIRST_ROW_SEATS - 5), random.u8(..3));
        // Few enough to meet the hall's limit in each period.
        let buyers = if sales == [HALL] { 12 } else { BUYERS };
        let mut purchase = || ([1, 1, 2, 3, 5][random.usize(..5)], random.u64(..buyers), random.bool());
        let line = if let [order] = &orders[..] {
            let (quantity, buyer, has_data) = purchase();
            let (quantities, data) =
                (format!(" {quantity}").repeat(sales.len()), if has_data { " DATA price" } else { "" });
            let seats: String = (first_seat..).take(quantity).map(|seat| format!(" s{seat}")).collect();
            let choice = match way {
                0 if sales == [HALL] => format!(" PICK {quantity}{seats}"),
                1 if sales == [HALL] => " TOGETHER".into(),
                _ => queue.into(),
            };
            format!(
                "{}{quantities} BUYER b{buyer} ORDER {order}{hold}{choice}{data}",
                on_sales("decr", &sales)
            )
        } else {
            let purchases = orders.iter().map(|order| {
                let (quantity, buyer, has_data) = purchase();
                format!(" {quantity} b{buyer} {order} {}", if has_data { "price" } else { "" })
            });
            format!(
                "seckill.batch {}{hold}{queue} PURCHASES {count}{}",
                sales[0],
                purchases.collect::<String>()
            )
        };
        self.recent.extend(orders.iter().map(|order| (sales.clone(), order.clone())));
        self.recent.drain(..self.recent.len().saturating_sub(12));
        Sent { line, sales, orders, tells: Some(Told::Placed) }
    }

    fn settle(&mut self, world: &mut World, checks: &mut Checks) -> Option<Sent> {
        let (sales, order) = world.random.choice(&self.recent)?.clone();
        let hall = sale(world, HALL);
        let seat = hall
            .order(order.as_bytes())
            .and_then(|order| Some(hall.names_of(&order)?.next()?.escape_ascii().to_string()));
        let random = &mut world.random;
        let swap =
            seat.zip(Some(format!("s{}", random.u64(..FIRST_ROW_SEATS)))).filter(|(old, new)| old != new);
        let no_restock = if random.u8(..6) == 0 { " NORESTOCK" } else { "" };
        let amend = |delta: i32, id, rest| format!("{} a{id}{rest}", format!(" {delta}").repeat(sales.len()));
        let (command, rest, tells) = match random.u8(..9) {
            _ if swap.is_some() && random.u8(..3) == 0 => {
                let (old, new) = swap?;
                ("amend", format!(" 0 a{}{no_restock} DROP 1 {old} PICK 1 {new}", checks.next_number()), None)
            }
            0..3 => ("confirm", String::new(), Some(Told::Paid)),
            3 => ("cancel", String::new(), Some(Told::Returned)),
            4 | 5 => ("refund", no_restock.into(), Some(Told::Returned)),
            6 => ("extend", format!(" {}", random.u64(1..400)), None),
            7 => ("amend", amend(1, checks.next_number(), ""), None),
            _ => ("amend", amend(-1, checks.next_number(), no_restock), None),
        };
        Some(Sent {
            line: format!("{} {order}{rest}", on_sales(command, &sales)),
            sales,
            orders: vec![order],
            tells,
        })
    }

    fn supply(world: &mut World, checks: &mut Checks) -> Sent {
        let name = SALES[world.random.usize(..SALES.len())];
        let (number, sale) = (checks.next_number(), sale(world, name));
        let total = sale.stock() + sale.lost() - sale.shortfall();
        let sale_has_names = sale.unit_kind().is_some();
        let line = match world.random.u8(..6) {
            more if sale_has_names => {
                let names: String = (0..=more).map(|unit| format!(" {number}-{unit}")).collect();
                format!("seckill.addunits {name} r{number} UNITS {}{names}", more + 1)
            }
            0 if name != DRAWN => format!(
                "seckill.setstock {name} {} {number}",
                (total + 6).saturating_sub(world.random.u64(..12))
            ),
            _ => format!("seckill.restock {name} {} r{number}", world.random.u64(1..8)),
        };
        Sent { line, sales: Vec::new(), orders: Vec::new(), tells: None }
    }
}

impl Client for Shopper {
    fn act(&mut self, world: &mut World, checks: &mut Checks, is_closing_time: bool) -> Action {
        if self.sent.is_none() && !is_closing_time {
            self.sent = match world.random.u8(..40) {
                0..8 => Some(self.buy(world, checks)),
                8..17 => self.settle(world, checks),
                17 => Some(Self::supply(world, checks)),
                _ => None,
            };
        }
        match &self.sent {
            Some(sent) if world.random.bool() => Action::Send(sent.line.clone(), Some(0)),
            _ => Action::Sleep(world.random.u64(1..30)),
        }
    }

    fn hear(&mut self, _: &World, checks: &mut Checks, reply: &Reply) {
        let Some(Sent { sales, orders, tells, line }) = self.sent.take_if(|_| !reply.is_unknown()) else {
            return;
        };
        let statuses = match reply {
            Reply::ManyCounts(all) => all.iter().map(|&Counts(status, ..)| status).collect(),
            Reply::Array(all) if orders.len() > 1 => all.iter().map(Reply::status).collect(),
            Reply::Error(_) if !["OOM", "NOREPLICAS"].contains(&reply.status()) => {
                panic!("{line} got {reply:?}")
            }
            _ => vec![reply.status()],
        };
        for (order, status) in orders.iter().zip(statuses) {
            let told = match status {
                "OK" => tells,
                "QUEUED" => Some(Told::Placed),
                "SOLD" => Some(Told::Paid),
                "CANCELLED" | "REFUNDED" if sales.len() == 1 => Some(Told::Returned),
                // A late payment that has been refused can never sell.
                "EXPIRED" if tells == Some(Told::Paid) && sales.len() == 1 => Some(Told::Returned),
                _ => None,
            };
            told.inspect(|&told| sales.iter().for_each(|sale| checks.sales.tell(sale, order, told)));
        }
    }

    fn lose_connection(&mut self, _: &World, _: &mut Checks, _: bool) {}
}
