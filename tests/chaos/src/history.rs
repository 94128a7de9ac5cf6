//! The clients' own records. A success is written down only once it is durably acknowledged.

use crate::books::Event;

/// Microseconds since the run began, on the one monotonic clock that all clients share.
pub type Micros = i64;

/// How far the server's clock, which counts whole milliseconds, may seem to be from the clients'.
pub const CLOCK_MARGIN: Micros = 10_000;

/// The default of `seckill.replica-grace`.
pub const GRACE: Micros = 15_000_000;

#[derive(Default)]
pub struct History {
    pub orders: Vec<Order>,
    /// In the order that they were made, for each sale.
    pub supplies: Vec<Supply>,
    pub raffles: Vec<Raffle>,
    pub tenures: Vec<Tenure>,
    /// The events that were read while the run went on, each with its sale.
    pub seen: Vec<(String, Event)>,
    pub tills: Vec<Till>,
    pub episodes: Vec<Episode>,
}

impl History {
    pub fn absorb(&mut self, other: Self) {
        self.orders.extend(other.orders);
        self.supplies.extend(other.supplies);
        self.raffles.extend(other.raffles);
        self.tenures.extend(other.tenures);
        self.seen.extend(other.seen);
        self.tills.extend(other.tills);
    }
}

/// The purchases from a counter that only one client buys from.
#[derive(Default)]
pub struct Till {
    pub counter: String,
    /// When each was answered, and the units that it left.
    pub sales: Vec<(Micros, i64)>,
}

/// A fault, until all was well again.
#[derive(Debug)]
pub struct Episode {
    pub fault: String,
    pub began: Micros,
    pub ended: Micros,
    /// How long it took until there was a primary again.
    pub failover: Micros,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Buy,
    Extend,
    Confirm,
    Cancel,
    Refund { norestock: bool },
    Amend { id: usize, delta: i64, norestock: bool },
}

/// One request with its final answer, however often it had to be sent.
#[derive(Clone, Debug)]
pub struct Call {
    pub verb: Verb,
    pub status: String,
    /// Whether the answer said that this very purchase or amendment moved units.
    pub moved: bool,
    /// The seats or codes that the answer to a purchase showed.
    pub names: Vec<String>,
    pub asked: Micros,
    pub answered: Micros,
}

impl Call {
    pub fn succeeded(&self) -> bool {
        self.status == "OK" || (self.verb == Verb::Buy && self.status == "QUEUED")
    }
}

/// Which seats or codes a purchase asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Wish {
    #[default]
    Any,
    Together,
    Pick(Vec<String>),
}

/// Only the client that made an order ever names it.
#[derive(Clone, Debug, Default)]
pub struct Order {
    /// Several for a cart, whose lines have one quantity and are always changed together.
    pub sales: Vec<String>,
    pub id: String,
    pub buyer: String,
    pub quantity: i64,
    /// 0 sells at once.
    pub hold_ms: i64,
    pub may_queue: bool,
    pub data: Option<String>,
    pub wish: Wish,
    /// The seat that an amendment by 0 drops, and the one that it picks.
    pub swap: Option<[String; 2]>,
    /// Starts with the purchase. A later `Buy`, or an `Amend` with a used id, is a deliberate resend.
    pub calls: Vec<Call>,
}

impl Order {
    pub fn is_acknowledged(&self) -> bool {
        self.calls[0].succeeded()
    }
}

/// A change of all that a sale has had to sell.
#[derive(Clone, Debug)]
pub struct Supply {
    pub sale: String,
    pub change: Change,
    /// The sale's total from then on.
    pub total: i64,
    pub asked: Micros,
    pub answered: Micros,
    /// Whether a resend after the acknowledgement was taken for a new change.
    pub taken_again: bool,
}

#[derive(Clone, Debug)]
pub enum Change {
    Restock { id: String, units: i64 },
    Count { version: usize },
}

/// A sale with a draw, as it described itself before anyone had entered.
#[derive(Clone, Debug)]
pub struct Raffle {
    pub sale: String,
    pub commitment: Option<String>,
    pub seed: Option<String>,
}

/// A time in which a client had every right to act as the holder of some locks. It is empty for a refusal.
#[derive(Clone, Debug)]
pub struct Tenure {
    pub locks: Vec<String>,
    pub token: String,
    /// The `max` of `SHARED`.
    pub shared: Option<usize>,
    pub fence: i64,
    /// When the grant was acknowledged.
    pub from: Micros,
    /// When the holder let go, or the earliest end of its lease if that came first.
    pub until: Micros,
    /// When the server said that the token did not hold the locks.
    pub denied: Option<Micros>,
    /// How many of the locks one request released, if no lease can have ended by then.
    pub released: Option<usize>,
}
