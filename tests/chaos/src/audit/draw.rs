//! Draws, checked as any entrant could: from the commitment, the seed and the list of entries.

use sha2::{Digest, Sha256};

use super::ledger::Ledger;
use super::{Check, Findings};
use crate::books::Books;
use crate::history::Raffle;

pub fn audit(raffles: &[Raffle], sales: &[Books], findings: &mut Findings) {
    for raffle in raffles {
        let books = sales.iter().find(|books| books.sale == raffle.sale);
        let promised = books.and_then(seed).map(|seed| hex::encode(Sha256::digest(seed)));
        let is_kept = promised.is_some()
            && promised == raffle.commitment
            && books.is_some_and(|books| books.commitment == promised);
        if !is_kept || raffle.seed.is_some() {
            let last_shown = books.map(|books| (&books.commitment, &books.seed));
            findings.add(Check::BrokenCommitment, format!("{raffle:?} ended with {last_shown:?}"));
        }
    }
}

/// Puts the queue in the order of the draw. The sort is stable, so a buyer's entries stay in order of arrival.
pub fn rank(ledger: &mut Ledger, books: &Books) {
    let Some(seed) = seed(books) else { return };
    ledger.queue.sort_by_cached_key(|order| {
        let buyer = &ledger.lines[order].entry.buyer;
        Sha256::new().chain_update(&seed).chain_update(buyer).finalize()[..8].to_vec()
    });
}

fn seed(books: &Books) -> Option<Vec<u8>> {
    hex::decode(books.seed.as_ref()?).ok()
}
