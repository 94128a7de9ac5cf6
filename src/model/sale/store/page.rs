//! One page of the log: records packed end to end, and the earliest deadline among them.

use std::{iter, mem};

use super::edits::{OrderEdits, PageEdits};
use super::position::{PAGE_BYTES, PackedTime, Position};
use super::record::{self, Link, NewRecord, Record};
use crate::codec::limits::NEVER;
use crate::model::sale::order::{Edit, Order, Standing, State};

/// This byte is 1 if the page has a removed record or a gap.
const HAS_REMOVED_AT: usize = size_of::<PackedTime>();
const FIRST_OFFSET: usize = HAS_REMOVED_AT + 1;

#[derive(Clone)]
pub struct Page {
    /// Nothing, or the time that the records count from, one flag, and then the records.
    bytes: Vec<u8>,
    /// Its part of a position. Another page gets it when this one is freed.
    pub id: u32,
    /// The number of its first record, so it rises from page to page and is never reused.
    pub serial: u64,
    pub earliest_ms: u64,
    /// How many holds end at `earliest_ms`.
    at_earliest: u16,
    records: u16,
    edits: Option<Box<PageEdits>>,
}

impl Default for Page {
    fn default() -> Self {
        Self::new(0, 1)
    }
}

/// A record, and the two ways to find it again.
#[derive(Clone, Copy)]
pub struct Located<'a> {
    /// Rises in the order of creation, and is never 0.
    pub cursor: u64,
    pub position: Position,
    pub record: Record<'a>,
}

impl Page {
    pub fn new(id: u32, serial: u64) -> Self {
        Self { bytes: Vec::new(), id, serial, earliest_ms: NEVER, at_earliest: 0, records: 0, edits: None }
    }

    pub fn is_empty(&self) -> bool {
        self.records == 0
    }

    pub fn cursor(&self, offset: usize) -> u64 {
        self.serial * PAGE_BYTES as u64 + offset as u64
    }

    pub fn end_cursor(&self) -> u64 {
        self.cursor(self.bytes.len())
    }

    /// The number that the next record gets.
    pub fn next_number(&self) -> u64 {
        let has_removed = self.bytes.get(HAS_REMOVED_AT) == Some(&1);
        let spans = || self.records_from(0).map(|found| found.record.span()).sum::<u64>();
        self.serial + if has_removed { spans() } else { u64::from(self.records) }
    }

    pub fn numbered_records(&self) -> impl Iterator<Item = (u64, Located<'_>)> {
        self.records_from(0)
            .scan(self.serial, |next, found| Some((mem::replace(next, *next + found.record.span()), found)))
    }

