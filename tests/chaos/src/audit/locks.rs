//! Locks, from their holders' records alone.

use super::{Check, Findings};
use crate::history::Tenure;

pub fn audit(tenures: &[Tenure], findings: &mut Findings) {
    // A grant that was acknowledged after its lease may have ended gave no right to act.
    let mut tenures: Vec<_> = tenures.iter().filter(|tenure| tenure.from < tenure.until).collect();
    tenures.sort_by_key(|tenure| (&tenure.lock, tenure.from));

    // In this order, any overlap or falling fence also shows between two neighbours.
    for pair in tenures.windows(2).filter(|pair| pair[0].lock == pair[1].lock) {
        if pair[1].from < pair[0].until {
            findings.add(Check::TwoHolders, format!("{pair:?}"));
        }
        if pair[1].fence <= pair[0].fence {
            findings.add(Check::FenceDidNotRise, format!("{pair:?}"));
        }
    }
    for tenure in tenures.iter().filter(|tenure| tenure.denied.is_some_and(|denied| denied <= tenure.until)) {
        findings.add(Check::LostLock, format!("{tenure:?}"));
    }
}
