//! A client that buys, pays, edits, cancels and restocks, and resends whatever has an unknown outcome.

use super::{Action, Checks, Client};
use crate::checks::sales::{CART, DRAWN, FORGETFUL, QUEUED, Told, sale};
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
        let sales = [&CART[..], &[QUEUED], &[DRAWN], &[FORGETFUL]][random.usize(..4)].to_vec();
        let queue =
            if sales.len() == 1 && sales[0] != FORGETFUL && random.u8(..4) != 0 { " QUEUE" } else { "" };
        let hold = if random.u8(..4) == 0 { format!(" HOLD {}", random.u64(..300)) } else { String::new() };
        let count = if sales.len() == 1 && random.u8(..4) == 0 { random.usize(2..6) } else { 1 };
        let orders: Vec<_> = (0..count).map(|_| format!("o{}", checks.next_number())).collect();
        let mut purchase = || ([1, 1, 2, 3, 5][random.usize(..5)], random.u64(..BUYERS), random.bool());
        let line = if let [order] = &orders[..] {
            let (quantity, buyer, has_data) = purchase();
            let (quantities, data) =
                (format!(" {quantity}").repeat(sales.len()), if has_data { " DATA price" } else { "" });
            format!(
                "{}{quantities} BUYER b{buyer} ORDER {order}{hold}{queue}{data}",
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
        let random = &mut world.random;
        let (sales, order) = random.choice(&self.recent)?.clone();
        let no_restock = if random.u8(..6) == 0 { " NORESTOCK" } else { "" };
        let amend = |delta: i32, id, rest| format!("{} a{id}{rest}", format!(" {delta}").repeat(sales.len()));
        let (command, rest, tells) = match random.u8(..9) {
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
        let name = [CART[0], CART[1], QUEUED, DRAWN, FORGETFUL][world.random.usize(..5)];
        let (number, sale) = (checks.next_number(), sale(world, name));
        let total = sale.stock() + sale.lost() - sale.shortfall();
        let line = match world.random.u8(..6) {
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
