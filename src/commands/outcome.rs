//! What the outcome of a write to a sale means for its reply.

use crate::engine::host::Host;
use crate::engine::reply::{Answer, Reply};
use crate::engine::sale::transaction::Transaction;
use crate::model::sale::Outcome;
use crate::model::status::Status;

/// Whether a shop acts on it, so that a failover must not undo it.
#[inline]
pub fn needs_replication(outcome: &Outcome) -> bool {
    matches!(outcome.status, Status::Ok | Status::Repeat) || outcome.reports_order()
}

#[inline]
pub fn answer(outcome: &Outcome, reply: Reply) -> Answer {
    Answer::new(reply, needs_replication(outcome))
}

/// The reply of a cart: the status, the key that refused, and one more value.
pub fn cart_answer(outcome: &Outcome, keys: &[impl AsRef<[u8]>], last: impl Into<Reply>) -> Answer {
    answer(outcome, Reply::Array(cart_fields(outcome, keys, last).into()))
}

pub fn cart_fields(outcome: &Outcome, keys: &[impl AsRef<[u8]>], last: impl Into<Reply>) -> [Reply; 3] {
    let refuser = outcome.refuser.and_then(|line| keys.get(line)).map(AsRef::as_ref);
    [outcome.status.word().into(), refuser.into(), last.into()]
}

/// Tells the transaction if the outcome is a repeat, and passes it on.
#[inline]
pub fn mark_if_repeat<H: Host>(transaction: &mut Transaction<H>, outcome: Outcome) -> Outcome {
    if outcome.is_repeat {
        transaction.note_repeat();
    }
    outcome
}
