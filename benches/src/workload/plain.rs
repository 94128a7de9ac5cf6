//! Work that needs no sale.

use super::{GRANTED, STOCK, Scripts, TAKEN, Way, Workload, pipelines};
use crate::sale::purchase;

const LOCK_NAMES: usize = 100;

pub fn counter(way: Way, steps: usize, scripts: &Scripts) -> Workload {
    let take = if way == Way::Lua { format!("{} 1", scripts.counter) } else { "SECKILL.DECR".into() };
    Workload {
        steps,
        setup: vec![format!("SET counter {STOCK}")],
        pipelines: pipelines(steps, 1, |_| (format!("{take} counter 1"), TAKEN)),
        totals: vec![("GET counter", None, STOCK - steps)],
    }
}

pub fn locks(way: Way, steps: usize, scripts: &Scripts) -> Workload {
    let pipelines = pipelines(steps, 1, |step| {
        let turn = step.start / 2;
        // The token is as long as a UUID.
        let (key, token) = (format!("lock:{}", turn % LOCK_NAMES), format!("token-{turn:030}"));
        match (way, step.start.is_multiple_of(2)) {
            (Way::Lua, true) => (format!("{} 2 {key} fence:{key} 30000 {token}", scripts.lock), GRANTED),
            (Way::Lua, false) => (format!("{} 1 {key} {token}", scripts.unlock), ":1\r\n"),
            (_, true) => (format!("SECKILL.LOCK {key} 30000 TOKEN {token}"), GRANTED),
            (_, false) => (format!("SECKILL.UNLOCK {key} {token}"), ":1\r\n"),
        }
    });
    let fences = if way == Way::Lua { LOCK_NAMES } else { 0 };
    Workload { steps, setup: Vec::new(), pipelines, totals: vec![("DBSIZE", None, fences)] }
}

/// They have a purchase's arguments.
pub fn empty_commands(steps: usize) -> Workload {
    let empty = |index| purchase(index).replacen("SECKILL.DECR", "BENCH.EMPTY", 1);
    Workload {
        steps,
        pipelines: pipelines(steps, 1, |step| (empty(step.start), ":0\r\n")),
        ..Workload::default()
    }
}
