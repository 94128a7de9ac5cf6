//! Mutual exclusion, judged by a linearizability checker: clients that wait, renew, sell, stall and
//! disconnect must leave a history that correct locks, of every kind, and one counter could have produced.

use std::sync::atomic::{AtomicI64, Ordering};
use std::thread;
use std::time::{Duration, SystemTime};

use harness::{Client, Reply, Server, wait_until};
use porcupine_rs::check_operations;

use super::checker::{Claim, History, Outcome, STOCK, Step, operation};
use crate::support::Pair;

/// Outlasts the test, so that only `UNLOCK` can end it.
const LONG_LEASE_MS: i64 = 600_000;

/// The servers run on this machine, so this is their clock too.
fn now_ms() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
}

/// Orders calls and replies across threads.
fn tick() -> i64 {
    static TICKS: AtomicI64 = AtomicI64::new(0);
    TICKS.fetch_add(1, Ordering::SeqCst)
}

struct Contender<'a> {
    server: &'a Server,
    client: Client,
    random: fastrand::Rng,
    token: u32,
    claim: Claim,
    history: History,
}

impl Contender<'_> {
    fn take_a_turn(&mut self, claims: &[Claim]) {
        self.token += 1;
        self.claim = claims[self.random.usize(..claims.len())];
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

    fn lock_command(&self, lease_ms: i64, options: &str) -> String {
        let shared = self.claim.shared.map(|max| format!("SHARED {max}")).unwrap_or_default();
        format!("{} {lease_ms} TOKEN {} {shared} {options}", self.claim.command("LOCK"), self.token)
    }

    fn lock(&mut self, lease_ms: i64, options: &str) -> bool {
        let command = self.lock_command(lease_ms, options);
        self.record_grant(lease_ms, |this| this.client.call(command))
    }

    /// Asks, loses the connection before or after the grant, and asks again.
    fn lock_across_a_disconnect(&mut self) -> bool {
        let command = self.lock_command(LONG_LEASE_MS, "BLOCK 0");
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
            self.record(asked, self.claim, Outcome::Granted { fence: reply[1].int(), safe_until_ms });
        }
        !reply.is_nil()
    }

    fn work_and_unlock(&mut self, lease_ms: i64) {
        let (claim, token) = (self.claim, self.token);
        let (asked, safe_until_ms) = (tick(), now_ms() + lease_ms);
        let renewed = self.client.call(format!("{} {token} {lease_ms}", claim.command("RENEW"))).int() == 1;
        self.record(
            asked,
            claim,
            if renewed { Outcome::Renewed { safe_until_ms } } else { Outcome::NotOwner },
        );

        let (asked, first) = (tick(), &claim.keys[..1]);
        let sale = self.client.call(format!("SECKILL.DECR stock LOCK {first} {token}"));
        self.record(
            asked,
            Claim { keys: first, ..claim },
            if sale[0] == "OK" { Outcome::Sold { available: sale[1].int() } } else { Outcome::NotOwner },
        );

        let asked = tick();
        let released =
            self.client.call(format!("{} {token}", claim.command("UNLOCK"))).int() == claim.keys.len() as i64;
        self.record(asked, claim, if released { Outcome::Released } else { Outcome::NotOwner });
    }

    fn record(&mut self, asked: i64, claim: Claim, outcome: Outcome) {
        let step = Step { token: self.token, claim, outcome, answered_ms: now_ms() };
        self.history.push(operation(asked, tick(), step));
    }
}

fn contend(server: &Server, seed: u32, claims: &[Claim]) -> History {
    let random = fastrand::Rng::with_seed(seed.into());
    let mut contender = Contender {
        server,
        client: server.client(),
        random,
        token: seed * 1000,
        claim: claims[0],
        history: Vec::new(),
    };
    (0..40).for_each(|_| contender.take_a_turn(claims));
    contender.history
}

fn assert_linearizable(contenders: u32, claims: &[Claim]) {
    let mut pair = Pair::start();
    pair.play(&format!("SET stock {STOCK}"));
    let server = &pair.primary;
    let mut history: History = thread::scope(|scope| {
        let contenders: Vec<_> =
            (0..contenders).map(|seed| scope.spawn(move || contend(server, seed, claims))).collect();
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
    // A semaphore shows it only when several are.
    let steps = history.iter().map(|it| it.op).filter(is_long);
    let tokens: Vec<_> = steps.skip(100).take(claims.len().min(3)).map(|step| step.token).collect();
    history.retain(|it| !(tokens.contains(&it.op.token) && matches!(it.op.outcome, Outcome::Released)));
    assert!(!check_operations(&history));
}

#[test]
fn a_history_with_disconnects_and_expiries_is_linearizable() {
    assert_linearizable(16, &[Claim::EXCLUSIVE]);
}

#[test]
fn a_history_of_readers_and_writers_is_linearizable() {
    assert_linearizable(8, &[Claim::EXCLUSIVE, Claim::new("l", Some(0)), Claim::new("l", Some(0))]);
}

#[test]
fn a_history_of_a_semaphore_is_linearizable() {
    assert_linearizable(8, &[Claim::new("l", Some(2)), Claim::new("l", Some(3))]);
}

#[test]
fn a_history_of_several_locks_in_any_order_is_linearizable() {
    let claims = ["l", "m", "lm", "ml", "nml", "ln"]
        .map(|keys| [None, Some(0), Some(2)].map(|max| Claim::new(keys, max)));
    assert_linearizable(8, claims.as_flattened());
}
