//! The growth of the server's memory for each order, each small sale and each code.

use super::Section;
use crate::run::Run;
use crate::sale::{HOLD, purchase_from, small_sale};
use crate::samples::Samples;
use crate::table::{Table, figure};
use crate::track::Track;
use crate::workload::{PIPELINE_DEPTH, TAKEN, Way, Work, buy};

pub const SECTION: Section = Section { name: "memory", measure, table };

/// Stores that many things on an empty server.
type Fill = fn(&mut Track, Way, usize);

const ROWS: [(&str, usize, Fill); 3] = [
    ("an order and its buyer, in a sale of a million", 1_000_000, sell),
    ("a sale with one order", 200_000, open_small_sales),
    ("a free code of 16 bytes, in a sale of a million", 1_000_000, stock_codes),
];
const WAYS: [Way; 2] = [Way::Module, Way::Lua];

fn measure(run: &Run) -> Samples {
    let mut samples = Samples::default();
    for ((row, number, fill), way) in ROWS.into_iter().flat_map(|row| WAYS.map(|way| (row, way))) {
        let (mut track, number) = (Track::alone(run.server()), run.size(number, 2000));
        let before = track.client.info_int("memory", "used_memory");
        fill(&mut track, way, number);
        let allocated = track.client.info_int("memory", "used_memory") - before;
        samples.add(&[row, way.label()], allocated as f64 / number as f64);
    }
    samples
}

fn sell(track: &mut Track, way: Way, orders: usize) {
    let workload = track.workload(Work::Purchase, way, orders).expect("both ways can sell");
    track.time(&workload, &workload.encode());
}

fn stock_codes(track: &mut Track, way: Way, codes: usize) {
    track.prepare(&track.workload(Work::CodeBatch, way, codes).expect("both ways have codes"));
}

fn open_small_sales(track: &mut Track, way: Way, sales: usize) {
    let requests = (0..sales).flat_map(|index| {
        let sale = small_sale(index);
        if way == Way::Lua {
            let purchase = buy(&track.scripts.purchase, &format!("1 {sale}"), 1, index..index + 1);
            [(format!("HSET {sale} available 100 limit 1"), ":2"), (purchase, TAKEN)]
        } else {
            [
                (format!("SECKILL.CREATE {sale} 100 LIMIT 1 {HOLD}"), ":1"),
                (purchase_from(&sale, index), TAKEN),
            ]
        }
    });
    track.wire.exchange_all(requests, PIPELINE_DEPTH);
}

fn table(samples: &Samples) -> Table {
    let mut table = Table::new(&["What is stored", "seckill, bytes", "Lua, bytes"]);
    for (row, ..) in ROWS {
        let [ours, theirs] = WAYS.map(|way| figure(samples.median(&[row, way.label()])));
        table.row([row, &ours, &theirs]);
    }
    table
}
