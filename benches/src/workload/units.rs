//! Codes and seats.

use std::iter::once;
use std::ops::Range;

use super::scripts::buy;
use super::{BATCH_SIZE, PIPELINE_DEPTH, SETTLED, Scripts, TAKEN_WITH_NAMES, Way, Workload, pipelines};
use crate::sale::{HOLD, add_codes, add_units, batch_of, buyer, code, order, split};

/// As in seats.lua, which leaves a byte of the bitmap between two rows.
const ROW_SEATS: usize = 40;
const ROW_BITS: usize = 48;
const PARTY: usize = 4;

pub fn codes(way: Way, steps: usize, scripts: &Scripts) -> Workload {
    if way == Way::Lua {
        let fill = split(0..steps, PIPELINE_DEPTH)
            .map(|codes| format!("RPUSH codes {}", Vec::from_iter(codes.map(code)).join(" ")));
        return Workload {
            steps,
            setup: once("HSET sale limit 1".into()).chain(fill).collect(),
            pipelines: pipelines(steps, 1, |step| {
                (buy(&scripts.code, "2 sale codes", 1, step), TAKEN_WITH_NAMES)
            }),
            totals: vec![("LLEN codes", None, 0), ("HLEN sale", None, 2 * steps + 1)],
        };
    }
    let fill = split(0..steps, PIPELINE_DEPTH).map(add_codes);
    Workload {
        steps,
        setup: once("SECKILL.CREATE sale 0 LIMIT 1 CODES".into()).chain(fill).collect(),
        pipelines: pipelines(steps, BATCH_SIZE, |batch| (batch_of("sale", batch), TAKEN_WITH_NAMES)),
        totals: vec![("SECKILL.INFO sale", Some("sold"), steps)],
    }
}

/// Parties fill an empty hall from the front.
pub fn seats(way: Way, steps: usize, scripts: &Scripts) -> Workload {
    let rows = (steps * PARTY).div_ceil(ROW_SEATS);
    let left = rows * ROW_SEATS - steps * PARTY;
    if way == Way::Lua {
        let fill = (0..rows).map(|row| format!("BITFIELD free SET i{ROW_SEATS} {} -1", row * ROW_BITS));
        let request = |step| (buy(&scripts.seats, "2 sale free", PARTY, step), TAKEN_WITH_NAMES);
        return Workload {
            steps,
            setup: once(format!("HSET sale available {} limit {PARTY}", rows * ROW_SEATS))
                .chain(fill)
                .collect(),
            pipelines: pipelines(steps, 1, request),
            totals: vec![("BITCOUNT free", None, left), ("HLEN sale", None, 2 * steps + 3)],
        };
    }
    Workload {
        steps,
        setup: hall(rows, &format!("LIMIT {PARTY}")),
        pipelines: pipelines(steps, 1, |step| (together(step.start), TAKEN_WITH_NAMES)),
        totals: vec![("SECKILL.INFO sale", Some("available"), left)],
    }
}

/// Parties hold the few runs of four that are left among single seats, and give them back.
pub fn crowded_hall(seats: usize, steps: usize) -> Workload {
    // The runs that the smallest hall has.
    const PARTIES_AT_ONCE: usize = 25;
    let turn = |parties: Range<usize>| {
        let hold = |index| (format!("{} {HOLD}", together(index)), TAKEN_WITH_NAMES);
        let cancel = |index| (format!("SECKILL.CANCEL sale {}", order(index)), SETTLED);
        parties.clone().map(hold).chain(parties.map(cancel))
    };
    let pipeline = |steps| split(steps, PARTIES_AT_ONCE).flat_map(turn).collect();
    Workload {
        steps,
        pipelines: split(0..steps, PIPELINE_DEPTH).map(pipeline).collect(),
        ..nearly_full(seats)
    }
}

pub fn seat_maps(seats: usize, steps: usize) -> Workload {
    // Deeper, and the replies would measure the growth of the output buffer.
    const DEPTH: usize = 4;
    let pipeline = |steps: Range<usize>| vec![("SECKILL.SEATMAP sale".into(), "$12500\r\n"); steps.len()];
    Workload { steps, pipelines: split(0..steps, DEPTH).map(pipeline).collect(), ..nearly_full(seats) }
}

/// Of each ten rows, one has a run of four free, one is full, and the others have two single seats free.
fn nearly_full(seats: usize) -> Workload {
    let rows = seats / ROW_SEATS;
    let sell = |row: usize| {
        let first = row * 7 % (ROW_SEATS / 2);
        let is_free = |place| match row % 10 {
            0 => false,
            9 => (first..first + PARTY).contains(&place),
            _ => place % (ROW_SEATS / 2) == first,
        };
        let sold: Vec<_> =
            (0..ROW_SEATS).filter(|&place| !is_free(place)).map(|place| seat(row, place)).collect();
        format!("SECKILL.DECR sale ORDER row-{row} PICK {} {}", sold.len(), sold.join(" "))
    };
    Workload {
        setup: hall(rows, "").into_iter().chain((0..rows).map(sell)).collect(),
        totals: vec![("SECKILL.INFO sale", Some("available"), seats / 20)],
        ..Workload::default()
    }
}

fn hall(rows: usize, settings: &str) -> Vec<String> {
    let add_row = |row| add_units(row, (0..ROW_SEATS).map(|place| seat(row, place)));
    once(format!("SECKILL.CREATE sale 0 {settings} SEATS")).chain((0..rows).map(add_row)).collect()
}

fn seat(row: usize, place: usize) -> String {
    format!("{row}-{place}")
}

fn together(index: usize) -> String {
    format!("SECKILL.DECR sale {PARTY} BUYER {} ORDER {} TOGETHER", buyer(index), order(index))
}
