//! Mutual exclusion, judged by a linearizability checker: clients that wait, renew, sell, stall and
//! disconnect must leave a history that one lock and one counter could have produced.

use std::sync::atomic::{AtomicI64, Ordering};
use std::thread;
use std::time::{Duration, SystemTime};

use harness::{Client, Reply, Server, wait_until};
use porcupine_rs::{Model, Operation, check_operations};

use crate::fixture::Pair;

const STOCK: i64 = 1_000_000;
/// Outlasts the test, so that only `UNLOCK` can end it.
const LONG_LEASE_MS: i64 = 600_000;

#[derive(Clone, Copy, Debug)]
enum Outcome {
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

#[derive(Clone, Copy, Debug)]
struct Step {
    token: u32,
    outcome: Outcome,
    answered_ms: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct GuardedCounter {
    holder: Option<u32>,
    safe_until_ms: i64,
    fence: i64,
    available: i64,
}

impl Model for GuardedCounter {
    type State = Self;
    type Op = Step;
    type Metadata = ();

    fn init() -> Self {
        Self { holder: None, safe_until_ms: 0, fence: 0, available: STOCK }
    }

    fn step(state: &Self, step: &Step) -> (bool, Self) {
        let holds = state.holder == Some(step.token);
        let may_be_free = state.holder.is_none() || step.answered_ms >= state.safe_until_ms;
        match step.outcome {
            Outcome::Granted { fence, safe_until_ms } => (
                may_be_free && fence > state.fence,
                Self { holder: Some(step.token), safe_until_ms, fence, ..*state },
            ),
            Outcome::Renewed { safe_until_ms } => {
                (holds, Self { safe_until_ms: safe_until_ms.max(state.safe_until_ms), ..*state })
            }
            Outcome::Sold { available } => {
                (holds && available == state.available - 1, Self { available, ..*state })
            }
            Outcome::Released => (holds, Self { holder: None, ..*state }),
            Outcome::NotOwner if holds => (may_be_free, Self { holder: None, ..*state }),
            Outcome::NotOwner => (true, *state),
        }
    }
}

type History = Vec<Operation<GuardedCounter>>;

/// The servers run on this machine, so this is their clock too.
fn now_ms() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
}

/// Orders calls and replies across threads.
fn tick() -> i64 {
    static TICKS: AtomicI64 = AtomicI64::new(0);
    TICKS.fetch_add(1, Ordering::SeqCst)
}

fn operation(call_time: i64, return_time: i64, op: Step) -> Operation<GuardedCounter> {
    Operation { client_id: None, call_time, return_time, op, metadata: None }
}

struct Contender<'a> {
    server: &'a Server,
    client: Client,
    random: fastrand::Rng,
    token: u32,
    history: History,
}

