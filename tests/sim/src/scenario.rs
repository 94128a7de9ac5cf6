//! The scenarios by name, and running one from a seed.

use std::panic::{self, AssertUnwindSafe};

use crate::world::World;
use crate::{checks, floods, mixed, quiet, safety};

/// No turn of background work may take longer.
const MAX_STALL_US: u64 = 10_000;

#[derive(Clone, Copy)]
pub struct Scenario {
    pub name: &'static str,
    play: fn(&mut World),
}

/// The first is chance alone. The others follow a script: on a quiet server, and then beside a flood.
pub const SCENARIOS: &[Scenario] = &[
    Scenario { name: "mixed", play: mixed::play },
    Scenario { name: "quiet-timer", play: quiet::timer::play },
    Scenario { name: "quiet-tracking", play: quiet::tracking::play },
    Scenario { name: "quiet-waiters", play: quiet::waiters::play },
    Scenario { name: "quiet-watchdogs", play: quiet::watchdogs::play },
    Scenario { name: "quiet-mlocks", play: quiet::mlocks::play },
    Scenario { name: "quiet-queue", play: quiet::queue::play },
    Scenario { name: "quiet-replicas", play: quiet::replicas::play },
    Scenario { name: "grace", play: safety::grace::play },
    Scenario { name: "restarts", play: safety::restarts::play },
    Scenario { name: "handover-flood", play: floods::locks::handover_flood },
    Scenario { name: "crowd", play: floods::locks::crowd },
    Scenario { name: "overlapping-readers", play: floods::locks::overlapping_readers },
    Scenario { name: "mlock-crowd", play: floods::mlocks::crowd },
    Scenario { name: "mlock-starvation", play: floods::mlocks::starvation },
    Scenario { name: "inner-call-after-close", play: floods::locks::inner_call_after_close },
    Scenario { name: "mass-expiry", play: floods::sales::mass_expiry },
    Scenario { name: "purchase-flood", play: floods::sales::purchase_flood },
    Scenario { name: "missing-stream", play: floods::sales::missing_stream },
    Scenario { name: "clock-steps", play: floods::clock::clock_steps },
];

#[derive(Debug, PartialEq, Eq)]
pub struct Report {
    pub steps: u64,
    /// See `World::trace`.
    pub trace: u64,
    /// What went wrong, and when by the fake clock.
    pub finding: Option<String>,
}

impl Scenario {
    pub fn named(name: &str) -> Option<Self> {
        SCENARIOS.iter().copied().find(|scenario| scenario.name == name)
    }

    pub fn run(self, seed: u64) -> Report {
        let mut world = World::new(seed);
        world.is_verbose = std::env::var_os("VERBOSE").is_some();
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            (self.play)(&mut world);
            assert!(
                world.longest_stall_us <= MAX_STALL_US,
                "the server stalled for {} µs",
                world.longest_stall_us
            );
            let end_ms = world.now_ms() + 60_000;
            while !world.check_replica() {
                assert!(world.now_ms() < end_ms, "the replica never caught up");
                world.run_for(1);
            }
            checks::leaks::check(&mut world);
        }));
        let finding = outcome.err().map(|panic| {
            let text =
                panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            format!("at {} ms: {}", world.now_ms(), text.unwrap_or("a panic"))
        });
        Report { steps: world.steps, trace: world.trace(), finding }
    }
}
