//! Who waits for units, and in what order: that of arrival, except among the entries of a draw.

use sha2::{Digest, Sha256};

use super::store::waiting_list::{QueueKey, WaitingList};

/// A draw's secret.
pub type Seed = [u8; 32];

#[derive(Clone, Default)]
pub(super) struct Queue {
    pub list: WaitingList,
    pub draw: Option<Draw>,
}

/// Its entries are the queued orders between two cursors of the log.
#[derive(Clone)]
pub(super) struct Draw {
    pub seed: Seed,
    pub entries_from: u64,
    /// `None` until the draw is made.
    pub entries_until: Option<u64>,
}

impl Queue {
    pub fn awaits_draw(&self) -> bool {
        self.draw.as_ref().is_some_and(|draw| draw.entries_until.is_none())
    }

    /// The turn of the order that has the cursor `arrival`.
    pub fn key(&self, arrival: u64, buyer: Option<&[u8]>) -> QueueKey {
        let (group, rank) = match &self.draw {
            Some(draw) if draw.entries_until.is_some_and(|until| arrival >= until) => (2, 0),
            Some(draw) if arrival >= draw.entries_from => (1, draw.rank(buyer.unwrap_or_default())),
            _ => (0, 0),
        };
        QueueKey { group, rank, arrival }
    }
}

impl Draw {
    fn rank(&self, buyer: &[u8]) -> u64 {
        let hash = Sha256::new().chain_update(self.seed).chain_update(buyer).finalize();
        u64::from_be_bytes(hash.first_chunk().copied().unwrap_or_default())
    }

    pub fn commitment(&self) -> String {
        hex(&Sha256::digest(self.seed))
    }

    pub fn revealed_seed(&self) -> Option<String> {
        self.entries_until.map(|_| hex(&self.seed))
    }
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}
