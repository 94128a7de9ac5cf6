//! A worker that has only the stream, and keeps its own books from it.

use std::collections::BTreeMap;

use crate::model::sale::{Event, EventKind, NameList, State};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub state: State,
    pub quantity: u64,
    pub buyer: Option<Vec<u8>>,
    pub data: Option<Vec<u8>>,
    pub deadline_ms: Option<u64>,
    pub units: Vec<Vec<u8>>,
}

#[derive(Default)]
pub struct Consumer {
    pub orders: BTreeMap<Vec<u8>, Row>,
    pub sold: u64,
    pub lost: u64,
}

impl Consumer {
    /// `is_new` says that the event's id stands for a new order, though `RETAIN` may have let it be reused.
    pub fn read(&mut self, event: &Event, is_new: bool) {
        let before = event.order.and_then(|id| self.orders.get(id)).filter(|_| !is_new);
        let (old_state, old_quantity) =
            before.map_or((None, event.quantity), |row| (Some(row.state), row.quantity));
        let state = match event.kind {
            EventKind::Extended => State::Held,
            EventKind::Amended => event.from.unwrap(),
            kind => State::ALL.into_iter().find(|state| state.word() == kind.word()).unwrap(),
        };
        let has_from =
            event.kind == EventKind::Amended || matches!(old_state, Some(State::Queued | State::Expired));
        assert_eq!(event.from, old_state.filter(|_| has_from), "{event:?}");
        let delta = event.amendment.map(|(delta, _)| delta);
        assert_eq!(delta.is_some(), event.kind == EventKind::Amended);
        assert_eq!(event.quantity as i64, old_quantity as i64 + delta.unwrap_or(0), "{event:?}");

        let units: Vec<_> = event.units.into_iter().flat_map(NameList::iter).map(<[u8]>::to_vec).collect();
        let is_new = |name: &&Vec<u8>| before.is_some_and(|row| !row.units.contains(name));
        let picked = delta.map_or(0, |_| units.iter().filter(is_new).count() as u64);

        self.sold -= if old_state == Some(State::Sold) { old_quantity } else { 0 };
        self.sold += if state == State::Sold { event.quantity } else { 0 };
        self.lost +=
            if event.no_restock { delta.map_or(event.quantity, i64::unsigned_abs) + picked } else { 0 };
        let [buyer, data] = [event.buyer, event.data].map(|bytes| bytes.map(<[u8]>::to_vec));
        let row = Row { state, quantity: event.quantity, buyer, data, deadline_ms: event.deadline_ms, units };
        self.orders.extend(event.order.map(|id| (id.to_vec(), row)));
    }
}
