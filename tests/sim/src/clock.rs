//! The fake clock, which moves only when it is told to.

use std::cell::Cell;
use std::rc::Rc;

use crate::engine::host::Clock;

const WALL_AT_START_US: u64 = 1_800_000_000_000_000;

#[derive(Clone, Default)]
pub struct FakeClock {
    monotonic_us: Rc<Cell<u64>>,
    stepped_us: Rc<Cell<i64>>,
}

impl FakeClock {
    pub fn pass_us(&self, length_us: u64) {
        self.monotonic_us.set(self.monotonic_us.get() + length_us);
    }

    /// Steps the wall clock alone.
    pub fn step_ms(&self, change_ms: i64) {
        self.stepped_us.set(self.stepped_us.get() + change_ms * 1000);
    }

    /// Since the run began.
    pub fn elapsed_ms(&self) -> u64 {
        self.monotonic_us.get() / 1000
    }
}

impl Clock for FakeClock {
    fn now_us(&self) -> u64 {
        (WALL_AT_START_US + self.monotonic_us.get()).saturating_add_signed(self.stepped_us.get())
    }

    fn monotonic_us(&self) -> u64 {
        self.monotonic_us.get()
    }
}
