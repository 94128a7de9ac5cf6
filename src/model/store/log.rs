//! A sale's orders and restocks, in the order of their creation, packed into pages.
//!
//! A record never moves. A page is freed when its last record is removed. Each page knows its earliest
//! deadline, so holds need no index of their own.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;
use std::num::NonZeroU64;

use super::record::{self, Link, NewRecord, Record};
use super::slab::Slab;
use crate::model::limits::NEVER;
use crate::model::sale::State;

const PAGE_BYTES: usize = 4096;
/// Positions must fit 33 bits.
const MAX_PAGES: usize = (1 << 21) - 1;
/// Commands stop short of the end, because a replica may have packed the same records less tightly.
const MAX_PAGES_FOR_COMMANDS: usize = MAX_PAGES / 16 * 15;

/// Where a record is in this process's memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Position(NonZeroU64);

impl Position {
    pub const BITS: u32 = 33;

    fn new(page: usize, offset: usize) -> Self {
        Self(NonZeroU64::MIN.saturating_add((page * PAGE_BYTES + offset) as u64))
    }

    pub fn from_bits(bits: u64) -> Option<Self> {
        NonZeroU64::new(bits).map(Self)
    }

    pub fn bits(self) -> u64 {
        self.0.get()
    }

    fn page_and_offset(self) -> (usize, usize) {
        let address = (self.bits() - 1) as usize;
        (address / PAGE_BYTES, address % PAGE_BYTES)
    }
}

#[derive(Clone, Default)]
pub struct Log {
    pages: Slab<Page>,
    /// Pages by serial number, which unlike their place in the slab is never reused.
    sequence: BTreeMap<u64, usize>,
    last_serial: u64,
    /// The page that takes new records.
    tail: Option<usize>,
    /// The earliest deadline of each page that has one.
    deadlines: BTreeSet<(u64, usize)>,
    page_bytes: usize,
}

#[derive(Clone, Default)]
struct Page {
    bytes: Vec<u8>,
    serial: u64,
    base_ms: u64,
    earliest_ms: u64,
    /// How many holds end at `earliest_ms`.
    at_earliest: u16,
    records: u16,
}

impl Page {
    fn record(&self, offset: usize) -> Record<'_> {
        Record { bytes: &self.bytes[offset..], base_ms: self.base_ms }
    }

    fn records(&self) -> impl Iterator<Item = (usize, Record<'_>)> {
        let mut next = 0;
        iter::from_fn(move || {
            let offset = next;
            let record = (offset < self.bytes.len()).then(|| self.record(offset))?;
            next += record.size();
            Some((offset, record))
        })
    }
}

impl Log {
    pub fn page_count(&self) -> usize {
        self.sequence.len()
    }

    pub fn is_nearly_full(&self) -> bool {
        self.page_count() >= MAX_PAGES_FOR_COMMANDS
    }

    pub fn is_full(&self) -> bool {
        self.page_count() >= MAX_PAGES
    }

