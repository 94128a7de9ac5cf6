//! The one way in which commands and tasks write to sales and counters.

use super::events;
use super::host::Host;
use super::state::Engine;
use super::transaction::{self, Bars, Transaction};

/// Opens the keys for `work`, which decides and applies. Then it replicates, notifies and sends events.
#[inline(always)]
pub fn write<H: Host, R>(
    engine: &mut Engine<H>,
    host: &mut H,
    names: &[H::Str],
    bars: Bars,
    work: impl FnOnce(&mut Transaction<H>) -> R,
) -> R {
    let outcome = transaction::run(engine, host, names, bars, work);
    events::publish(engine, host, names);
    outcome
}
