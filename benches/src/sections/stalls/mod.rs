//! The longest stall while very large things are made, used and removed. Each row is the worst of several phases,
//! whose own figures are printed as they end.

mod codes;
mod draw;
mod locks;
mod probe;
mod sales;

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::Section;
use crate::run::Run;
use crate::samples::Samples;
use crate::table::{Table, figure};
use probe::Probe;

pub const SECTION: Section = Section { name: "stalls", measure, table };

/// The server runs a pipeline without a break, so a deep one would be the longest stall.
const SHALLOW_PIPELINE: usize = 100;

type Story = fn(&Run, &mut Probe);

const ROWS: [(&str, Story); 7] = [
    ("The server is idle", idle),
    (
        "A sale takes ten million orders, a million holds expire at once, and it is scanned and unlinked",
        sales::large,
    ),
    ("A million small sales are made, and a hold in each expires at once", sales::small),
    ("A million buyers enter a raffle, and half of them win", draw::raffle),
    ("A million codes are added and held, and then expire and are sold", codes::million),
    ("A lock gains 65,536 holders, and is deleted", locks::shared),
    ("100,000 locks are taken and renewed by `WATCHDOG`", locks::watched),
];

fn measure(run: &Run) -> Samples {
    let mut samples = Samples::default();
    for (row, story) in ROWS {
        let mut probe = Probe::new(run.server().start());
        story(run, &mut probe);
        samples.add(&[row], probe.longest_stall_ms);
    }
    samples
}

fn idle(run: &Run, probe: &mut Probe) {
    probe.during("an idle server", || sleep(Duration::from_millis(run.size(2000, 50) as u64)));
}

fn table(samples: &Samples) -> Table {
    let mut table = Table::new(&["What happens", "Longest stall, ms"]);
    ROWS.into_iter().for_each(|(row, _)| table.row([row, &figure(samples.median(&[row]))]));
    table
}

/// A moment at which many holds end together.
struct Deadline(Instant);

impl Deadline {
    fn after(seconds: f64) -> Self {
        Self(Instant::now() + Duration::from_secs_f64(0.2 + seconds))
    }

    fn hold(&self, purchase: String) -> String {
        format!("{purchase} HOLD {}", self.0.saturating_duration_since(Instant::now()).as_millis() + 1)
    }

    fn sleep_until_near(&self) {
        sleep(self.0.saturating_duration_since(Instant::now() + Duration::from_millis(100)));
    }
}
