//! The life of a sale of codes.

use harness::wait_until;

use super::{Deadline, Probe, SHALLOW_PIPELINE};
use crate::run::Run;
use crate::sale::{add_codes, in_batches, purchase, sale_total, split};
use crate::workload::{TAKEN, TAKEN_WITH_NAMES};

/// The most that one command takes.
const CODES_AT_ONCE: usize = 4096;

pub fn million(run: &Run, probe: &mut Probe) {
    let codes = run.size(1_000_000, 2000);
    let (mut client, mut wire) = probe.connect();
    assert_eq!(client.call("SECKILL.CREATE sale 0 LIMIT 1 CODES STREAM events"), "1");
    probe.during("codes being added", || {
        wire.exchange_all(split(0..codes, CODES_AT_ONCE).map(|codes| (add_codes(codes), TAKEN)), 1);
    });
    let deadline = Deadline::after(codes as f64 * 8e-6);
    probe.during("codes being held", || {
        let hold = |index| (deadline.hold(purchase(index)), TAKEN_WITH_NAMES);
        wire.exchange_all((0..codes).map(hold), SHALLOW_PIPELINE);
    });
    deadline.sleep_until_near();
    probe.during("those holds expiring at once", || {
        wait_until("every hold has expired", || sale_total(&mut client, "held") == 0);
    });
    probe.during("codes being sold in batches", || {
        wire.exchange_all(in_batches("", codes..2 * codes, SHALLOW_PIPELINE, TAKEN_WITH_NAMES), 1);
    });
    assert_eq!(sale_total(&mut client, "sold"), codes);
}
