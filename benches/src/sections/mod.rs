//! The sections, in the order that they run. Each file measures one thing and lays out its table.

mod amend;
mod batch;
mod contention;
mod draw;
mod handover;
mod held;
mod kinds;
mod latency;
mod lease;
mod memory;
mod processor;
mod queue;
mod readers;
mod sale;
mod scale;
mod shared;
mod stalls;
mod watchdog;

use crate::chart::Chart;
use crate::run::Run;
use crate::samples::{Record, Samples};
use crate::table::Table;

pub struct Section {
    pub name: &'static str,
    pub measure: fn(&Run) -> Samples,
    pub table: fn(&[Record]) -> Table,
    pub chart: Option<Chart>,
}

pub const SECTIONS: &[Section] = &[
    processor::SECTION,
    batch::SECTION,
    memory::SECTION,
    latency::SECTION,
    held::SECTION,
    sale::SECTION,
    contention::SECTION,
    kinds::SECTION,
    handover::SECTION,
    shared::SECTION,
    lease::SECTION,
    scale::SECTION,
    amend::SECTION,
    queue::SECTION,
    stalls::SECTION,
    draw::SECTION,
    watchdog::SECTION,
    readers::SECTION,
];
