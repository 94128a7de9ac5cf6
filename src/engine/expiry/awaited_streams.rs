//! Which sales wait for which stream to come back.
//!
//! Nothing tells the module that a stream has been made, so it polls: once for each stream, however
//! many sales share it, by letting those sales try it in turn.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::host::Db;
use crate::engine::key_map::{KeyId, KeyMap};
use crate::engine::scheduler::{Lane, Scheduler, Ticket};

const POLL_MS: u64 = 200;
const MAX_POLLS_PER_MS: usize = 2;

struct Stream {
    key: KeyId,
    sales: BTreeSet<u64>,
    last_tried: u64,
    poll: Option<Ticket>,
}

#[derive(Default)]
pub struct AwaitedStreams {
    ids: KeyMap<u64>,
    streams: BTreeMap<u64, Stream>,
    stream_of_sale: BTreeMap<u64, u64>,
    last_id: u64,
}

impl AwaitedStreams {
    /// The sale now waits for this stream, and no longer for any other.
    pub fn insert(&mut self, scheduler: &mut Scheduler, sale: u64, db: Db, name: &[u8]) {
        if self.ids.get(db, name).is_some_and(|id| self.stream_of_sale.get(&sale) == Some(id)) {
            return;
        }
        self.remove(scheduler, sale);
        self.last_id += 1;
        let key = KeyId::new(db, name);
        let id = *self.ids.get_or_insert(&key, || self.last_id);
        let stream = self.streams.entry(id).or_insert(Stream {
            key,
            sales: BTreeSet::new(),
            last_tried: 0,
            poll: None,
        });
        stream.sales.insert(sale);
        self.stream_of_sale.insert(sale, id);
        if stream.poll.is_none() {
            self.poll_again(scheduler, id, false);
        }
    }

    pub fn remove(&mut self, scheduler: &mut Scheduler, sale: u64) {
        let Some(id) = self.stream_of_sale.remove(&sale) else { return };
        let stream = self.streams.get_mut(&id).expect("a stream is listed while a sale waits for it");
        stream.sales.remove(&sale);
        if stream.sales.is_empty() {
            self.ids.remove(stream.key.db, &stream.key.name);
            scheduler.cancel(stream.poll, id);
            self.streams.remove(&id);
        }
    }

    #[cfg(simulation)]
    pub fn table_sizes(&self) -> Vec<(&'static str, usize)> {
        let Self { ids, streams, stream_of_sale, last_id: _ } = self;
        vec![("stream ids", ids.len()), ("streams", streams.len()), ("stream_of_sale", stream_of_sale.len())]
    }

    pub fn stream_of(&self, sale: u64) -> Option<u64> {
        self.stream_of_sale.get(&sale).copied()
    }

    /// The sale whose turn it is to try the stream.
    pub fn next_sale(&mut self, id: u64) -> Option<u64> {
        let stream = self.streams.get_mut(&id)?;
        let next = stream.sales.range(stream.last_tried + 1..).next().or(stream.sales.first());
        stream.last_tried = *next.expect("a listed stream has a sale");
        Some(stream.last_tried)
    }

    pub fn poll_again(&mut self, scheduler: &mut Scheduler, id: u64, is_at_once: bool) {
        if let Some(stream) = self.streams.get_mut(&id) {
            let delay_ms = scheduler.poll_delay_ms(Lane::PollStream, POLL_MS, MAX_POLLS_PER_MS);
            scheduler.replace(&mut stream.poll, Lane::PollStream, id, if is_at_once { 0 } else { delay_ms });
        }
    }
}
