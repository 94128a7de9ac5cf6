//! Turns Ctrl-C into unwinding, so that every process and folder is dropped.

use std::panic;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn unwind_on_signals() {
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, INTERRUPTED.clone()).expect("the signal can be caught");
    }
}

/// As the harness's, but it gives up after a signal.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    harness::wait_for(what, || {
        if INTERRUPTED.load(SeqCst) {
            panic::resume_unwind(Box::new("interrupted"));
        }
        probe()
    })
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}
