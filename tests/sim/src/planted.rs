//! Faults that can be put back into the module's code, which asks for each by name.

use std::cell::Cell;

/// Each fault, with the scenario that must find it and words from what it must find.
pub const FAULTS: [(&str, &str, &str); 8] = [
    ("hand-overs go first", "handover-flood", "while locks were handed over"),
    ("one queue for all work", "mass-expiry", "lost its lock"),
    ("writes do not help", "purchase-flood", "fell behind"),
    ("each sale polls", "missing-stream", "busy"),
    ("all waiters in one task", "crowd", "stalled"),
    ("polls by the wall clock", "clock-steps", "plain lock"),
    ("a rest outlasts a clock step", "clock-steps", "RETAIN"),
    ("an inner watchdog replaces", "mixed", "lost its lock"),
];

thread_local! {
    static PLANTED: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// For the runs on this thread.
pub fn plant(fault: &'static str) {
    PLANTED.set(Some(fault));
}

#[inline]
pub fn is_planted(fault: &str) -> bool {
    PLANTED.get() == Some(fault)
}
