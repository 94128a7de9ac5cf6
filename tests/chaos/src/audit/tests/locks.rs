use super::case::{Case, SECOND};
use crate::audit::Check::{self, *};
use crate::history::Tenure;

/// Three exclusive holders of one lock, for a second each and a second apart.
#[track_caller]
fn assert_caught(plant: impl FnOnce(&mut [Tenure]), expected: &[Check]) {
    let tenure = |n: i64| Tenure {
        locks: vec!["lock".into()],
        token: format!("t{n}"),
        shared: None,
        fence: 10 + n,
        from: 2 * n * SECOND,
        until: (2 * n + 1) * SECOND,
        denied: None,
        released: Some(1),
    };
    let mut case = Case::new();
    case.history.tenures = (0..3).map(tenure).collect();
    plant(&mut case.history.tenures);
    case.trips(expected);
}

/// Has all three hold at once, each with its `max`.
fn overlap(maxes: [Option<usize>; 3]) -> impl Fn(&mut [Tenure]) {
    move |tenures| {
        for (tenure, max) in tenures.iter_mut().zip(maxes) {
            (tenure.shared, tenure.until) = (max, 9 * SECOND);
        }
    }
}

fn add_lock(tenure: &mut Tenure, lock: &str) {
    tenure.locks.push(lock.into());
    tenure.released = Some(tenure.locks.len());
}

#[test]
fn two_holders_of_one_lock() {
    assert_caught(|tenures| tenures[0].until = 2 * SECOND + 1, &[TwoHolders]);
    assert_caught(|tenures| tenures[0].until = 2 * SECOND, &[]);
}

#[test]
fn a_writer_beside_readers() {
    assert_caught(overlap([Some(0); 3]), &[]);
    assert_caught(overlap([None, Some(0), Some(0)]), &[TwoHolders]);
    assert_caught(overlap([Some(0), Some(0), None]), &[TwoHolders]);
}

#[test]
fn a_semaphore_past_its_max() {
    assert_caught(overlap([Some(3); 3]), &[]);
    assert_caught(overlap([Some(2); 3]), &[TooManyHolders]);
}

#[test]
fn a_second_holder_of_one_of_several_locks() {
    let other_lock_meanwhile =
        |tenures: &mut [Tenure]| (tenures[1].locks, tenures[1].from) = (vec!["other".into()], 1);
    assert_caught(other_lock_meanwhile, &[]);
    let and_first_has_both = |tenures: &mut [Tenure]| {
        other_lock_meanwhile(tenures);
        add_lock(&mut tenures[0], "other");
    };
    assert_caught(and_first_has_both, &[TwoHolders]);
}

#[test]
fn several_locks_of_which_only_some_were_held() {
    assert_caught(|tenures| add_lock(&mut tenures[0], "other"), &[]);
    assert_caught(|tenures| tenures[0].locks.push("other".into()), &[HalfLocked]);
}

#[test]
fn a_holder_denied_within_its_lease() {
    assert_caught(|tenures| tenures[0].denied = Some(SECOND), &[LostLock]);
    assert_caught(|tenures| tenures[0].denied = Some(SECOND + 1), &[]);
}

#[test]
fn a_fence_that_falls_or_repeats() {
    assert_caught(|tenures| tenures[2].fence = 9, &[FenceDidNotRise]);
    assert_caught(|tenures| tenures[2].fence = 11, &[FenceDidNotRise]);
    assert_caught(|tenures| (tenures[2].shared, tenures[2].fence) = (Some(0), 9), &[FenceDidNotRise]);
    assert_caught(|tenures| (tenures[1].shared, tenures[1].fence) = (Some(0), 13), &[FenceDidNotRise]);
}

#[test]
fn readers_have_fences_of_their_own_in_any_order() {
    let last_has = |fence| {
        move |tenures: &mut [Tenure]| {
            overlap([Some(0); 3])(tenures);
            tenures[2].fence = fence;
        }
    };
    assert_caught(last_has(9), &[]);
    assert_caught(last_has(10), &[FenceDidNotRise]);
}
