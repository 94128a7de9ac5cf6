//! The buyers, and what the shop has promised them. A buyer's order id is their name.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard};
use std::thread;

use crate::web::{SECRET, Web};

const BUYERS: u32 = 2_000;
const AT_ONCE: u32 = 32;
/// The failover starts when this buyer arrives, with most of the stock still there.
const FAILOVER_AT: u32 = 400;
const NON_PAYERS: u32 = 50;

/// The last thing that the shop has said of an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    Queued,
    Held,
    /// Held for a buyer who lets it expire.
    Abandoned,
    Cancelled,
    Paid {
        cases: i64,
    },
}

pub type Promises = BTreeMap<String, Promise>;

pub struct Crowd<'a> {
    web: &'a Web,
    promises: Mutex<Promises>,
}

impl<'a> Crowd<'a> {
    pub fn new(web: &'a Web) -> Self {
        Self { web, promises: Mutex::default() }
    }

    pub fn into_promises(self) -> Promises {
        self.promises().clone()
    }

    pub fn hold_and_never_pay(&self) {
        for name in (1..=NON_PAYERS).map(|number| format!("idler-{number}")) {
            self.expect(&format!("POST /orders?buyer={name}&order={name}"), "OK");
            self.promises().insert(name, Promise::Abandoned);
        }
        println!("  {NON_PAYERS} buyers hold a phone and will never pay.");
    }

    /// Sends all the buyers, and runs `failover` in their midst.
    pub fn rush(&self, failover: impl FnOnce() + Send) {
        let (arrived, failover) = (AtomicU32::new(1), Mutex::new(Some(failover)));
        let keep_visiting = || {
            while let number @ ..=BUYERS = arrived.fetch_add(1, SeqCst) {
                if number == FAILOVER_AT {
                    failover.lock().expect("only this thread uses it").take().expect("it runs once")();
                }
                self.visit(number);
            }
        };
        thread::scope(|scope| {
            for _ in 0..AT_ONCE {
                scope.spawn(keep_visiting);
            }
        });
        let waiting = self.orders(Promise::Queued).len();
        println!("  {BUYERS} buyers have come, and {waiting} have joined the waiting list.");
    }

    /// The winners who have not paid cancel, and each of their phones must go to the waiting list.
    pub fn change_minds(&self) {
        let hesitant = self.orders(Promise::Held);
        for name in &hesitant {
            self.expect(&format!("DELETE /orders?buyer={name}&order={name}"), "OK");
            self.promises().insert(name.clone(), Promise::Cancelled);
        }
        let (cancelled, served) = (hesitant.len(), self.pay_for_served_orders());
        assert!(cancelled > 0 && served >= cancelled, "{cancelled} cancelled, and {served} were served");
        println!("  {cancelled} winners cancel, and {served} from the waiting list pay.");
    }

    /// Everyone on the waiting list looks once. Gives how many found a phone held for them.
    pub fn pay_for_served_orders(&self) -> usize {
        let mut served = self.orders(Promise::Queued);
        served.retain(|name| self.web.ask(&format!("GET /orders?buyer={name}"), "").contains("HELD"));
        served.iter().for_each(|name| self.pay(name, 0));
        served.len()
    }

    /// Everyone clicks twice. One in three wants cases too, and one in twenty puts off paying.
    fn visit(&self, number: u32) {
        let (name, cases) = (format!("buyer-{number}"), if number.is_multiple_of(3) { 2 } else { 0 });
        let buy = format!("POST /orders?buyer={name}&order={name}&cases={cases}");
        let [first, second] = [(); 2].map(|()| self.status(&buy));
        assert!(first != "OK" || second == "OK", "{name} won, and then got {second}");
        assert!(
            first != "QUEUED" || second == "QUEUED" || second == "OK",
            "{name} queued, and then got {second}"
        );
        let promise = match second.as_str() {
            "OK" => Promise::Held,
            "QUEUED" => Promise::Queued,
            "SOLDOUT" | "FULL" => return,
            other => panic!("{buy} gave {other}"),
        };
        self.promises().insert(name.clone(), promise);
        if number.is_multiple_of(10) {
            self.expect(&format!("POST /orders?buyer={name}&order={name}-second-tab"), "LIMIT");
        }
        if promise == Promise::Held && !number.is_multiple_of(20) {
            self.pay(&name, cases);
            if number.is_multiple_of(6) {
                self.return_a_case(&name, cases);
            }
        }
    }

    /// Every webhook is delivered twice.
    fn pay(&self, name: &str, cases: i64) {
        for _ in 0..2 {
            let answer = self.web.ask(&format!("POST /payments?order={name}"), SECRET);
            assert!(answer.contains(r#""refund":false"#), "the payment of {name} gave {answer}");
        }
        self.promises().insert(name.into(), Promise::Paid { cases });
    }

    fn return_a_case(&self, name: &str, cases: i64) {
        for _ in 0..2 {
            self.expect(&format!("POST /refunds?order={name}&refund=r1&cases=1"), "OK");
        }
        self.promises().insert(name.into(), Promise::Paid { cases: cases - 1 });
    }

    fn expect(&self, request: &str, status: &str) {
        assert_eq!(self.status(request), status, "{request}");
    }

    fn status(&self, request: &str) -> String {
        let answer = self.web.ask(request, SECRET);
        let status = answer.split_once(r#""status":""#).and_then(|(_, rest)| rest.split('"').next());
        status.unwrap_or_else(|| panic!("{request} gave {answer}")).into()
    }

    fn orders(&self, promise: Promise) -> Vec<String> {
        self.promises().iter().filter(|(_, made)| **made == promise).map(|(name, _)| name.clone()).collect()
    }

    fn promises(&self) -> MutexGuard<'_, Promises> {
        self.promises.lock().expect("no thread panics while it has them")
    }
}
