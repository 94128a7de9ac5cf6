//! Seeded commands on a few buyers and order ids, so that they often meet each other.

pub struct RandomShop {
    pub random: fastrand::Rng,
    /// Numbers the ids that must be new.
    steps: u32,
}

impl RandomShop {
    pub fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), steps: 0 }
    }

    pub fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }

    pub fn buyer(&mut self) -> String {
        format!("b{}", self.random.u32(..6))
    }

    /// One of the latest few, since an order that has ended stays so.
    pub fn order(&mut self) -> String {
        self.steps += 1;
        format!("o{}", self.steps / 6 + self.random.u32(..6))
    }

    /// Any write but a purchase, on the sale `key`.
    pub fn change(&mut self, key: &str) -> String {
        let (order, step) = (self.order(), self.steps);
        let norestock = self.pick(&["", "", "NORESTOCK"]);
        let change = match self.random.u8(..14) {
            0..3 => format!("CONFIRM {key} {order}"),
            3 => format!("CANCEL {key} {order}"),
            4 => format!("REFUND {key} {order} {norestock}"),
            5 => format!("EXTEND {key} {order} {}", self.pick(&["2", "600000"])),
            6 | 7 => format!("AMEND {key} {order} -{} a{} {norestock}", self.random.u8(1..3), step % 3),
            8 => format!("AMEND {key} {order} 1 a{}", step % 3),
            9..12 => format!("RESTOCK {key} {} r{step}", self.random.u8(1..4)),
            12 => format!("SETSTOCK {key} {} {step}", step / 20 + self.random.u32(..12)),
            _ => format!("ALTER {key} {}", self.pick(&["PAUSE", "RESUME", "RESUME", "RESUME"])),
        };
        format!("SECKILL.{change}")
    }
}
