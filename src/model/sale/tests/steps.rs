//! Random things for clients, the clock and the servers to do.

use fastrand::Rng;

use crate::model::error::RequestError;
use crate::model::sale::{Choice, NameList, Period, Purchase, SettingsChange, Settlement, Swap, UnitKind};

pub const SALES: usize = 2;
/// Fewer than one step of expiry or serving takes, so that the naive model can do them all at once.
const ORDERS: u8 = 24;
pub const BUYERS: u8 = 6;
pub const ROWS: u8 = 5;
const ROW_UNITS: u8 = 4;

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

pub fn names(units: impl IntoIterator<Item = u8>) -> NameList<'static> {
    let names: Vec<_> = units.into_iter().map(|unit| format!("unit-{unit}")).collect();
    NameList(names.join("\n").leak().as_bytes())
}

pub fn row(number: u8) -> NameList<'static> {
    names(number * ROW_UNITS..(number + 1) * ROW_UNITS)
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
        swap: Swap<'static>,
    },
    AddUnits(usize, u8, NameList<'static>),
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
    /// Of each sale that has been set up.
    pub kinds: Vec<Option<UnitKind>>,
    history: Vec<Step>,
    recent_orders: Vec<u8>,
    version: u64,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self {
            random: Rng::with_seed(seed),
            kinds: Vec::new(),
            history: Vec::new(),
            recent_orders: vec![0],
            version: 3,
        }
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.random.u8(..count) == 0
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
            late_ms: self.setting(150),
            max_queue: self.setting(5),
            draw: self.one_in(3),
            ..SettingsChange::default()
        };
        if change.draw && !self.one_in(4) {
            (change.limit, change.start_ms) =
                (Some(self.random.u64(3..12)), Some(now_ms + self.random.u64(1..150)));
        }
        change
    }

    pub fn new_settings(&mut self, now_ms: u64) -> SettingsChange<'static> {
        let kind = self.one_in(2).then(|| if self.one_in(3) { UnitKind::Codes } else { UnitKind::Seats });
        let period = self.one_in(2).then(|| Period {
            length_ms: self.random.u64(20..300),
            from_ms: now_ms - 500 + self.random.u64(..1000),
        });
        SettingsChange { kind, period, ..self.settings(now_ms) }
    }

    /// Different units, in order. Most are among the first, which are soon taken.
    pub fn units(&mut self, count: usize) -> Vec<u8> {
        let mut units: Vec<_> = (0..self.random.u8(6..=ROWS * ROW_UNITS)).collect();
        self.random.shuffle(&mut units);
        units.truncate(count);
        units.sort_unstable();
        units
    }

    /// Seldom for a sale that has no seats.
    fn names_seats(&mut self, sale: usize) -> bool {
        let has_seats = self.kinds.get(sale) == Some(&Some(UnitKind::Seats));
        self.one_in(if has_seats { 2 } else { 50 })
    }

    fn with_choice(&mut self, sale: usize, purchase: Purchase<'static>) -> Purchase<'static> {
        if !self.names_seats(sale) {
            return purchase;
        }
        let pick = Choice::Pick(names(self.units(purchase.quantity as usize)));
        let choice = if self.one_in(2) { &Choice::Together } else { &*Box::leak(Box::new(pick)) };
        Purchase { choice: Some(choice), may_queue: purchase.may_queue && self.one_in(20), ..purchase }
    }

    pub fn purchase(&mut self) -> Purchase<'static> {
        let order = self.random.u8(..ORDERS);
        self.recent_orders.push(order);
        Purchase {
            quantity: self.random.u64(1..5),
            buyer: (!self.one_in(15)).then(|| id(self.random.u8(..BUYERS))),
            order: (!self.one_in(12)).then(|| id(order)),
            data: self.one_in(3).then(|| &[9; 1024][..[1, 130, 1024][self.random.usize(..3)]]),
            hold_ms: self.one_in(2).then(|| self.random.u64(..60).saturating_sub(10)),
            may_queue: self.one_in(2),
            holds_lock: !self.one_in(30),
            choice: None,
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
            4 | 5 => Settlement::Refund { no_restock: self.one_in(3) },
            _ => Settlement::Extend { by_ms: self.random.u64(1..60) },
        }
    }

    fn amendment(&mut self) -> Step {
        let lines = self.lines();
        let deltas = lines.iter().map(|_| [-3, -2, -1, -1, -1, 1, 1, 2][self.random.usize(..8)]).collect();
        let (order, id, no_restock) = (self.recent_order(), self.random.u8(..4), self.one_in(4));
        Step::Amend { lines, order, id, deltas, no_restock, swap: Swap::default() }
    }

    /// `own` are the numbers in the names of the order's seats.
    pub fn swap(&mut self, sale: usize, order: u8, own: &[u8]) -> Step {
        let count = self.random.usize(..3);
        let dropped: Vec<_> =
            if self.one_in(8) { self.units(count) } else { own.iter().copied().take(count).collect() };
        let count = self.random.usize(..3);
        let picked: Vec<_> = self.units(count).into_iter().filter(|unit| !dropped.contains(unit)).collect();
        let deltas = vec![picked.len() as i64 - dropped.len() as i64];
        let [drop, pick] = [dropped, picked].map(|mut units| {
            units.sort_unstable();
            (!units.is_empty()).then(|| names(units))
        });
        let (id, no_restock, swap) = (self.random.u8(..8), self.one_in(5), Swap { drop, pick });
        let step = if swap.is_empty() {
            Step::Clock(1)
        } else {
            Step::Amend { lines: vec![sale], order, id, deltas, no_restock, swap }
        };
        self.history.push(step.clone());
        step
    }

    pub fn step(&mut self, now_ms: u64) -> Step {
        let sale = self.random.usize(..SALES);
        let step = match self.random.u8(..100) {
            0..16 => {
                let purchase = self.purchase();
                Step::Buy(sale, self.with_choice(sale, purchase))
            }
            16..19 => Step::Batch(sale, (0..self.random.u8(1..5)).map(|_| self.purchase()).collect()),
            19..29 => {
                let (lines, purchase) = (self.lines(), Purchase { may_queue: false, ..self.purchase() });
                let line = |_| Purchase { quantity: self.random.u64(1..4), holds_lock: true, ..purchase };
                let mut purchases: Vec<_> = lines.iter().map(line).collect();
                purchases[0] = self.with_choice(lines[0], purchases[0]);
                Step::BuyCart(lines, purchases)
            }
            29..39 => self.amendment(),
            39..55 => Step::Settle(self.lines(), self.recent_order(), self.settlement()),
            55..61 if self.kinds[sale].is_some() != self.one_in(20) => {
                let number = self.random.u8(..ROWS);
                Step::AddUnits(sale, number, if self.one_in(8) { names(self.units(2)) } else { row(number) })
            }
            55..57 => {
                self.version += 1;
                let version = self.version - self.random.u64(..3);
                Step::SetStock { sale, total: self.random.u64(..30), version }
            }
            57..61 => Step::Restock(sale, self.random.u8(..12), [-5, -1, 1, 2, 3, 7][self.random.usize(..6)]),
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
