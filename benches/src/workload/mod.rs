//! Each piece of work and each way of doing it: the data it needs, its commands and the totals it must leave.

mod plain;
mod purchases;
mod scripts;
mod units;

use std::ops::Range;

use clap::ValueEnum;
use harness::Client;

use crate::sale::split;
use crate::wire::{Batch, Request};
pub use scripts::{Scripts, buy};

/// More than any run sells, and of a size that a shop might have.
pub const STOCK: usize = 100_000_000;
pub const TAKEN: &str = "*3\r\n$2\r\nOK\r\n";
pub const TAKEN_WITH_NAMES: &str = "*4\r\n$2\r\nOK\r\n";
pub const QUEUED: &str = "*3\r\n$6\r\nQUEUED\r\n";
pub const GRANTED: &str = "*2\r\n";
const SETTLED: &str = "*2\r\n$2\r\nOK\r\n";

/// In steps. Deep enough that system calls are a small part of a command's cost.
pub const PIPELINE_DEPTH: usize = 1024;
const BATCH_SIZE: usize = 64;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Work {
    Counter,
    Lock,
    Purchase,
    Batch,
    Stream,
    SoldOut,
    SoldOutBatch,
    Hold,
    HoldBatch,
    HoldBatchConfirm,
    CodeBatch,
    Seats,
    SmallHall,
    LargeHall,
    SeatMap,
}

impl Work {
    pub fn label(self) -> &'static str {
        match self {
            Self::Counter => "a unit from a counter",
            Self::Lock => "a lock or an unlock",
            Self::Purchase => "a purchase",
            Self::Batch => "a purchase, in batches of 64",
            Self::Stream => "a purchase with an event",
            Self::SoldOut => "`SOLDOUT`",
            Self::SoldOutBatch => "`SOLDOUT`, in batches of 64",
            Self::Hold => "a hold",
            Self::HoldBatch => "a hold, in batches of 64",
            Self::HoldBatchConfirm => "such a hold and its `CONFIRM`",
            Self::CodeBatch => "a code, in batches of 64",
            Self::Seats => "four seats together",
            Self::SmallHall => "the same and its `CANCEL`, among 10,000 seats that are 95% sold",
            Self::LargeHall => "the same among 100,000",
            Self::SeatMap => "`SEATMAP` of 100,000 seats",
        }
    }

    /// Whether it runs as a careful shop would run it: with a stream, the AOF and a replica.
    pub fn is_replicated(self) -> bool {
        matches!(self, Self::Hold | Self::HoldBatch | Self::HoldBatchConfirm)
    }

    fn is_batched(self) -> bool {
        matches!(self, Self::Batch | Self::SoldOutBatch | Self::HoldBatch | Self::HoldBatchConfirm)
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Way {
    Module,
    /// One call of a script for each step
    Lua,
    /// One call of a script for each batch
    LuaBatch,
    /// A module's command that does nothing
    Empty,
}

impl Way {
    pub fn label(self) -> &'static str {
        match self {
            Self::Module => "seckill",
            Self::Lua => "Lua",
            Self::LuaBatch => "Lua in batches",
            Self::Empty => "an empty command",
        }
    }
}

#[derive(Default)]
pub struct Workload {
    /// How many purchases, or other things that the work counts, the pipelines do.
    pub steps: usize,
    setup: Vec<String>,
    pub pipelines: Vec<Vec<Request>>,
    /// Each is a command, the field to take if it gives a map, and the number that it must give in the end.
    totals: Vec<(&'static str, Option<&'static str>, usize)>,
}

impl Workload {
    /// It has about that many steps. `None` if the work cannot be done that way.
    pub fn new(work: Work, way: Way, steps: usize, scripts: &Scripts) -> Option<Self> {
        Some(match (work, way) {
            (Work::SoldOut, Way::Empty) => plain::empty_commands(steps),
            (_, Way::Empty) => return None,
            (_, Way::LuaBatch) if !work.is_batched() => return None,
            (Work::Counter, _) => plain::counter(way, steps, scripts),
            (Work::Lock, _) => plain::locks(way, steps, scripts),
            (Work::CodeBatch, _) => units::codes(way, steps, scripts),
            (Work::Seats, _) => units::seats(way, steps, scripts),
            (Work::SmallHall | Work::LargeHall | Work::SeatMap, Way::Lua) => return None,
            (Work::SmallHall, _) => units::crowded_hall(10_000, steps),
            (Work::LargeHall, _) => units::crowded_hall(100_000, steps),
            (Work::SeatMap, _) => units::seat_maps(100_000, steps / 16),
            _ => purchases::workload(work, way, steps, scripts),
        })
    }

    /// Empties the server and makes what the work starts from.
    pub fn prepare(&self, client: &mut Client) {
        assert_eq!(client.call("FLUSHALL SYNC"), "OK");
        for reply in self.setup.chunks(PIPELINE_DEPTH).flat_map(|lines| client.pipeline(lines)) {
            assert!(!reply.is_error(), "{reply}");
        }
    }

    pub fn encode(&self) -> Vec<Batch> {
        self.pipelines.iter().map(|requests| requests.iter().cloned().collect()).collect()
    }

    /// Checks what the pipelines must have left.
    pub fn verify(&self, client: &mut Client) {
        for &(command, field, total) in &self.totals {
            let reply = client.call(command);
            assert_eq!(
                *field.map_or(&reply, |field| reply.field(field)),
                total.to_string(),
                "{command} {field:?}"
            );
        }
    }
}

/// Makes pipelines of a request for each `size` steps.
fn pipelines(steps: usize, size: usize, request: impl Fn(Range<usize>) -> Request) -> Vec<Vec<Request>> {
    split(0..steps, PIPELINE_DEPTH).map(|steps| split(steps, size).map(&request).collect()).collect()
}
