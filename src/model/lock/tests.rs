//! The lock's own tests. The simulator checks what locks promise to clients.

use super::*;
use crate::codec::limits::{MAX_LOCK_ENTRIES, MAX_LOCK_HOLDERS};
use crate::codec::payload::{Effect, Persistent, digest, reloaded};
use crate::codec::wire::Reader;

const INNER: Entry = Some(b"inner");

fn claim<'a>(token: &'a str, entry: Entry<'a>, max_holders: Option<usize>) -> Claim<'a> {
    Claim { token: token.as_bytes(), entry, ttl_ms: 1000, watchdog_ms: None, max_holders }
}

fn join(token: &str, fence: u64, lease_end_ms: u64) -> LockEffect<'_> {
    LockEffect::Join { token: token.as_bytes(), fence, entry: None, lease_end_ms }
}

/// Shared by `a` until 100 and by `b` until 200.
fn shared_by_two() -> Lock {
    let mut lock = Lock::exclusive(b"a", 1, None);
    lock.apply(&LockEffect::Share { lease_end_ms: 100 }).unwrap();
    lock.apply(&join("b", 2, 200)).unwrap();
    lock
}

#[test]
fn fences_rise_when_the_clock_stands_still_or_steps_back() {
    let mut fences = Fences::default();
    assert_eq!([500, 500, 100, 900].map(|now_us| fences.issue(now_us)), [500, 501, 502, 900]);
    fences.observe(2000);
    assert_eq!(fences.issue(901), 2001);
    fences.observe(i64::MAX as u64);
    assert!(fences.issue(902) < i64::MAX as u64);
}

#[test]
fn the_last_entry_lets_go() {
    let mut lock = Lock::exclusive(b"t", 7, None);
    let again = |is_new_entry| Ok(Acquisition::Again { fence: 7, is_new_entry, entries: 2 });
    assert_eq!(LockState::of(&lock, || 0).decide_lock(&claim("u", INNER, None)), Ok(Acquisition::Busy));
    assert_eq!(LockState::of(&lock, || 0).decide_lock(&claim("t", INNER, None)), again(true));
    lock.apply(&LockEffect::Enter(INNER)).unwrap();
    assert_eq!(LockState::of(&lock, || 0).decide_lock(&claim("t", INNER, None)), again(false));
    assert_eq!(
        LockState::of(&lock, || 0).decide_unlock(b"t", None, None),
        Ok(Release::Entry(Mode::Exclusive))
    );
    lock.apply(&LockEffect::Leave(None)).unwrap();
    assert_eq!(LockState::of(&lock, || 0).decide_unlock(b"t", None, None), Ok(Release::NoSuchEntry));
    assert_eq!(LockState::of(&lock, || 0).decide_unlock(b"t", INNER, None), Ok(Release::Whole));
    assert!(lock.apply(&LockEffect::Leave(INNER)).is_err());
}

#[test]
fn the_fullest_exclusive_lock_survives_a_snapshot_and_takes_no_more() {
    let mut lock = Lock::exclusive(&[b't'; 256], 7, None);
    for number in 1..MAX_LOCK_ENTRIES {
        lock.apply(&LockEffect::Enter(Some(format!("{number:0256}").as_bytes()))).unwrap();
    }
    assert_eq!(reloaded(&lock), lock);
    let token = "t".repeat(256);
    assert_eq!(
        LockState::of(&lock, || 0).decide_lock(&claim(&token, Some(b"x"), None)),
        Err(LockError::TooManyEntries)
    );
}

#[test]
fn the_fullest_shared_lock_survives_a_snapshot_and_takes_no_more() {
    let mut lock = shared_by_two();
    for number in 2..MAX_LOCK_HOLDERS as u64 {
        lock.apply(&join(&number.to_string(), number + 1, 1000 + number % 7)).unwrap();
    }
    assert!(reloaded(&lock) == lock);
    assert!(lock.apply(&join("one more", 1 << 20, 1000)).is_err());
    let newcomer = claim("one more", None, Some(MAX_LOCK_HOLDERS));
    assert_eq!(LockState::of(&lock, || 100).decide_lock(&newcomer), Ok(Acquisition::Busy));
    assert_eq!(LockState::of(&lock, || 101).decide_lock(&newcomer), Ok(Acquisition::Join));
}

