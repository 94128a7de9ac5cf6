//! The stream, replayed as a worker that fills a database would.

use std::collections::{BTreeMap, BTreeSet};

use super::{Check, Findings};
use crate::books::{Books, Entry};

pub fn audit(books: &Books, findings: &mut Findings) {
    let mut replayed = BTreeMap::<&String, Entry>::new();
    for (id, event) in &books.events {
        let before = replayed.get(id).map(|order| order.state.as_str());
        let state = match (before, event.state.as_str()) {
            (Some("held"), "extended") => "held",
            (None, after @ ("held" | "sold"))
            | (Some("held"), after @ ("sold" | "cancelled" | "expired" | "refunded"))
            | (Some("sold"), after @ "refunded") => after,
            (_, after) => {
                let check =
                    if matches!(after, "held" | "sold") { Check::TakenTwice } else { Check::StreamDiffers };
                findings
                    .add(check, format!("in the stream, {id} of {} is {after} after {before:?}", books.sale));
                continue;
            }
        };
        replayed.insert(id, Entry { state: state.to_owned(), ..event.clone() });
    }

    for id in books.orders.keys().chain(replayed.keys().copied()).collect::<BTreeSet<_>>() {
        let (replayed, stored) = (replayed.get(id), books.orders.get(id));
        if replayed != stored {
            let detail = format!("{id} of {} replays to {replayed:?}, but is {stored:?}", books.sale);
            findings.add(Check::StreamDiffers, detail);
        }
    }
}
