//! Random things for clients, the clock and the servers to do.

use fastrand::Rng;

use crate::model::error::RequestError;
use crate::model::sale::{Purchase, SettingsChange, Settlement};

pub const SALES: usize = 2;
/// Fewer than one step of expiry or serving takes, so that the naive model can do them all at once.
const ORDERS: u8 = 24;
pub const BUYERS: u8 = 6;

/// Short and longest ids, so that a few dozen orders fill several pages.
pub fn id(number: u8) -> &'static [u8] {
    static IDS: [[u8; 256]; 32] = {
        let (mut ids, mut number) = ([[0; 256]; 32], 0);
        while number < ids.len() {
            ids[number] = [number as u8; 256];
            number += 1;
        }
        ids
    };
    &IDS[usize::from(number)][..[1, 19, 256][usize::from(number % 3)]]
}

/// Numbers of sales, all different. One that is `SALES` stands for a missing key.
pub type Lines = Vec<usize>;

#[derive(Clone, Debug)]
pub enum Step {
    Buy(usize, Purchase<'static>),
    Batch(usize, Vec<Purchase<'static>>),
    BuyCart(Lines, Vec<Purchase<'static>>),
    Settle(Lines, u8, Settlement),
    Amend {
        lines: Lines,
        order: u8,
        id: u8,
        deltas: Vec<i64>,
        no_restock: bool,
    },
    Restock(usize, u8, i64),
    SetStock {
        sale: usize,
        total: u64,
        version: u64,
    },
    Alter(usize, SettingsChange<'static>),
    DueWork(usize),
    Clock(i64),
    Bar(Option<RequestError>),
    /// The streams go out of reach, or come back.
    Streams {
        are_reachable: bool,
    },
    SendBacklog(usize, usize),
    /// The primary restarts from a snapshot.
    Restart(usize),
}

pub struct Dice {
    pub random: Rng,
    /// False for a client that knows only what format 1 can hold.
    uses_format_2: bool,
    history: Vec<Step>,
    recent_orders: Vec<u8>,
    version: u64,
}

impl Dice {
    pub fn new(seed: u64, uses_format_2: bool) -> Self {
        Self {
            random: Rng::with_seed(seed),
            uses_format_2,
            history: Vec::new(),
            recent_orders: vec![0],
            version: 3,
        }
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.random.u8(..count) == 0
    }

    fn new_feature(&mut self, one_in: u8) -> bool {
        self.uses_format_2 && self.one_in(one_in)
    }

    /// Leaves a setting alone, removes it, or sets it to at most `most`.
    fn setting(&mut self, most: u64) -> Option<u64> {
        let set = Some(self.random.u64(1..=most));
        [None, Some(0), set, set][self.random.usize(..4)]
    }

    pub fn settings(&mut self, now_ms: u64) -> SettingsChange<'static> {
        let mut change = SettingsChange {
            limit: self.setting(12),
            start_ms: self.one_in(4).then(|| if self.one_in(3) { 0 } else { now_ms + self.random.u64(..80) }),
            end_ms: self.one_in(2).then(|| if self.one_in(2) { 0 } else { now_ms + self.random.u64(..600) }),
            hold_ms: self.setting(60),
            retain_ms: self.setting(200),
            paused: Some(self.one_in(12)),
            stream: Some(b"stream"),
            ..SettingsChange::default()
        };
        if self.uses_format_2 {
            (change.late_ms, change.max_queue, change.draw) =
                (self.setting(150), self.setting(5), self.one_in(3));
        }
        if change.draw && !self.one_in(4) {
            (change.limit, change.start_ms) =
                (Some(self.random.u64(3..12)), Some(now_ms + self.random.u64(1..150)));
        }
        change
    }

    pub fn purchase(&mut self) -> Purchase<'static> {
        let order = self.random.u8(..ORDERS);
        self.recent_orders.push(order);
        Purchase {
            quantity: self.random.u64(1..5),
            buyer: (!self.one_in(15)).then(|| id(self.random.u8(..BUYERS))),
            order: (!self.one_in(12)).then(|| id(order)),
            data: self.new_feature(3).then(|| &[9; 1024][..[1, 130, 1024][self.random.usize(..3)]]),
            hold_ms: self.one_in(2).then(|| self.random.u64(..60).saturating_sub(10)),
            may_queue: self.new_feature(2),
            holds_lock: !self.one_in(30),
        }
    }

    fn lines(&mut self) -> Lines {
        let mut lines: Lines = (0..SALES + usize::from(self.one_in(12))).collect();
        self.random.shuffle(&mut lines);
        lines[..self.random.usize(1..=lines.len())].to_vec()
    }

    fn recent_order(&mut self) -> u8 {
        let recent = &self.recent_orders[self.recent_orders.len().saturating_sub(6)..];
        let order = recent[self.random.usize(..recent.len())];
        if self.one_in(5) { self.random.u8(..ORDERS) } else { order }
    }

    fn settlement(&mut self) -> Settlement {
        match self.random.u8(..7) {
            0..3 => Settlement::Confirm,
            3 => Settlement::Cancel,
            4 | 5 => Settlement::Refund { no_restock: self.new_feature(3) },
            _ => Settlement::Extend { by_ms: self.random.u64(1..60) },
        }
    }

    fn amendment(&mut self) -> Step {
        let lines = self.lines();
        let deltas = lines.iter().map(|_| [-3, -2, -1, -1, -1, 1, 1, 2][self.random.usize(..8)]).collect();
        let (order, id, no_restock) = (self.recent_order(), self.random.u8(..4), self.one_in(4));
        Step::Amend { lines, order, id, deltas, no_restock }
    }

    pub fn step(&mut self, now_ms: u64) -> Step {
        let sale = self.random.usize(..SALES);
        let step = match self.random.u8(..100) {
            0..16 => Step::Buy(sale, self.purchase()),
            16..19 => Step::Batch(sale, (0..self.random.u8(1..5)).map(|_| self.purchase()).collect()),
            19..29 => {
                let (lines, purchase) = (self.lines(), Purchase { may_queue: false, ..self.purchase() });
                let line = |_| Purchase { quantity: self.random.u64(1..4), holds_lock: true, ..purchase };
                let purchases = lines.iter().map(line).collect();
                Step::BuyCart(lines, purchases)
            }
            29..39 if self.uses_format_2 => self.amendment(),
            29..55 => Step::Settle(self.lines(), self.recent_order(), self.settlement()),
            55..57 if self.uses_format_2 => {
                self.version += 1;
                let version = self.version - self.random.u64(..3);
                Step::SetStock { sale, total: self.random.u64(..30), version }
            }
            55..61 => Step::Restock(sale, self.random.u8(..12), [-5, -1, 1, 2, 3, 7][self.random.usize(..6)]),
            61..64 => Step::Alter(sale, self.settings(now_ms)),
            64..72 => Step::DueWork(sale),
            72..83 => Step::Clock(self.random.i64(-15..45)),
            83..86 => {
                let bars = [RequestError::NoReplicas, RequestError::OutOfMemory];
                Step::Bar(bars.get(self.random.usize(..10)).copied())
            }
            86..88 => Step::Streams { are_reachable: !self.one_in(4) },
            88..91 => Step::SendBacklog(sale, self.random.usize(1..30)),
            91..93 => Step::Restart(sale),
            // A client resends what it sent a moment ago.
            _ => self.history.iter().rev().nth(self.random.usize(..8)).cloned().unwrap_or(Step::Clock(1)),
        };
        self.history.push(step.clone());
        step
    }
}
