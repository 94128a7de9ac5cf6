//! How much of a sale's overdue work one command does on its way.

/// How many holds expire, or queued orders are served, in one step.
pub const STEP: usize = 64;
/// More than the one order that a purchase stores, so that purchases always gain on the work that they make.
const LEAST_STEP: usize = 2;
/// After this much work in one millisecond, commands take only `LEAST_STEP` each. That bounds a batch
/// of purchases in a way that its single purchases at the same instant would be bound too.
const WORK_EACH_MS: u16 = 256;

/// A sale's own part. It is no part of the sale's state.
#[derive(Clone, Default)]
pub struct Pace {
    /// The low bits of the millisecond in which `work_done` was done.
    at_ms: u32,
    work_done: u16,
}

impl Pace {
    /// How many holds to expire, or orders to forget, now.
    pub fn step(&mut self, budget: &Budget, now_ms: u64) -> usize {
        if self.at_ms != now_ms as u32 {
            (self.at_ms, self.work_done) = (now_ms as u32, 0);
        }
        if self.work_done < WORK_EACH_MS { budget.step } else { LEAST_STEP }
    }

    pub fn count(&mut self, work: usize) {
        self.work_done = self.work_done.saturating_add(work as u16);
    }
}

/// A command's own part, which the lines of a cart share.
pub struct Budget {
    /// How many more queued orders it may serve.
    pub serves: usize,
    /// How many holds each line may expire, or orders it may forget, at a time.
    pub step: usize,
}

impl Budget {
    #[inline]
    pub fn for_lines(lines: usize) -> Self {
        Self { serves: STEP, step: if lines <= 4 { STEP } else { (4 * STEP / lines).max(LEAST_STEP) } }
    }
}