#[test]
fn a_shared_holder_ends_with_its_own_lease() {
    let lock = shared_by_two();
    let at = |now_ms: u64| LockState::of(&lock, || now_ms);
    assert_eq!([100, 101].map(|now_ms| at(now_ms).fence_of(b"a")), [Some(1), None]);
    assert_eq!(at(100).decide_unlock(b"b", None, None), Ok(Release::Holder { fence: 2 }));
    assert_eq!(at(101).decide_unlock(b"b", None, None), Ok(Release::Whole));
    assert_eq!(at(200).decide_lock(&claim("w", None, None)), Ok(Acquisition::Busy));
    assert_eq!(at(201).decide_lock(&claim("w", None, None)), Ok(Acquisition::Free));
    assert_eq!((lock.next_due_ms(), at(101).overdue(Some(b"a"))), (101, vec![(b"a"[..].into(), 1)]));
}

#[test]
fn a_shared_lock_refuses_a_second_holder_with_the_same_token_or_fence() {
    let mut lock = shared_by_two();
    assert!(lock.apply(&join("b", 3, 300)).is_err() && lock.apply(&join("c", 2, 300)).is_err());
    assert_eq!(lock, shared_by_two());
}

#[test]
fn a_writer_downgrades_and_a_reader_cannot_upgrade() {
    let mut lock = Lock::exclusive(b"t", 7, INNER);
    lock.apply(&LockEffect::EnterShared { token: b"t", entry: None }).unwrap();
    assert_eq!(reloaded(&lock), lock);
    let state = LockState::of(&lock, || 0);
    assert_eq!(state.decide_lock(&claim("t", None, None)), Err(LockError::EntryInOtherMode));
    assert_eq!(state.decide_unlock(b"t", None, Some(5)), Err(LockError::KeepOnSharedEntry));
    assert_eq!(state.decide_unlock(b"t", INNER, Some(5)), Ok(Release::Downgrade));
    assert!(lock.apply(&LockEffect::Leave(INNER)).is_err());

    let lock = shared_by_two();
    assert_eq!(LockState::of(&lock, || 0).decide_lock(&claim("a", INNER, None)), Ok(Acquisition::Upgrade));
}

#[test]
fn a_kept_lock_is_taken_and_held_by_nobody() {
    let mut lock = Lock::exclusive(b"t", 7, None);
    assert_eq!(LockState::of(&lock, || 0).decide_unlock(b"t", None, Some(0)), Ok(Release::Whole));
    assert_eq!(LockState::of(&lock, || 0).decide_unlock(b"t", None, Some(5)), Ok(Release::Keep { ms: 5 }));
    lock.apply(&LockEffect::Keep).unwrap();
    assert_eq!(reloaded(&lock), lock);
    assert_eq!(LockState::of(&lock, || 0).decide_lock(&claim("t", None, None)), Ok(Acquisition::Busy));
    assert_eq!(LockState::of(&lock, || 0).decide_unlock(b"t", None, None), Ok(Release::NotHeld));
}

#[test]
fn a_payload_with_one_bad_effect_changes_nothing() {
    let exclusive = [LockEffect::Enter(INNER), LockEffect::Share { lease_end_ms: 5 }, LockEffect::Keep];
    let shared = [
        LockEffect::Depart { token: b"a" },
        join("0 takes the fence of a", 1, 300),
        LockEffect::Lengthen { token: b"b", lease_end_ms: 900 },
        LockEffect::EnterShared { token: b"b", entry: INNER },
        LockEffect::Depart { token: b"a" },
    ];
    for (lock, effects) in [(Lock::exclusive(b"t", 7, None), &exclusive[..]), (shared_by_two(), &shared[..])]
    {
        let replayed = |effects: &[LockEffect]| {
            let (mut lock, mut payload) = (lock.clone(), Vec::new());
            effects.iter().for_each(|effect| effect.write(&mut payload));
            (lock.replay_all_or_none(Reader(&payload)).is_ok(), lock)
        };
        assert_eq!(replayed(effects), (false, lock.clone()));
        let (is_applied, changed) = replayed(&effects[..effects.len() - 1]);
        assert!(is_applied && digest(&changed) != digest(&lock));
    }
}
