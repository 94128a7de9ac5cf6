//! Locks, from their holders' records alone.

use std::collections::{BTreeMap, BTreeSet};

use super::{Check, Findings};
use crate::history::Tenure;

pub fn audit(tenures: &[Tenure], findings: &mut Findings) {
    let mut locks = BTreeMap::<_, Vec<_>>::new();
    for tenure in tenures {
        if tenure.released.is_some_and(|released| 0 < released && released < tenure.locks.len()) {
            findings.add(Check::HalfLocked, format!("{tenure:?}"));
        }
        // A grant that was acknowledged after its lease may have ended gave no right to act.
        if tenure.from < tenure.until {
            tenure.locks.iter().for_each(|lock| locks.entry(lock).or_default().push(tenure));
            if tenure.denied.is_some_and(|denied| denied <= tenure.until) {
                findings.add(Check::LostLock, format!("{tenure:?}"));
            }
        }
    }
    for mut tenures in locks.into_values() {
        tenures.sort_by_key(|tenure| tenure.from);
        check_company(&tenures, findings);
        check_fences(&tenures, findings);
    }
}

fn check_company(tenures: &[&Tenure], findings: &mut Findings) {
    let mut holders = Vec::<&Tenure>::new();
    for &tenure in tenures {
        holders.retain(|holder| holder.until > tenure.from);
        holders.push(tenure);
        if holders.len() > 1 && holders.iter().any(|holder| holder.shared.is_none()) {
            findings.add(Check::TwoHolders, format!("{holders:?}"));
        } else if tenure.shared.is_some_and(|max| max > 0 && holders.len() > max) {
            findings.add(Check::TooManyHolders, format!("{holders:?}"));
        }
    }
}

/// Holders that share can hear of their grants in any order, so among them fences need only differ.
fn check_fences(tenures: &[&Tenure], findings: &mut Findings) {
    let (mut seen, mut last_exclusive) = (BTreeSet::new(), None);
    for tenure in tenures {
        let floor = if tenure.shared.is_some() { last_exclusive } else { seen.last().copied() };
        if !seen.insert(tenure.fence) || floor >= Some(tenure.fence) {
            findings.add(Check::FenceDidNotRise, format!("{tenure:?} after {floor:?}"));
        }
        if tenure.shared.is_none() {
            last_exclusive = Some(tenure.fence);
        }
    }
}
