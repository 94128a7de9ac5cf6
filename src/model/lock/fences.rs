//! The source of fences, which rise whatever the clock does.

/// No clock gives this much. A made-up fence in a restored lock must not use up the room above it.
const HIGHEST_BELIEVED: u64 = 1 << 62;

#[derive(Default)]
pub struct Fences {
    highest: u64,
}

impl Fences {
    pub fn observe(&mut self, fence: u64) {
        self.highest = self.highest.max(fence.min(HIGHEST_BELIEVED));
    }

    pub fn draw(&mut self, now_us: u64) -> u64 {
        self.highest = now_us.max(self.highest + 1);
        self.highest
    }
}
