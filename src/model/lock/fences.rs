//! The source of fences, which rise whatever the clock does.

/// No clock reaches this. A higher fence in a restored lock counts as this, so that fences cannot overflow.
pub const HIGHEST_PLAUSIBLE: u64 = 1 << 62;

#[derive(Default)]
pub struct Fences {
    highest: u64,
}

impl Fences {
    /// Makes later fences higher than one that was loaded or replicated.
    pub fn observe(&mut self, fence: u64) {
        self.highest = self.highest.max(fence.min(HIGHEST_PLAUSIBLE));
    }

    pub fn issue(&mut self, now_us: u64) -> u64 {
        self.highest = now_us.max(self.highest + 1);
        self.highest
    }
}
