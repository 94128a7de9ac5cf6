//! The clients' own records. A success is written down only once it is durably acknowledged.

/// Microseconds since the run began, on the one monotonic clock that all clients share.
pub type Micros = i64;

#[derive(Default)]
pub struct History {
    pub orders: Vec<Order>,
    pub restocks: Vec<Restock>,
    pub tenures: Vec<Tenure>,
}

impl History {
    pub fn absorb(&mut self, other: Self) {
        self.orders.extend(other.orders);
        self.restocks.extend(other.restocks);
        self.tenures.extend(other.tenures);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Buy,
    Extend,
    Confirm,
    Cancel,
    Refund,
}

/// One request with its final answer, however often it had to be sent.
#[derive(Clone, Debug)]
pub struct Call {
    pub verb: Verb,
    pub status: String,
    /// Whether the answer said that this very call took units.
    pub took: bool,
    pub asked: Micros,
    pub answered: Micros,
}

/// An order in one sale. A cart is one of these for each line.
#[derive(Clone, Debug)]
pub struct Order {
    pub sale: String,
    pub id: String,
    pub buyer: String,
    pub quantity: i64,
    /// 0 sells at once.
    pub hold_ms: i64,
    /// Starts with the purchase. A later `Buy` is a deliberate resend of an acknowledged one.
    pub calls: Vec<Call>,
}

impl Order {
    pub fn acknowledged(&self, verb: Verb) -> Option<&Call> {
        self.calls.iter().find(|call| call.verb == verb && call.status == "OK")
    }

    pub fn asked(&self, verb: Verb) -> Option<Micros> {
        self.calls.iter().find(|call| call.verb == verb).map(|call| call.asked)
    }

    /// When the buyer learnt that the units were theirs.
    pub fn sold_at(&self) -> Option<Micros> {
        let verb = if self.hold_ms == 0 { Verb::Buy } else { Verb::Confirm };
        self.acknowledged(verb).map(|call| call.answered)
    }
}

#[derive(Clone, Debug)]
pub struct Restock {
    pub sale: String,
    pub id: String,
    pub units: i64,
    pub asked: Micros,
    /// Whether a resend after the acknowledgement said that it added the units.
    pub added_again: bool,
}

/// A time in which a client had every right to act as a lock's holder.
#[derive(Clone, Debug)]
pub struct Tenure {
    pub lock: String,
    pub token: String,
    pub fence: i64,
    /// When the grant was acknowledged.
    pub from: Micros,
    /// When the holder first sent `UNLOCK`, or the earliest end of its lease if that came first.
    pub until: Micros,
    /// When the server said that the token did not hold the lock.
    pub denied: Option<Micros>,
}
