//! What correct locks, of every kind, and a counter that they guard can answer. `exclusion.rs` checks histories
//! against it.

use porcupine_rs::{Model, Operation, check_operations};

pub const STOCK: i64 = 1_000_000;

#[derive(Clone, Copy, Debug)]
pub enum Outcome {
    /// The lease cannot end before `safe_until_ms`.
    Granted {
        fence: i64,
        safe_until_ms: i64,
    },
    Renewed {
        safe_until_ms: i64,
    },
    Sold {
        available: i64,
    },
    Released,
    /// `RENEW`, `DECR` or `UNLOCK` said that the token does not hold the lock.
    NotOwner,
}

/// What a token asks for.
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    /// A letter for each lock. Purchases are made under the first.
    pub keys: &'static str,
    /// The `max` of `SHARED`.
    pub shared: Option<usize>,
}

impl Claim {
    pub const EXCLUSIVE: Self = Self::new("l", None);

    pub const fn new(keys: &'static str, shared: Option<usize>) -> Self {
        Self { keys, shared }
    }

    /// `LOCK`, `RENEW` or `UNLOCK` with these keys, or its form for several.
    pub fn command(self, name: &str) -> String {
        let keys: Vec<_> = self.keys.chars().map(String::from).collect();
        match &keys[..] {
            [key] => format!("SECKILL.{name} {key}"),
            _ => format!("SECKILL.M{name} {} {}", keys.len(), keys.join(" ")),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub token: u32,
    pub claim: Claim,
    pub outcome: Outcome,
    pub answered_ms: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Holder {
    key: char,
    token: u32,
    is_shared: bool,
    safe_until_ms: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GuardedCounter {
    /// A holder whose lease may have ended stays here until a later step shows that it has.
    holders: Vec<Holder>,
    fence: i64,
    available: i64,
}

impl GuardedCounter {
    /// Whether the lock could be granted, if every lease that may have ended has.
    fn grant(&mut self, key: char, step: &Step, safe_until_ms: i64) -> bool {
        let is_shared = step.claim.shared.is_some();
        let can_stay = |holder: &Holder| holder.key != key || (is_shared && holder.is_shared);
        let certain: Vec<_> =
            self.holders.iter().filter(|it| it.key == key && step.answered_ms < it.safe_until_ms).collect();
        let has_room = step.claim.shared.is_none_or(|max| max == 0 || certain.len() < max);
        let is_possible = has_room && certain.into_iter().all(can_stay);
        self.holders.retain(can_stay);
        self.holders.push(Holder { key, token: step.token, is_shared, safe_until_ms });
        is_possible
    }
}

impl Model for GuardedCounter {
    type State = Self;
    type Op = Step;
    type Metadata = ();

    fn init() -> Self {
        Self { holders: Vec::new(), fence: 0, available: STOCK }
    }

    fn step(state: &Self, step: &Step) -> (bool, Self) {
        let keys = step.claim.keys;
        let is_own = |holder: &Holder| holder.token == step.token && keys.contains(holder.key);
        let holds = state.holders.iter().filter(|it| is_own(it)).count() == keys.len();
        let mut next = state.clone();
        let is_possible = match step.outcome {
            Outcome::Granted { fence, safe_until_ms } => {
                next.fence = fence;
                fence > state.fence && keys.chars().all(|key| next.grant(key, step, safe_until_ms))
            }
            Outcome::Renewed { safe_until_ms } => {
                for holder in next.holders.iter_mut().filter(|it| is_own(it)) {
                    holder.safe_until_ms = holder.safe_until_ms.max(safe_until_ms);
                }
                holds
            }
            Outcome::Sold { available } => {
                next.available = available;
                holds && available == state.available - 1
            }
            Outcome::Released => {
                next.holders.retain(|it| !is_own(it));
                holds
            }
            Outcome::NotOwner => {
                // Of several keys, the answer does not tell which was lost.
                next.holders.retain(|it| !is_own(it) || keys.len() > 1);
                !holds || state.holders.iter().any(|it| is_own(it) && step.answered_ms >= it.safe_until_ms)
            }
        };
        (is_possible, next)
    }
}

pub type History = Vec<Operation<GuardedCounter>>;

pub fn operation(call_time: i64, return_time: i64, op: Step) -> Operation<GuardedCounter> {
    Operation { client_id: None, call_time, return_time, op, metadata: None }
}

/// Each step is a token, its claim, its outcome and the time of its answer, and ends before the next begins.
fn accepts(steps: impl IntoIterator<Item = (u32, Claim, Outcome, i64)>) -> bool {
    let history = (0..).zip(steps).map(|(index, (token, claim, outcome, answered_ms))| {
        operation(2 * index, 2 * index + 1, Step { token, claim, outcome, answered_ms })
    });
    check_operations(&history.collect::<History>())
}

#[test]
fn the_checker_rejects_holders_that_cannot_be_together() {
    let (writer, reader, one_of_two) = (Claim::EXCLUSIVE, Claim::new("l", Some(0)), Claim::new("l", Some(2)));
    let grants = |claims: &[Claim]| {
        accepts(
            (1..)
                .zip(claims)
                .map(|(n, &claim)| (n, claim, Outcome::Granted { fence: n.into(), safe_until_ms: 100 }, 0)),
        )
    };
    assert!(grants(&[one_of_two, one_of_two, reader, Claim::new("mn", None)]));
    assert!(!grants(&[reader, writer]), "a writer beside a reader");
    assert!(!grants(&[writer, reader]), "a reader beside a writer");
    assert!(!grants(&[reader, reader, one_of_two]), "more than max");
    assert!(!grants(&[reader, Claim::new("ml", None)]), "one key of several is taken");
    assert!(!grants(&[Claim::new("ml", None), reader]), "a multi-lock is half taken");
}

#[test]
fn the_checker_rejects_bad_histories() {
    use Outcome::{NotOwner, Released, Renewed, Sold};
    let grant = |fence| Outcome::Granted { fence, safe_until_ms: 100 };
    let sold = Sold { available: STOCK - 1 };
    let accepts = |steps: &[(u32, Outcome, i64)]| {
        accepts(
            steps
                .iter()
                .map(|&(token, outcome, answered_ms)| (token, Claim::EXCLUSIVE, outcome, answered_ms)),
        )
    };
    assert!(accepts(&[(1, grant(1), 0), (1, sold, 1), (1, Released, 2), (2, grant(2), 3)]));
    assert!(accepts(&[(1, grant(1), 0), (2, grant(2), 100), (1, NotOwner, 101)]));
    assert!(!accepts(&[(1, grant(1), 0), (2, grant(2), 99)]), "two holders");
    assert!(!accepts(&[(1, grant(2), 0), (1, Released, 1), (2, grant(2), 2)]), "a fence that did not rise");
    assert!(!accepts(&[(1, grant(1), 0), (2, grant(2), 100), (1, sold, 101)]), "a stale holder's sale");
    assert!(!accepts(&[(1, grant(1), 0), (2, grant(2), 100), (1, Released, 101)]), "a stale holder's unlock");
    assert!(!accepts(&[(1, grant(1), 0), (1, sold, 1), (1, sold, 2)]), "a unit sold twice");
    assert!(!accepts(&[(1, grant(1), 0), (1, NotOwner, 99)]), "a lease cut short");
    let renewed = Renewed { safe_until_ms: 200 };
    assert!(!accepts(&[(1, grant(1), 0), (1, renewed, 50), (2, grant(2), 150)]), "a lost renewal");
}
