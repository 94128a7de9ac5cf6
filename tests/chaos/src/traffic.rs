//! What the clients and the thread that injects faults share.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant, UNIX_EPOCH};

use harness::wait_until;

use crate::history::Micros;

/// Which servers the clients can reach during an outage.
#[derive(Clone, Default)]
pub struct Split {
    pub unreachable: Vec<u16>,
    /// The one server of the clients that stay behind.
    pub old_primary: Option<u16>,
    /// Whether that one has been killed, and may come back with less than it had.
    pub may_lack_data: bool,
}

pub struct Traffic {
    start: Instant,
    start_in_unix_micros: i64,
    /// For each client, the requests that have had their final answer.
    answered: Vec<AtomicUsize>,
    /// How often each mishap, such as an error code, has happened.
    mishaps: Mutex<BTreeMap<String, usize>>,
    /// The purchases of each client that watches whether its shop sells.
    sales: Mutex<BTreeMap<usize, usize>>,
    split: Mutex<Split>,
    /// Whether a failover may undo what clients have been told.
    pub may_undo_writes: bool,
    pub dropping_replies: AtomicBool,
    pub closing: AtomicBool,
    aborted: AtomicBool,
}

impl Traffic {
    pub fn new(clients: usize, may_undo_writes: bool) -> Self {
        Self {
            start: Instant::now(),
            start_in_unix_micros: UNIX_EPOCH.elapsed().expect("the clock is set").as_micros() as i64,
            answered: (0..clients).map(|_| AtomicUsize::new(0)).collect(),
            mishaps: Mutex::default(),
            sales: Mutex::default(),
            split: Mutex::default(),
            may_undo_writes,
            dropping_replies: false.into(),
            closing: false.into(),
            aborted: false.into(),
        }
    }

    pub fn now(&self) -> Micros {
        self.start.elapsed().as_micros() as Micros
    }

    /// The time as the servers tell it, since they run on this machine.
    pub fn unix_ms(&self) -> i64 {
        (self.start_in_unix_micros + self.now()) / 1000
    }

    pub fn time_of(&self, unix_ms: i64) -> Micros {
        unix_ms * 1000 - self.start_in_unix_micros
    }

    pub fn count_answer(&self, client: usize) {
        self.answered[client].fetch_add(1, Relaxed);
    }

    pub fn count_sale(&self, client: usize) {
        *self.sales.lock().expect("counting does not panic").entry(client).or_default() += 1;
    }

    /// Waits until every shop has answered a purchase that was sent after this call.
    pub fn wait_for_selling(&self) {
        let sales = || self.sales.lock().expect("counting does not panic").clone();
        let before = sales();
        wait_until("selling resumes by itself", || {
            self.leave_if_aborted();
            sales().values().zip(before.values()).all(|(now, before)| *now >= before + 2)
        });
    }

    pub fn split(&self) -> Split {
        self.split.lock().expect("copying does not panic").clone()
    }

    pub fn split_clients(&self, split: Option<Split>) {
        *self.split.lock().expect("copying does not panic") = split.unwrap_or_default();
    }

    pub fn count_mishap(&self, mishap: &str) {
        *self.mishaps.lock().expect("counting does not panic").entry(mishap.to_owned()).or_default() += 1;
    }

    pub fn mishaps(&self) -> BTreeMap<String, usize> {
        self.mishaps.lock().expect("counting does not panic").clone()
    }

    /// Waits until a fault has bitten `times` more times.
    pub fn wait_for_mishaps(&self, mishap: &str, times: usize) {
        let count = || self.mishaps().get(mishap).copied().unwrap_or(0);
        let goal = count() + times;
        wait_until(&format!("the clients have met {mishap}"), || {
            self.leave_if_aborted();
            count() >= goal
        });
    }

    /// Waits until every client has had a few more answers. So no request lives through two faults,
    /// and no fault hits an idle server.
    pub fn wait_for_every_client(&self) {
        let goals: Vec<_> = self.answered.iter().map(|count| count.load(Relaxed) + 2).collect();
        wait_until("every client is served again", || {
            self.leave_if_aborted();
            self.answered.iter().zip(&goals).all(|(count, &goal)| count.load(Relaxed) >= goal)
        });
    }

    pub fn pause(&self, ms: u64) {
        self.leave_if_aborted();
        thread::sleep(Duration::from_millis(ms));
    }

    pub fn pause_until(&self, time: Micros) {
        self.pause((time - self.now()).max(0) as u64 / 1000);
    }

    /// Each thread keeps one of these, so that a panic in any of them ends all the others.
    pub fn abort_on_panic(&self) -> impl Drop {
        struct Guard<'a>(&'a AtomicBool);
        impl Drop for Guard<'_> {
            fn drop(&mut self) {
                self.0.fetch_or(thread::panicking(), Relaxed);
            }
        }
        Guard(&self.aborted)
    }

    fn leave_if_aborted(&self) {
        if self.aborted.load(Relaxed) {
            // Unlike `panic!` this prints nothing, which leaves the first failure easy to find.
            std::panic::resume_unwind(Box::new("another thread failed"));
        }
    }
}
