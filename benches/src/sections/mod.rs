//! The sections, in the order that they run. Each measures one thing and lays out its table.

mod builds;
mod latency;
mod locks;
mod memory;
mod processor;
mod sale;
mod stalls;

use crate::run::Run;
use crate::samples::Samples;
use crate::table::Table;

pub struct Section {
    pub name: &'static str,
    pub measure: fn(&Run) -> Samples,
    pub table: fn(&Samples) -> Table,
}

/// Those that have a table in the manual.
pub const PUBLISHED: [&Section; 7] = [
    &processor::REPLICATED,
    &processor::ALONE,
    &latency::SECTION,
    &sale::SECTION,
    &locks::SECTION,
    &memory::SECTION,
    &stalls::SECTION,
];

/// It needs another build of the module.
pub const BUILDS: &Section = &builds::SECTION;