    #[inline]
    pub fn get(&self, position: Position) -> Record<'_> {
        let (page, offset) = position.page_and_offset();
        self.pages[page].record(offset)
    }

    pub fn append(&mut self, record: &NewRecord) -> Position {
        let has_room = |page: &Page| page.bytes.len() + record.max_size() <= PAGE_BYTES;
        let id = match self.tail {
            Some(id) if has_room(&self.pages[id]) => id,
            _ => self.add_page(record.created_ms),
        };
        let page = &mut self.pages[id];
        let (offset, capacity) = (page.bytes.len(), page.bytes.capacity());
        if offset + record.max_size() > capacity {
            // A first page starts small, because most sales are small.
            let size =
                if page.serial == 1 { (offset + record.max_size()).next_power_of_two() } else { PAGE_BYTES };
            page.bytes.reserve_exact(size - offset);
        }
        record.write(&mut page.bytes, page.base_ms);
        page.records += 1;
        self.page_bytes += page.bytes.capacity() - capacity;
        if let Some(deadline_ms) = record.deadline_ms() {
            self.add_deadline(id, deadline_ms);
        }
        Position::new(id, offset)
    }

    #[cold]
    fn add_page(&mut self, base_ms: u64) -> usize {
        self.last_serial += 1;
        let id = self.pages.insert(Page {
            serial: self.last_serial,
            base_ms,
            earliest_ms: NEVER,
            ..Page::default()
        });
        self.sequence.insert(self.last_serial, id);
        self.tail = Some(id);
        id
    }

    pub fn set_state(&mut self, position: Position, state: State, stamp_ms: u64) {
        let (id, offset) = position.page_and_offset();
        let page = &mut self.pages[id];
        if page.record(offset).deadline_ms() == Some(page.earliest_ms) {
            page.at_earliest -= 1;
        }
        record::set_state(&mut page.bytes[offset..], state, stamp_ms);
        if page.at_earliest == 0 && page.earliest_ms != NEVER {
            self.recount_deadlines(id);
        } else if state == State::Held {
            self.add_deadline(id, stamp_ms);
        }
    }

    pub fn set_link(&mut self, position: Position, link: Link, target: Option<Position>) {
        let (page, offset) = position.page_and_offset();
        record::set_link(&mut self.pages[page].bytes[offset..], link, target);
    }

    /// Removes a record that is not held.
    pub fn remove(&mut self, position: Position) {
        let (id, offset) = position.page_and_offset();
        let page = &mut self.pages[id];
        record::set_removed(&mut page.bytes[offset..]);
        page.records -= 1;
        if page.records == 0 {
            let page = self.pages.remove(id);
            self.sequence.remove(&page.serial);
            self.page_bytes = self.page_bytes.saturating_sub(page.bytes.capacity());
            self.tail.take_if(|tail| *tail == id);
        }
    }

    fn add_deadline(&mut self, id: usize, deadline_ms: u64) {
        let page = &mut self.pages[id];
        if deadline_ms == page.earliest_ms {
            page.at_earliest += 1;
        } else if deadline_ms < page.earliest_ms {
            self.set_earliest(id, deadline_ms, 1);
        }
    }

    fn recount_deadlines(&mut self, id: usize) {
        let (mut earliest_ms, mut count) = (NEVER, 0);
        for deadline_ms in self.pages[id].records().filter_map(|(_, record)| record.deadline_ms()) {
            if deadline_ms < earliest_ms {
                (earliest_ms, count) = (deadline_ms, 0);
            }
            count += u16::from(deadline_ms == earliest_ms);
        }
        self.set_earliest(id, earliest_ms, count);
    }

    fn set_earliest(&mut self, id: usize, earliest_ms: u64, count: u16) {
        let page = &mut self.pages[id];
        self.deadlines.remove(&(page.earliest_ms, id));
        (page.earliest_ms, page.at_earliest) = (earliest_ms, count);
        if earliest_ms != NEVER {
            self.deadlines.insert((earliest_ms, id));
        }
    }

    #[inline]
    pub fn earliest_deadline_ms(&self) -> u64 {
        self.deadlines.first().map_or(NEVER, |&(deadline_ms, _)| deadline_ms)
    }

    pub fn overdue(&self, now_ms: u64) -> impl Iterator<Item = Record<'_>> {
        let pages = self.deadlines.iter().take_while(move |&&(deadline_ms, _)| deadline_ms <= now_ms);
        let records = pages.flat_map(|&(_, id)| self.pages[id].records()).map(|(_, record)| record);
        records.filter(move |record| record.deadline_ms().is_some_and(|deadline_ms| deadline_ms <= now_ms))
    }

    /// Records from `cursor` on, each with its own cursor, which is never 0. Any number is a valid
    /// cursor. Removed records are included, so that callers can bound their work.
    pub fn records_from(&self, cursor: u64) -> impl Iterator<Item = (u64, Record<'_>)> {
        let pages = self.sequence.range(cursor / PAGE_BYTES as u64..);
        let records = pages.flat_map(|(&serial, &id)| {
            self.pages[id]
                .records()
                .map(move |(offset, record)| (serial * PAGE_BYTES as u64 + offset as u64, record))
        });
        records.skip_while(move |&(at, _)| at < cursor)
    }

    pub fn heap_bytes(&self) -> usize {
        // A tree's nodes are about half full.
        let trees = 2 * size_of::<(u64, usize)>() * (self.sequence.len() + self.deadlines.len());
        self.page_bytes + self.pages.heap_bytes() + trees
    }
}
