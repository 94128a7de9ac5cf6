//! The server's processor time for pipelined work, by the module and by Lua.

use super::Section;
use crate::samples::Samples;
use crate::table::{Table, figure};
use crate::track::Track;
use crate::workload::Way;
use crate::workload::Work::{self, *};

pub const REPLICATED: Section = Section {
    name: "orders",
    measure: |run| Track::replicated(run.server()).race(&ORDERS, run.size(13, 1), run.size(20_480, 1024)),
    table: replicated_table,
};

pub const ALONE: Section = Section {
    name: "processor",
    measure: |run| Track::alone(run.server()).race(&COMMANDS, run.size(21, 1), run.size(10_240, 1024)),
    table: lone_table,
};

const ORDERS: [Work; 3] = [Hold, HoldBatch, HoldBatchConfirm];
const COMMANDS: [Work; 11] =
    [Counter, Lock, Purchase, Batch, SoldOut, SoldOutBatch, CodeBatch, Seats, SmallHall, LargeHall, SeatMap];
const HEADINGS: [&str; 5] = ["Work", "seckill, µs", "Lua, µs", "Times as fast", "Beside Lua in batches"];

fn replicated_table(samples: &Samples) -> Table {
    let mut table = Table::new(&[&HEADINGS[..], &["Replica: seckill, µs", "Lua, µs"]].concat());
    for work in ORDERS {
        let replica = [Way::Module, Way::Lua].map(|way| micros(samples, work, way, "replica"));
        table.row([&cells(samples, work)[..], &replica].concat());
    }
    table
}

fn lone_table(samples: &Samples) -> Table {
    let mut table = Table::new(&HEADINGS);
    COMMANDS.into_iter().for_each(|work| table.row(cells(samples, work)));
    let floor = micros(samples, SoldOut, Way::Empty, "primary");
    table.row(["for scale, a module command that does nothing", &floor, "", "", ""]);
    table
}

fn cells(samples: &Samples, work: Work) -> [String; 5] {
    let series = |way: Way| [work.label(), way.label(), "primary"];
    let gain = |way| samples.has(&series(way)).then(|| samples.ratio(&series(way), &series(Way::Module)));
    [
        work.label().into(),
        micros(samples, work, Way::Module, "primary"),
        micros(samples, work, Way::Lua, "primary"),
        gain(Way::Lua).map(|gain| gain.to_string()).unwrap_or_default(),
        gain(Way::LuaBatch).map(|gain| figure(gain.median)).unwrap_or_default(),
    ]
}

/// Empty if the work is not done that way.
fn micros(samples: &Samples, work: Work, way: Way, server: &str) -> String {
    let series = [work.label(), way.label(), server];
    if samples.has(&series) { figure(samples.median(&series) / 1e3) } else { String::new() }
}
