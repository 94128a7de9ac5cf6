//! What the watchers saw: events that must last, and purchases that must go on.

use std::collections::HashSet;

use super::{Check, Findings};
use crate::books::Books;
use crate::history::{Episode, GRACE, History, Micros, Till};

/// For the primary to notice that its replica is missing, and for a client to time out and try again.
const REACTION: Micros = 5_000_000;

pub fn audit(history: &History, sales: &[Books], findings: &mut Findings) {
    let kept: HashSet<_> =
        sales.iter().flat_map(|books| books.events.iter().map(|event| (&books.sale, event))).collect();
    for (sale, event) in history.seen.iter().filter(|(sale, event)| !kept.contains(&(sale, event))) {
        findings.add(Check::UndoneEvent, format!("of {sale}: {event:?}"));
    }
    for till in &history.tills {
        for pair in till.sales.windows(2).filter(|pair| pair[1].1 >= pair[0].1) {
            findings.add(Check::LostOrder, format!("{} did not fall: {pair:?}", till.counter));
        }
    }
    for episode in &history.episodes {
        let pause = longest_pause(episode, &history.tills);
        if pause > GRACE + episode.failover + REACTION {
            findings.add(Check::LongPause, format!("of {pause} µs in {episode:?}"));
        }
    }
}

/// The longest time for which any shop sold nothing, among those that end during the episode.
pub fn longest_pause(episode: &Episode, tills: &[Till]) -> Micros {
    let gaps = tills.iter().flat_map(|till| till.sales.windows(2)).map(|pair| (pair[0].0, pair[1].0));
    let during = gaps.filter(|(_, end)| (episode.began..=episode.ended).contains(end));
    during.map(|(start, end)| end - start).max().unwrap_or(0)
}