impl Contender<'_> {
    fn take_a_turn(&mut self) {
        self.token += 1;
        let short_ms = self.random.i64(1..10);
        match self.random.u8(..10) {
            // Stalls past its lease, or not quite.
            0 | 1 if self.lock(short_ms, "BLOCK 0") => {
                thread::sleep(Duration::from_millis(self.random.u64(..12)));
                self.work_and_unlock(short_ms);
            }
            // Dies holding the lock.
            2 if self.lock(short_ms, "BLOCK 0 WATCHDOG 600000") => self.client = self.server.client(),
            3 if self.lock(LONG_LEASE_MS, "") => self.work_and_unlock(short_ms),
            4 if self.lock(LONG_LEASE_MS, &format!("BLOCK {short_ms}")) => self.work_and_unlock(short_ms),
            5 | 6 if self.lock_across_a_disconnect() => self.work_and_unlock(short_ms),
            7.. if self.lock(LONG_LEASE_MS, "BLOCK 0") => self.work_and_unlock(short_ms),
            _ => {}
        }
    }

    fn lock(&mut self, lease_ms: i64, options: &str) -> bool {
        let command = format!("SECKILL.LOCK l {lease_ms} TOKEN {} {options}", self.token);
        self.record_grant(lease_ms, |this| this.client.call(command))
    }

    /// Asks, loses the connection before or after the grant, and asks again.
    fn lock_across_a_disconnect(&mut self) -> bool {
        let command = format!("SECKILL.LOCK l {LONG_LEASE_MS} TOKEN {} BLOCK 0", self.token);
        self.record_grant(LONG_LEASE_MS, |this| {
            let id = this.client.call("CLIENT ID");
            this.client.send(&command);
            thread::sleep(Duration::from_millis(this.random.u64(..10)));
            this.client = this.server.client();
            wait_until("the old connection is gone", || {
                this.client.call(format!("CLIENT LIST ID {id}")) == ""
            });
            this.client.call(&command)
        })
    }

    /// A refusal claims nothing, so it is left out of the history.
    fn record_grant(&mut self, lease_ms: i64, ask: impl FnOnce(&mut Self) -> Reply) -> bool {
        let (asked, safe_until_ms) = (tick(), now_ms() + lease_ms);
        let reply = ask(self);
        if !reply.is_nil() {
            self.record(asked, Outcome::Granted { fence: reply[1].int(), safe_until_ms });
        }
        !reply.is_nil()
    }

    fn work_and_unlock(&mut self, lease_ms: i64) {
        let (asked, safe_until_ms) = (tick(), now_ms() + lease_ms);
        let renewed = self.client.call(format!("SECKILL.RENEW l {} {lease_ms}", self.token)).int() == 1;
        self.record(asked, if renewed { Outcome::Renewed { safe_until_ms } } else { Outcome::NotOwner });

        let asked = tick();
        let sale = self.client.call(format!("SECKILL.DECR stock LOCK l {}", self.token));
        self.record(
            asked,
            if sale[0] == "OK" { Outcome::Sold { available: sale[1].int() } } else { Outcome::NotOwner },
        );

        let asked = tick();
        let released = self.client.call(format!("SECKILL.UNLOCK l {}", self.token)).int() == 1;
        self.record(asked, if released { Outcome::Released } else { Outcome::NotOwner });
    }

    fn record(&mut self, asked: i64, outcome: Outcome) {
        let step = Step { token: self.token, outcome, answered_ms: now_ms() };
        self.history.push(operation(asked, tick(), step));
    }
}

fn contend(server: &Server, seed: u32) -> History {
    let random = fastrand::Rng::with_seed(seed.into());
    let mut contender =
        Contender { server, client: server.client(), random, token: seed * 1000, history: Vec::new() };
    (0..40).for_each(|_| contender.take_a_turn());
    contender.history
}

#[test]
fn a_history_with_disconnects_and_expiries_is_linearizable() {
    let mut pair = Pair::start();
    pair.play(&format!("SET stock {STOCK}"));
    let server = &pair.primary;
    let mut history: History = thread::scope(|scope| {
        let contenders: Vec<_> = (0..16).map(|seed| scope.spawn(move || contend(server, seed))).collect();
        contenders.into_iter().flat_map(|contender| contender.join().unwrap()).collect()
    });
    assert!(check_operations(&history), "{history:#?}");
    assert!(history.iter().any(|it| matches!(it.op.outcome, Outcome::NotOwner)), "no lease ran out");

    // The same history must fail once a long lease seems never to have been released.
    history.sort_by_key(|it| it.return_time);
    let is_long = |step: &Step| match step.outcome {
        Outcome::Granted { safe_until_ms, .. } => safe_until_ms > now_ms(),
        _ => false,
    };
    let token = history.iter().map(|it| it.op).filter(is_long).nth(100).unwrap().token;
    history.retain(|it| !(it.op.token == token && matches!(it.op.outcome, Outcome::Released)));
    assert!(!check_operations(&history));
}

#[test]
fn the_checker_rejects_bad_histories() {
    use Outcome::{NotOwner, Released, Renewed, Sold};
    let grant = |fence| Outcome::Granted { fence, safe_until_ms: 100 };
    let sold = Sold { available: STOCK - 1 };
    // Each step is a token, its outcome and the time of its answer, and ends before the next begins.
    let accepts = |steps: &[(u32, Outcome, i64)]| {
        let history = (0..).zip(steps).map(|(index, &(token, outcome, answered_ms))| {
            operation(2 * index, 2 * index + 1, Step { token, outcome, answered_ms })
        });
        check_operations(&history.collect::<History>())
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
