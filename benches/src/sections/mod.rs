//! The sections, in the order that they run. Each file measures one thing and lays out its table.

mod contention;
mod handover;
mod latency;
mod lease;
mod memory;
mod processor;
mod sale;
mod scale;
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
    memory::SECTION,
    latency::SECTION,
    sale::SECTION,
    contention::SECTION,
    handover::SECTION,
    lease::SECTION,
    scale::SECTION,
    stalls::SECTION,
    watchdog::SECTION,
];
