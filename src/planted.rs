//! Faults that the simulator can put back, to show that it finds them. It brings its own version of
//! this file; in the module none is ever on.

#[inline(always)]
pub const fn is_planted(_fault: &str) -> bool {
    false
}