    #[inline]
    pub fn record(&self, offset: usize) -> Record<'_> {
        Record { bytes: &self.bytes[offset..], base_ms: self.base_ms() }
    }

    #[inline]
    fn base_ms(&self) -> u64 {
        self.bytes.first_chunk().map_or(0, |&bytes| PackedTime(bytes).get())
    }

    #[inline]
    pub fn order(&self, offset: usize) -> Option<Order<'_>> {
        let (mut order, (_, quantity)) = (self.record(offset).order()?, self.units(offset)?);
        order.quantity = quantity;
        Some(order)
    }

    #[inline]
    pub fn units(&self, offset: usize) -> Option<(State, u64)> {
        let record = self.record(offset);
        Some((
            record.state()?,
            if record.is_edited() { self.edits(offset)?.quantity } else { record.ordered() },
        ))
    }

    pub fn edits(&self, offset: usize) -> Option<&OrderEdits> {
        self.edits.as_ref()?.get(offset)
    }

    /// `offset` must be 0, that of a record, or the end.
    #[inline]
    pub fn records_from(&self, offset: usize) -> impl Iterator<Item = Located<'_>> {
        let mut offset = offset.max(FIRST_OFFSET);
        iter::from_fn(move || {
            let record = (offset < self.bytes.len()).then(|| self.record(offset))?;
            let found =
                Located { cursor: self.cursor(offset), position: Position::new(self.id, offset), record };
            offset += record.size();
            Some(found)
        })
    }

    /// True if `append` needs no more memory for it.
    #[inline]
    pub fn has_capacity_for(&self, record: &NewRecord) -> bool {
        self.bytes.len() + record.max_size() <= self.bytes.capacity()
    }

    pub fn has_room_for(&self, record: &NewRecord) -> bool {
        self.bytes.len() + record.max_size() <= PAGE_BYTES
    }

    /// Appends with `has_capacity_for` false. A small sale's page starts with no spare room, and doubles.
    pub fn grow_and_append(&mut self, record: &NewRecord, is_small_sale: bool) -> Position {
        let offset = self.bytes.len();
        let needed = offset.max(FIRST_OFFSET) + record.max_size();
        self.bytes
            .reserve_exact(if is_small_sale { needed.next_power_of_two() } else { PAGE_BYTES } - offset);
        if offset == 0 {
            self.bytes.extend(PackedTime::new(record.created_ms).0);
            self.bytes.push(0);
        }
        let position = self.append(record);
        if offset == 0 && is_small_sale {
            self.bytes.shrink_to_fit();
        }
        position
    }

    #[inline(always)]
    pub fn append(&mut self, record: &NewRecord) -> Position {
        let position = Position::new(self.id, self.bytes.len());
        let base_ms = self.base_ms();
        record.write(&mut self.bytes, base_ms);
        self.records += 1;
        if let Some(deadline_ms) = record.deadline_ms() {
            self.count_deadline(deadline_ms);
        }
        position
    }

    pub fn set_standing(&mut self, offset: usize, standing: Standing) {
        if self.record(offset).deadline_ms() == Some(self.earliest_ms) {
            self.at_earliest -= 1;
        }
        record::set_standing(&mut self.bytes[offset..], standing);
        if self.at_earliest == 0 && self.earliest_ms != NEVER {
            self.recount_deadlines();
        } else if standing.state == State::Held {
            self.count_deadline(standing.stamp_ms);
        }
    }

    pub fn set_link(&mut self, offset: usize, link: Link, target: Option<Position>) {
        record::set_link(&mut self.bytes[offset..], link, target);
    }

    pub fn set_units_slot(&mut self, offset: usize, slot: u32) {
        record::set_units_slot(&mut self.bytes[offset..], slot);
    }

    pub fn edit(&mut self, offset: usize, quantity: u64, edit: Option<&Edit>) {
        record::set_edited(&mut self.bytes[offset..]);
        self.edits.get_or_insert_default().set(offset, quantity, edit);
    }

    /// Removes a record that is not held.
    pub fn remove(&mut self, offset: usize) {
        record::set_removed(&mut self.bytes[offset..]);
        self.count_removed();
        if let Some(edits) = &mut self.edits {
            edits.remove(offset);
        }
    }

    pub fn count_removed(&mut self) {
        self.records -= 1;
        self.bytes[HAS_REMOVED_AT] = 1;
    }

    #[inline]
    fn count_deadline(&mut self, deadline_ms: u64) {
        if deadline_ms < self.earliest_ms {
            (self.earliest_ms, self.at_earliest) = (deadline_ms, 0);
        }
        self.at_earliest += u16::from(deadline_ms == self.earliest_ms);
    }

    fn recount_deadlines(&mut self) {
        (self.earliest_ms, self.at_earliest) = (NEVER, 0);
        let mut offset = FIRST_OFFSET;
        while offset < self.bytes.len() {
            let record = self.record(offset);
            offset += record.size();
            if let Some(deadline_ms) = record.deadline_ms() {
                self.count_deadline(deadline_ms);
            }
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes.capacity() + self.edits.as_ref().map_or(0, |edits| edits.heap_bytes())
    }
}
